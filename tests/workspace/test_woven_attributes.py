"""A branch's .gitattributes comes and goes with it, and changes what the bytes on disk stand for."""

import pytest

# ruff: noqa: F811
from tests.workspace.test_shields import project  # noqa: F401

pytestmark = pytest.mark.parametrize(
    ("hooks", "rule", "working"), [(".git/hooks", "text eol=crlf", "feat\r\n"), ("~/hooks", "filter=case", "FEAT\n")]
)


@pytest.fixture
def bob(project, hooks):
    project.git("config", "core.hooksPath", hooks)
    project.git("config", "filter.case.clean", "tr A-Z a-z")
    project.git("config", "filter.case.smudge", "tr a-z A-Z")
    project.commit_files({"old.dat": "main\n"})
    bob = project.agent("bob", "bobs")
    bob.claim(".gitattributes", "new.dat", "old.dat")
    return bob


def on_disk(project, path):
    return (project.root / path).read_bytes().decode()


def test_files_leave_and_return_with_their_attributes(project, bob, rule, working):
    bob.write(".gitattributes", f"*.dat {rule}\n")
    for path in ("new.dat", "old.dat"):
        bob.write(path, working)
    bob.commit()
    assert project.committed("bobs", "new.dat") == project.committed("bobs", "old.dat") == "feat\n"
    assert not (project.root / "new.dat").exists()
    assert on_disk(project, "old.dat") == "main\n"
    assert "Unstaged" not in project.tes("status").stdout
    bob.claim(".gitattributes", "new.dat", "old.dat")
    assert on_disk(project, "new.dat") == on_disk(project, "old.dat") == working
    assert "Unstaged" not in project.tes("status").stdout


@pytest.mark.parametrize("path", ["new.dat", "old.dat"])
def test_attributes_apply_to_what_their_author_wrote_before(project, bob, path, rule, working):
    bob.write(path, working)
    bob.write(".gitattributes", f"{path} {rule}\n")
    bob.commit()
    assert project.committed("bobs", path) == "feat\n"
    project.git("add", "-A")
    assert not project.git("diff", "--cached", "--name-only")


@pytest.mark.parametrize("order", ["cat bob bob cat", "cat bob cat bob", "bob cat bob cat"])
def test_another_branchs_file_outlasts_them(project, bob, rule, working, order):
    cat = project.agent("cat", "cats")
    cat.claim("cat.dat")
    steps = {
        "bob": [lambda: bob.write(".gitattributes", f"cat.dat {rule}\n"), bob.commit],
        "cat": [lambda: cat.write("cat.dat", working), cat.commit],
    }
    for name in order.split():
        steps[name].pop(0)()
        assert "Unstaged" not in project.tes("status").stdout
    assert int(project.git("cat-file", "-s", "cats:cat.dat")) == len(working)
    assert project.committed("cats", "cat.dat").strip() == working.strip()
    assert not (project.root / "cat.dat").exists()
