"""The resident process starts on demand, survives nonsense, and goes when it should."""

import marshal
import os
import random
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import tessera
from tessera import client
from tests.support import TES, wait_until


@pytest.fixture
def project(make_project):
    project = make_project({"a.txt": "one\n"})
    project.agent("ann").claim("a.txt")
    project.agent("ann").write("a.txt", "two\n")
    return project


def resident(project):
    return psutil.Process(project.json("daemon", "status")["pid"])


def wait_for_exit(process):
    wait_until(lambda: not process.is_running() or process.status() == psutil.STATUS_ZOMBIE)


def test_it_stops_when_asked_and_starts_again(project):
    first = resident(project)
    project.tes("daemon", "stop")
    wait_for_exit(first)
    assert project.json("daemon", "status") == {"running": False}
    assert project.agent("ann").show("a.txt") == "two\n"
    assert resident(project).pid != first.pid


def test_only_this_user_can_reach_it(project):
    assert Path(client.Location(str(project.root)).socket_path()).parent.stat().st_mode & 0o777 == 0o700


def test_it_ends_with_its_repository(project):
    process = resident(project)
    shutil.rmtree(project.root)
    wait_for_exit(process)
    assert not project.root.exists()


def test_the_repository_can_be_moved_under_it(make_project, project, tmp_path):
    bob = project.agent("bob", "feat/bob")
    bob.claim("b.txt")
    bob.write("b.txt", "bob's\n")
    process = resident(project)
    project.root.rename(tmp_path / "moved")
    moved = make_project(name="moved", git_init=None, init=False)
    moved.agent("ann").commit()
    moved.git("add", "-A")
    assert (moved.committed("main", "a.txt"), moved.git("status", "--porcelain")) == ("two\n", "")
    wait_for_exit(process)
    assert not project.root.exists()


def test_an_upgrade_replaces_it(project, tmp_path):
    def install():
        shutil.rmtree(tmp_path / "site", ignore_errors=True)
        shutil.copytree(Path(tessera.__file__).parent, tmp_path / "site/tessera")
        (tmp_path / "site/tessera/client.py").touch()

    project.tes("daemon", "stop")  # a command that meets one that is still ending runs by itself
    project.env["PYTHONPATH"] = str(tmp_path / "site")
    install()
    project.tes("status")
    old = resident(project)
    install()
    project.agent("ann").commit()
    wait_for_exit(old)
    assert project.committed("main", "a.txt") == "two\n"


def test_nonsense_on_the_socket_harms_nothing(project):
    process, chance = resident(project), random.Random(7)
    location = client.Location(str(project.root))
    place = ("", location.root, vars(location))
    valid = ["run", client.installation(), place, ["status"], dict(project.env), 1, False]
    junk = [None, 0, "x", b"\xff", [], [None], ["\0"], {}, {1: 2}, (1, 2, 3), ("", "/nowhere", {})]
    for _ in range(300):
        message = list(valid)
        message[chance.choice([0, 2, 3, 4, 5, 6])] = chance.choice(junk)
        data = marshal.dumps(tuple(message))
        framed = len(data).to_bytes(4, "big") + data
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(location.socket_path())
            connection.sendall(chance.choice([framed, framed[: chance.randrange(len(framed))], chance.randbytes(40)]))
    assert project.agent("ann").show("a.txt") == "two\n"
    assert resident(project).pid == process.pid


def test_status_is_never_stale(project):
    def unstaged():
        return {each["path"]: each["status"] for each in project.json("status")["unstaged"]}

    assert unstaged() == {}
    project.write("deep/er/new.txt", "new\n")
    assert unstaged() == {"deep/er/new.txt": "A"}
    (project.root / "deep").rename(project.root / "moved")
    project.write("moved/er/more.txt", "more\n")
    assert unstaged() == {"moved/er/new.txt": "A", "moved/er/more.txt": "A"}
    project.write(".gitignore", "moved/\n")
    assert unstaged() == {".gitignore": "A"}
    project.write(".gitignore", "")
    project.git("add", "moved", ".gitignore")
    project.git("commit", "-qm", "The user's")
    assert unstaged() == {}
    project.write("moved/er/new.txt", "old\n")
    assert unstaged() == {"moved/er/new.txt": "M"}
    project.git("reset", "-q", "HEAD~")
    assert unstaged() == {".gitignore": "A", "moved/er/new.txt": "A", "moved/er/more.txt": "A"}


def test_without_inotify_held_files_are_polled(make_project):
    project = make_project({"a.txt": "one\ntwo\nthree\n"}, name="polled")
    project.stop()
    project.env["TES_WATCHER"] = "poll"
    project.agent("ann").claim("a.txt")
    project.agent("bob").claim("a.txt")
    project.write("a.txt", "ONE\ntwo\nthree\n")
    oid = project.git("hash-object", "a.txt")
    wait_until((project.root / ".git/tes/blobs" / oid[:2] / oid[2:]).exists)
    project.write("a.txt", "one\ntwo\nTHREE\n")
    first, second = project.agent("ann").json("hook", "post-tool", "--path", "a.txt", code=1)["files"][0]["candidates"]
    for name, write in (("ann", first), ("bob", second)):
        project.agent(name).tes("hook", "post-tool", "--path", "a.txt", "--pick", str(write["number"]))
    assert project.read("a.txt") == "ONE\ntwo\nTHREE\n"


def test_init_starts_it_and_local_commands_do_not(make_project):
    project = make_project(name="new", init=False)
    project.tes("init")
    assert project.json("daemon", "status")["running"]
    project.stop()
    project.tes("config", "list")
    assert not project.json("daemon", "status")["running"]


def test_it_does_not_outlive_an_init_that_set_nothing_up(make_project):
    project = make_project(name="new", init=False)
    project.tes("init", "--help")
    wait_until(lambda: not Path(client.Location(str(project.root)).socket_path()).exists())
    assert not (project.root / ".git/tes").exists()


def test_it_keeps_no_pipe_that_its_first_client_inherited(project):
    project.stop()
    reader, writer = os.pipe()
    subprocess.run(
        [TES, "status"], cwd=project.root, env=project.env, pass_fds=[writer], capture_output=True, check=True
    )
    os.close(writer)
    os.set_blocking(reader, False)
    assert os.read(reader, 1) == b""
    assert project.json("daemon", "status")["running"]


def test_it_ignores_pythonpath_if_the_command_does(project, tmp_path):
    project.stop()
    (tmp_path / "argparse.py").write_text("raise SystemExit")
    project.run(sys.executable, "-E", TES, "status", env={"PYTHONPATH": str(tmp_path)})
    assert project.json("daemon", "status")["running"]
