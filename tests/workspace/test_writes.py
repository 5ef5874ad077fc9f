import os
from contextlib import closing

import pytest

from tessera.workspace import disk
from tessera.workspace.catch_up import open_workspace
from tessera.workspace.records import Claim, Session
from tessera.workspace.writes import Writes
from tests.support import wait_until


def test_a_claimed_file_in_a_new_directory_is_copied_before_anything_takes_the_lock(tmp_path):
    writes = Writes(str(tmp_path), lambda _: False, set)
    writes.commit([Session("ann", "main", 0, 0, claims=[Claim("new/deep/a.txt", 0, 0)])])
    (tmp_path / "new/deep").mkdir(parents=True)
    (tmp_path / "new/deep/a.txt").write_text("first\n")
    wait_until(lambda: (writes.sample(), writes.sampled_paths())[1])
    assert [sample.content for sample in writes.take_samples("new/deep/a.txt")] == [b"first\n"]
    writes.close()


@pytest.fixture
def rewrite_during_read(monkeypatch):
    """The next read of the file meets it truncated, and then finds it whole, with its old size and time."""

    def arrange(module, file, text):
        def truncate(_descriptor):
            race.setattr(f"{module}.is_being_written", lambda _: False)
            race.setattr(os, "fstat", finish)
            file.write_text("")

        def finish(_descriptor):
            race.undo()
            file.write_text(text)
            return before

        before = file.stat()
        race.setattr(f"{module}.is_being_written", truncate)

    with monkeypatch.context() as race:
        yield arrange


def test_a_command_does_not_take_a_truncation_for_a_write(make_project, monkeypatch, rewrite_during_read):
    project = make_project({"a.txt": "old\n"})
    monkeypatch.setattr(os, "environ", project.env)
    with closing(open_workspace(str(project.root))) as ws, ws.locked():
        project.write("a.txt", "one\n")
        rewrite_during_read("tessera.workspace.disk", project.root / "a.txt", "two\n")
        assert ws.blobs.get(disk.read(ws, ws.root, "a.txt", patience=30).oid) == b"two\n"


def test_the_watcher_does_not_take_a_truncation_for_a_write(tmp_path, rewrite_during_read):
    with closing(Writes(str(tmp_path), lambda _: False, set)) as writes:
        writes.commit([Session("ann", "main", 0, 0, claims=[Claim("a.txt", 0, 0)])])
        (tmp_path / "a.txt").write_text("one\n")
        rewrite_during_read("tessera.workspace.writes", tmp_path / "a.txt", "two\n")
        wait_until(lambda: (writes.sample(), writes.sampled_paths())[1])
        assert [sample.content for sample in writes.take_samples("a.txt")] == [b"two\n"]
