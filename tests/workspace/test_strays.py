"""Woven work stays out of plain git when files are moved or copied, and while a merge is half done."""

# ruff: noqa: F811
import os
import time
from contextlib import closing

import pytest

from tessera.workspace import retention
from tessera.workspace.catch_up import open_workspace
from tests.harness.simulated import Claude
from tests.workspace.test_plain_git import hook
from tests.workspace.test_shields import ADD_AND_COMMIT, LINES, WOVEN, ann, project, run  # noqa: F401


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        (f"mv src/a.txt c.txt; {ADD_AND_COMMIT}", {"c.txt": LINES}),
        (f"cp src/a.txt src/b.txt; {ADD_AND_COMMIT}", {"src/b.txt": LINES}),
        (f"cp src/a.txt c.txt; echo USER >>c.txt; {ADD_AND_COMMIT}", {"c.txt": LINES + "USER\n"}),
        ("git mv src/a.txt c.txt; echo USER >>c.txt; git commit -qam User", {"c.txt": LINES + "USER\n"}),
        (f"git mv src lib; {ADD_AND_COMMIT}; {ADD_AND_COMMIT}", {"lib/a.txt": LINES, "lib/b.txt": "other\n"}),
    ],
)
def test_a_woven_file_that_is_moved_or_copied(project, ann, commands, expected):
    run(project, commands)
    assert {path: project.committed("main", path) for path in expected} == expected
    ann.commit()
    assert (project.committed("feat", "src/a.txt"), project.committed("feat", "src/new.txt")) == (
        WOVEN,
        "NEW ON FEAT\n",
    )


@pytest.mark.parametrize("how", ["cp -P", "mv"])
def test_a_woven_binary_link_or_mode_that_is_moved_or_copied(project, how):
    names = ("logo", "link", "run")
    project.run("sh", "-ec", f"printf '\\0old' >logo; ln -s old link; echo run >run; {ADD_AND_COMMIT}")
    before = [project.git("ls-files", "-s", name).split()[:2] for name in names]
    ann = project.agent("ann", "feat")
    ann.claim(*names)
    project.run("sh", "-ec", "printf '\\0FEAT' >logo; ln -sf FEAT link; chmod +x run")
    ann.report(*names)
    moves = "; ".join(f"{how} {name} {name}2" for name in names)
    run(project, f"{moves}; {ADD_AND_COMMIT}; {ADD_AND_COMMIT}; git commit -qam Again --allow-empty")
    assert [project.git("ls-files", "-s", f"{name}2").split()[:2] for name in names] == before
    project.run("sh", "-ec", f"printf '\\0mine' >logo2; ln -sf mine link2; tes status; {ADD_AND_COMMIT}")
    assert [project.committed("main", name) for name in ("logo2", "link2")] == ["\0mine", "mine"]


@pytest.mark.parametrize("taken", [False, True])
def test_what_the_user_moves_stays_out_of_their_sandbox_and_tes_commit(project, ann, taken):
    project.run("sh", "-ec", "mv src/a.txt c.txt; mv src/new.txt n.txt")
    if taken:
        project.tes("add", "c.txt", "n.txt", code=None)
    project.tes("exec", "--", "grep", "-r", "FEAT", "--include=*.txt", ".", code=1)
    project.tes("commit", "-am", "Mine")
    run(project, ADD_AND_COMMIT)
    assert project.committed("main", "c.txt") == LINES


@pytest.mark.parametrize("then", ["recover", "a day"])
def test_a_moved_file_stays_clean_whatever_becomes_of_its_source(project, ann, monkeypatch, then):
    run(project, f"mv src/a.txt c.txt; {ADD_AND_COMMIT}")
    if then == "recover":
        ann.tes("recover")
    else:
        ann.commit()
        project.tes("daemon", "stop")
        monkeypatch.setattr(os, "environ", project.env)
        with closing(open_workspace(str(project.root))) as ws, monkeypatch.context() as clock, ws.locked():
            clock.setattr(time, "time", lambda: time.time_ns() / 1e9 + 2 * retention.DAY)
            retention.expire(ws)
            assert "src/a.txt" not in ws.ledgers
    run(project, f"echo USER >>c.txt; {ADD_AND_COMMIT}")
    assert project.committed("main", "c.txt") == LINES + "USER\n"


def test_a_copy_that_an_editor_moves_aside_while_it_saves(project, ann):
    project.run("sh", "-ec", "cp src/a.txt c.txt; tes status; mv c.txt ../aside; tes status; mv ../aside c.txt")
    run(project, ADD_AND_COMMIT)
    assert project.committed("main", "c.txt") == LINES


@pytest.mark.parametrize("add", ["mkdir checkout; git -C checkout add -A", "git commit -q --allow-empty -m Hooked"])
def test_other_ways_to_run_git_add(project, ann, add):
    hook(project, "pre-commit", "git add -A")
    run(project, f"cp src/a.txt c.txt; {add}; git commit -qnm User --allow-empty")
    assert project.committed("main", "c.txt") == LINES


def test_a_moved_file_keeps_the_branchs_text_once_that_is_merged(project, ann):
    run(project, "git mv src/a.txt c.txt; git commit -qam Move")
    ann.commit()
    project.run("sh", "-ec", "git merge -q feat -m Merge; echo USER >>c.txt; git commit -qam More")
    assert project.committed("main", "c.txt") == WOVEN + "USER\n"


def test_a_woven_file_that_is_moved_and_changed_among_many_new_ones(project, ann):
    for number in range(2001):
        project.write(f"many/{number}", f"{number}\n")
    run(project, f"mv src/a.txt z.txt; echo USER >>z.txt; {ADD_AND_COMMIT}")
    assert project.committed("main", "z.txt") == LINES + "USER\n"


def test_another_branchs_new_file_that_is_moved_and_changed(project, ann):
    run(project, f"mv src/new.txt n.txt; echo USER >>n.txt; {ADD_AND_COMMIT}")
    assert project.read("n.txt") == "NEW ON FEAT\nUSER\n"


def test_a_copy_of_another_branchs_new_file(project, ann):
    ann.write("src/long.txt", "FEAT " * 100)
    run(project, f"cp src/long.txt copy.txt; {ADD_AND_COMMIT}")


def test_a_copy_is_traced_to_its_source_among_many_woven_files(make_project):
    texts = {f"f{number}.txt": LINES.replace("line", f"file{number}") for number in range(70)}
    project = make_project(texts)
    ann = project.agent("ann", "feat")
    ann.claim(".")
    for path, text in texts.items():
        project.write(path, "FEAT\n" + text)
    ann.report(".")
    run(project, f"cp f55.txt copy.txt; echo USER >>copy.txt; {ADD_AND_COMMIT}")
    assert project.committed("main", "copy.txt") == texts["f55.txt"] + "USER\n"


@pytest.fixture
def side(project):
    """A branch that conflicts with main."""
    project.git("switch", "-qc", "side")
    project.commit_files({"src/b.txt": "side\n"})
    project.git("switch", "-q", "main")
    project.commit_files({"src/b.txt": "main\n"})


@pytest.mark.parametrize("operation", ["merge", "rebase", "cherry-pick", "merge --squash", "am"])
def test_woven_files_that_are_moved_while_the_user_resolves_a_conflict(project, side, operation):
    ann = project.agent("ann", "feat")
    ann.claim("src/a.txt", "src/new.txt", ".env.example")
    start = "format-patch --stdout -1 side | git am" if operation == "am" else f"{operation} side"
    project.run("sh", "-c", f"! git {start}")
    for path, text in {"src/a.txt": WOVEN, "src/new.txt": "NEW ON FEAT\n", ".env.example": "FEAT_KEY=\n"}.items():
        ann.write(path, text)
    finish = "commit" if "squash" in operation else f"{operation} --continue"
    moves = "mv src/a.txt c.txt; mv src/new.txt n.txt"
    run(project, f"echo both >src/b.txt; {moves}; git add -A; GIT_EDITOR=: git {finish}; {ADD_AND_COMMIT}")
    assert [project.committed("main", path) for path in ("c.txt", "src/b.txt")] == [LINES, "both\n"]
    ann.commit()
    assert project.committed("feat", "src/a.txt") == WOVEN


@pytest.mark.parametrize("operation", ["merge", "cherry-pick", "merge --squash"])
@pytest.mark.parametrize("then", [":", "git mv src/a.txt c.txt", "git checkout -q --theirs src/a.txt"])
def test_a_conflicting_merge_of_a_branch_that_was_woven_keeps_its_text(project, ann, operation, then):
    ann.edit("src/b.txt", "other", "feat")
    ann.commit()
    ours = LINES.replace("line 3\n", "line 3\nMAIN\n") if "theirs" in then else LINES
    project.commit_files({"src/a.txt": ours, "src/b.txt": "main\n"})
    project.git(*operation.split(), "feat", code=1)
    project.run("sh", "-ec", f"{then}; echo both >src/b.txt; {ADD_AND_COMMIT}; {ADD_AND_COMMIT}")
    assert project.committed("main", "c.txt" if "mv" in then else "src/a.txt") == WOVEN
    assert project.committed("main", "src/new.txt") == "NEW ON FEAT\n"


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_edits_made_while_the_user_resolves_a_conflict_stay_out_of_it(project, side, operation):
    ann, claude = project.agent("ann", "feat"), Claude(project, "cy")
    cy = project.agent(claude.start(), "cys")
    ann.claim("src/a.txt")
    cy.claim("src/new.txt")
    project.git(operation, "side", code=1)
    assert f"middle of a {operation}" in ann.write("src/a.txt", WOVEN).stdout
    claude.write("src/new.txt", "NEW ON FEAT\n")
    run(project, f"echo both >src/b.txt; git add -A; GIT_EDITOR=: git {operation} --continue")
    ann.commit()
    cy.commit()
    assert project.committed("feat", "src/a.txt") == WOVEN
    assert project.committed("cys", "src/new.txt") == "NEW ON FEAT\n"
    assert project.read("src/b.txt") == "both\n"


def test_a_move_that_the_watcher_races_with(project, ann):
    for delay in ("0", "0.02", "0.04"):
        project.run("sh", "-ec", f"cp src/a.txt copy{delay}.txt; sleep {delay}; {ADD_AND_COMMIT}")
        assert project.committed("main", f"copy{delay}.txt") == LINES


def test_a_squash_merge_stays_staged(project, ann):
    ann.commit()
    ann.claim("src/new.txt")
    project.git("merge", "--squash", "feat")
    project.write("src/b.txt", "USER\n")
    project.run("sh", "-ec", ADD_AND_COMMIT)
    assert project.git("diff", "--name-only", "feat", "main") == "src/b.txt"
