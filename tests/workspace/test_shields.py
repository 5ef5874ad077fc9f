"""Plain git never commits another branch's work, however quickly it follows on what the user did."""

import shutil

import pytest

from tests.harness.simulated import Claude
from tests.support import wait_until

LINES = "".join(f"line {number}\n" for number in range(1, 21))
WOVEN = LINES.replace("line 3\n", "line 3\nFEAT\n")
ADD_AND_COMMIT = "git add -A && git commit -qnm User --allow-empty"


@pytest.fixture
def project(make_project):
    return make_project({"src/a.txt": LINES, "src/b.txt": "other\n", ".gitignore": ".env*\n!.env.example\n"})


@pytest.fixture
def ann(project):
    ann = project.agent("ann", "feat")
    ann.claim("src/a.txt")
    ann.write("src/a.txt", WOVEN)
    ann.write("src/new.txt", "NEW ON FEAT\n")
    return ann


def run(project, commands):
    """With no resident process to notice anything in time."""
    project.tes("daemon", "stop")
    done = project.run("sh", "-ec", commands)
    assert "FEAT" not in project.git("log", "-p", "HEAD")
    return done


@pytest.mark.parametrize("state", ["woven", "left", "unnoticed"])
def test_a_filter_that_the_user_sets_on_a_shielded_file_runs(project, ann, state):
    if state == "left":
        ann.commit()
    if state == "unnoticed":
        project.tes("daemon", "stop")
    project.git("config", "filter.hide.clean", "sed s/SECRET/hidden/")
    project.write(".gitattributes", "a.txt filter=hide\n")
    if state != "unnoticed":
        project.tes("status")
    project.replace("src/a.txt", "line 18", "SECRET")
    run(project, ADD_AND_COMMIT)
    assert project.committed("main", "src/a.txt") == LINES.replace("line 18", "hidden")


def test_a_new_global_ignore_rule_applies_beside_ours(project, ann):
    for name in ("first", "second"):  # by the second, nothing else is left to wake the watcher
        project.write("../home/.config/git/ignore", f"{name}\n")
        wait_until(lambda name=name: project.git("check-ignore", name, code=None))


def test_the_filter_keeps_the_users_saves_from_before_and_after_a_branch_left(project):
    claude = Claude(project, "cy")
    cy = project.agent(claude.start(), "feat")
    cy.claim("src/a.txt")
    claude.write("src/a.txt", WOVEN)
    project.replace("src/a.txt", "line 18", "FIRST")
    cy.commit()
    claude.hook("Stop")
    project.replace("src/a.txt", "line 9", "SECOND")
    project.run("sh", "-ec", "git stash -q; git stash pop -q; git commit -qam User")
    assert project.committed("main", "src/a.txt") == LINES.replace("line 18", "FIRST").replace("line 9", "SECOND")


def test_the_filter_keeps_the_users_edit_through_a_switch_and_back(project):
    project.replace("src/a.txt", "line 18", "USER")
    for name, branch, number in (("ann", "feat", 3), ("bob", "main", 9)):
        project.agent(name, branch).claim("src/a.txt")
        project.agent(name).edit("src/a.txt", f"line {number}\n", f"{branch.upper()}\n")
    project.replace("src/a.txt", "line 14", "LATER")
    for target in ("-qcside", "main"):
        project.git("switch", target)
        project.tes("status")
    run(project, "git commit -qam User")
    expected = LINES.replace("line 18", "USER").replace("line 9", "MAIN").replace("line 14", "LATER")
    assert project.committed("main", "src/a.txt") == expected


@pytest.mark.parametrize("released", [False, True])
def test_others_may_write_the_same_short_file(project, ann, released):
    if released:
        ann.tes("release")
    bob = project.agent("bob", "bobs")
    bob.claim("bobs.txt")
    bob.write("bobs.txt", "NEW ON FEAT\n")
    project.write("mine.txt", "NEW ON FEAT\n")
    project.git("add", "-A")
    assert (bob.show("bobs.txt"), project.git("diff", "--cached", "--name-only")) == ("NEW ON FEAT\n", "mine.txt")


def test_what_an_agent_staged_before_its_report_is_unstaged(project):
    ann = project.agent("ann", "feat")
    ann.claim("src")
    project.write("src/a.txt", WOVEN)
    project.write("notes.txt", "USER\n")
    project.git("mv", "src/b.txt", "src/c.txt")
    project.git("add", "-A")
    ann.report("src/a.txt", "src/b.txt", "src/c.txt")
    assert project.git("diff", "--cached", "--name-only") == "notes.txt"


def test_no_file_stays_hidden_once_the_state_is_deleted(project, ann):
    project.stop()
    shutil.rmtree(project.root / ".git/tes")
    project.tes("status")
    assert "?? src/new.txt" in project.git("status", "-s")


def test_intent_to_add_outlives_a_shield(project, ann):
    project.write("mine.txt", "USER\n")
    project.git("add", "-N", "mine.txt")
    ann.claim("mine.txt")
    ann.edit("mine.txt", "USER\n", "USER\nFEAT\n")
    project.git("diff")
    ann.commit(code=None)
    ann.tes("release")
    assert project.git("status", "-s", "mine.txt") == " A mine.txt"


@pytest.mark.parametrize("commit", [ADD_AND_COMMIT, "git commit -qam User"])
def test_a_woven_buffer_that_is_saved_after_the_branch_has_left(project, ann, commit):
    ann.commit()
    project.tes("daemon", "stop")
    project.write("src/a.txt", WOVEN.replace("line 18", "USER"))
    run(project, commit)
    assert project.committed("main", "src/a.txt") == LINES.replace("line 18", "USER")


def test_a_branch_that_has_left_can_be_merged_and_edited(project, ann):
    ann.commit()
    project.git("merge", "-q", "feat")
    project.replace("src/a.txt", "line 18", "USER")
    project.git("commit", "-qam", "User")
    assert project.committed("main", "src/a.txt") == WOVEN.replace("line 18", "USER")


@pytest.mark.parametrize("still_woven", [False, True])
def test_a_file_that_the_user_takes_from_the_branch_stays_staged(project, ann, still_woven):
    ann.commit()
    if still_woven:
        ann.claim("src/a.txt")
    project.git("checkout", "feat", "--", "src/a.txt")
    project.replace("src/a.txt", "line 18", "USER")
    project.run("sh", "-ec", ADD_AND_COMMIT)
    assert project.committed("main", "src/a.txt") == WOVEN.replace("line 18", "USER")


@pytest.mark.parametrize("hooks", ["", "tools/hooks"])
def test_a_new_file_that_gitignore_lets_back_in(project, hooks):
    if hooks:
        project.git("config", "core.hooksPath", hooks)
    ann = project.agent("ann", "feat")
    ann.claim(".env.example")
    ann.write(".env.example", "FEAT_KEY=\n")
    assert ".env.example was left unstaged" in run(project, ADD_AND_COMMIT).stderr
    assert project.git("show", "--format=", "--name-only") == ""


@pytest.mark.parametrize("how", ["cp -a", "mv"])
def test_a_repository_that_is_copied_or_moved(project, ann, make_project, how):
    project.run("sh", "-c", f"{how} repo elsewhere", cwd="..")
    run(make_project(name="elsewhere", git_init=None, init=False), ADD_AND_COMMIT)


def test_a_hook_that_the_user_writes_over_ours(project, ann):
    project.write(".git/hooks/post-index-change", "#!/bin/sh\n")
    project.tes("status")
    run(project, f"mv src/a.txt c.txt; {ADD_AND_COMMIT}")
    assert project.read(".git/hooks/post-index-change") == "#!/bin/sh\n"


@pytest.mark.parametrize("commit", [ADD_AND_COMMIT, "git commit -qam User"])
def test_claimed_work_stays_on_its_branch_when_the_user_starts_another(project, commit):
    bob = project.agent("bob")
    bob.claim("src/a.txt")
    bob.write("src/a.txt", WOVEN)
    bob.write("src/new.txt", "NEW FEAT\n")
    project.write("src/b.txt", "USER\n")
    run(project, f"git switch -qc hotfix; {commit}")
    assert project.git("show", "--format=", "--name-only") == "src/b.txt"
    bob.commit()
    assert project.git("show", "--format=", "--name-only", "main").split() == ["src/a.txt", "src/new.txt"]


@pytest.mark.parametrize("noticed", [False, True])
def test_unclaimed_work_goes_with_the_checkout_as_in_plain_git(project, noticed):
    claude = Claude(project, "cy")
    name = claude.start()
    claude.write("src/a.txt", WOVEN)
    claude.write("src/b.txt", "CY\n")
    project.tes("daemon", "stop")
    project.git("switch", "-qc", "topic")
    if noticed:
        project.tes("status")
    project.git("commit", "-qm", "Take one", "src/a.txt")
    project.agent(name).commit()
    assert [project.committed("topic", path) for path in ("src/a.txt", "src/b.txt")] == [WOVEN, "CY\n"]
    assert project.tes("diff", "-b", "main").stdout == project.git("status", "-s") == ""


def test_a_branch_started_after_a_stash_starts_clean(project):
    project.agent("cy").write("src/a.txt", WOVEN)
    project.run("sh", "-ec", "git stash -q; git switch -qc topic")
    assert [project.tes("show", "-b", name, "src/a.txt").stdout for name in ("main", "topic")] == [WOVEN, LINES]


def test_nothing_is_left_armed_once_the_editor_branchs_work_is_committed(project):
    bob = project.agent("bob")
    bob.claim("src/a.txt")
    bob.write("src/a.txt", WOVEN)
    bob.commit()
    assert not (project.root / ".git/tessera-armed").exists()
    assert project.git("check-attr", "filter", "src/a.txt").endswith("unspecified")


def test_an_index_that_would_stay_the_same_is_not_locked(project, ann):
    indexes = []
    for number in (9, 14):
        project.git("-c", "diff.autoRefreshIndex=false", "diff")
        ann.tes("write", "src/a.txt", input=f"{WOVEN}{number}\n")
        indexes.append((project.root / ".git/index").stat())
    assert (indexes[0].st_ino, indexes[0].st_mtime_ns) == (indexes[1].st_ino, indexes[1].st_mtime_ns)
