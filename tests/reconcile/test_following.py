"""Plain git changes the tips, the editor branch and the disk, in either order."""

import pytest

from tessera.reconcile import USER
from tests.reconcile.checkout import Checkout

TEXT = "a = 1\nb = 2\nc = 3\nd = 4\n"
PULLED = TEXT.replace("b = 2", "b = 20")


def busy():
    """The user, a session on the editor branch and one on another have each added a line."""
    c = Checkout("a.py", TEXT, ann="main", bob="b")
    c.write("user = 0\n" + TEXT)
    c.claim("ann", "bob")
    c.edit("ann", c.disk + "ann = 5\n")
    c.edit("bob", c.disk.replace("c = 3", "c = 3\nbob = 6"))
    return c


def test_a_reset_discards_the_users_edit_and_only_hides_the_sessions():
    c = busy()
    c.git(disk=TEXT)
    c.report("ann", named=False)
    assert c.view("main") == TEXT + "ann = 5\n"
    c = busy()
    c.git(disk=TEXT)
    c.show()
    assert (c.disk, c.file().missing(), c.file().unstaged()) == (TEXT, {"ann", "bob"}, None)
    file = c.file()
    file.put_back()
    c.show(file)
    assert c.disk == TEXT.replace("c = 3", "c = 3\nbob = 6") + "ann = 5\n"
    assert not c.file().missing()


def test_a_session_that_writes_the_tips_text_discards_only_its_own_edit():
    c = busy()
    c.edit("ann", TEXT)
    assert c.disk == "user = 0\n" + TEXT.replace("c = 3", "c = 3\nbob = 6")


def test_an_edit_after_a_reset_brings_the_hidden_ones_back():
    c = busy()
    c.git(disk=TEXT)
    c.edit("ann", TEXT.replace("a = 1", "a = 10"), written=c.entry(TEXT.replace("a = 1", "a = 10")))
    assert c.view("main") == TEXT.replace("a = 1", "a = 10") + "ann = 5\n"
    assert "bob = 6" in c.disk


def test_stash_pull_and_pop_leave_everyone_their_own():
    c = busy()
    stashed = c.disk
    c.git(disk=TEXT)
    c.git(tip=PULLED, disk=PULLED)
    c.git(disk=stashed.replace("b = 2", "b = 20"))
    c.file().take(USER, "main")
    c.show()
    assert c.disk == stashed.replace("b = 2", "b = 20")
    assert (c.own(USER), c.own("ann")) == ("user = 0\n" + PULLED, PULLED + "ann = 5\n")
    assert (c.view("b"), c.clashes) == (TEXT.replace("c = 3", "c = 3\nbob = 6"), [])


@pytest.mark.parametrize("disk_first", [True, False])
@pytest.mark.parametrize("held", [True, False])
def test_what_a_pull_brings_is_nobodys_edit(disk_first, held):
    c = Checkout("a.py", TEXT, ann="a")
    if held:
        c.claim("ann")
    if disk_first:
        c.git(disk=PULLED)
        c.file().settle()
    c.git(tip=PULLED, disk=PULLED)
    c.report("ann")
    assert (c.view("a"), c.view("main"), c.disk, c.file().authors()) == (TEXT, PULLED, PULLED, set())


def test_a_plain_commit_takes_the_editor_branchs_edits_and_leaves_the_weave():
    c = busy()
    shown = c.disk
    c.git(tip=c.file().unwoven(c.on_disk))
    c.show()
    assert c.text(c.tips["main"]) == "user = 0\n" + TEXT + "ann = 5\n"
    assert (c.disk, c.file().authors(), c.clashes) == (shown, {("bob", "b")}, [])


def test_a_commit_of_what_was_staged_leaves_the_later_change_to_that_line():
    c = Checkout("a.py", TEXT)
    c.write(PULLED)
    c.write(later := TEXT.replace("b = 2", "b = 200"))
    c.git(tip=PULLED)
    c.show()
    assert (c.disk, c.view("main"), c.clashes) == (later, later, [])


def test_a_soft_reset_makes_the_commit_the_users_edit():
    c = Checkout("a.py", PULLED, ann="main")
    c.claim("ann")
    c.edit("ann", PULLED + "ann = 5\n")
    c.git(tip=TEXT)
    c.show()
    assert (c.disk, c.own("ann"), c.own(USER)) == (PULLED + "ann = 5\n", TEXT + "ann = 5\n", PULLED)


def test_on_a_switch_the_users_edit_follows_the_checkout_and_the_sessions_their_branch():
    c = busy()
    c.git(editor="other", tip=TEXT)
    c.forks["main"] = c.entry(TEXT)
    c.release("ann")
    c.release("bob")
    assert c.disk == c.view("other") == "user = 0\n" + TEXT
    assert c.view("main") == TEXT + "ann = 5\n"


def test_edits_follow_a_branch_that_moved_and_clash_where_they_no_longer_apply():
    c = Checkout("a.py", TEXT, ann="a", bob="a")
    c.claim("ann", "bob")
    c.edit("ann", TEXT.replace("b = 2", "b = 22"))
    c.edit("bob", c.disk + "bob = 6\n")
    c.tips["a"] = c.entry(PULLED)
    c.show()
    assert c.disk == c.view("a") == PULLED + "bob = 6\n"
    assert [(clash.session, c.text(clash.theirs)) for clash in c.clashes] == [
        ("ann", TEXT.replace("b = 2", "b = 22") + "bob = 6\n")
    ]


def test_edits_follow_a_renamed_branch():
    c = busy()
    for table in (c.tips, c.forks):
        table["renamed"] = table["b"]
    c.file().rename_branch("b", "renamed")
    assert ("bob", "renamed") in c.file().authors()
    assert "bob = 6" in c.view("renamed")


def test_the_user_can_rewrite_a_line_that_they_have_just_committed():
    c = Checkout("a.py", TEXT)
    c.write(TEXT + "first()\n")
    c.git(tip=c.disk)
    c.write(TEXT + "second()\n")
    assert c.view("main") == TEXT + "second()\n"


def test_edits_that_git_committed_in_another_order_leave_nothing_behind():
    c = Checkout("notes.txt", "start\nend\n", ann="main")
    c.claim("ann")
    c.edit("ann", "start\none\ntwo\nend\n")
    c.git(tip="start\ntwo\none\nend\n", disk="start\ntwo\none\nend\n")
    assert not c.file().authors()


LINES = "".join(f"line {n}\n" for n in range(1, 21))


def with_feature(text):
    return text.replace("line 3\n", "line 3\nFEAT\n")


@pytest.mark.parametrize("branch", ["main", "feat"])
@pytest.mark.parametrize("hooks", [False, True])
@pytest.mark.parametrize("user_first", [False, True])
@pytest.mark.parametrize("filtered", [False, True])
def test_what_a_reset_discarded_is_the_users_again_when_it_comes_back(branch, hooks, user_first, filtered):
    c = Checkout("a.txt", LINES, ann=branch)
    mine = LINES.replace("line 18", "USER")
    if user_first:
        c.write(mine)
    c.claim("ann", hooks=hooks)
    c.replace("ann", "line 3\n", "line 3\nFEAT\n")
    c.write(with_feature(mine))
    c.file().settle()
    c.git(disk=LINES)
    c.git(disk=mine if filtered else with_feature(mine))
    assert "USER" in c.text(c.file().unwoven(c.on_disk))
    assert c.commit("ann") == with_feature(LINES)
    assert (c.disk, c.clashes) == (with_feature(mine) if branch == "main" else mine, [])


@pytest.mark.parametrize("seconds", [0.2, 60])
def test_a_save_that_moves_the_old_file_away_first_keeps_no_foreign_text(seconds):
    c = Checkout("a.txt", LINES, ann="feat")
    c.claim("ann")
    c.edit("ann", with_feature(LINES))
    mine = LINES.replace("line 18", "USER")
    c.write(None)
    c.clock += seconds
    c.write(with_feature(mine))
    assert len(c.file().unreported()) == (1 if seconds < 1 else 2)
    assert c.text(c.file().unwoven(c.on_disk)) == mine
    c.commit("ann")
    assert c.disk == mine


@pytest.mark.parametrize("saves", [3, 40])
def test_taking_successive_saves_takes_just_what_is_on_disk(saves):
    c = Checkout("m.py", "import os\n", ann="main")
    c.claim("ann")
    body = "import os\n" + "".join(f"\n\ndef f{n}(value):\n    return value + {n}\n" for n in range(5))
    for n in range(saves):
        c.write(last := f"{body}# 17{n}001 {n}\n")
    outcome = c.file().take("ann", "main")
    assert (c.text(outcome.after), outcome.notices, outcome.clash) == (last, [], None)


@pytest.mark.parametrize("first", ["USER\n", ""], ids=["changed", "removed"])
def test_git_is_given_the_users_saves_that_were_settled_after_the_file_was_rewritten(first):
    c = Checkout("a.txt", LINES, bob="feat")
    c.claim("bob", hooks=True)
    c.replace("bob", "line 3\n", "line 3\nFEAT\n")
    c.write(c.disk.replace("line 8\n", first))
    c.write(c.disk.replace("line 19", "SECOND"))
    c.commit("bob")
    c.write(c.disk.replace("line 5", "THIRD"))
    file = c.file()
    assert file.unwoven(c.on_disk) == c.on_disk
    file.settle()
    assert file.unwoven(c.on_disk) == c.on_disk


def test_git_is_given_the_users_edit_after_a_switch_there_and_back():
    c = Checkout("a.txt", LINES, cy="main", bob="feat")
    c.write(LINES.replace("line 18", "USER"))
    c.claim("cy", "bob", hooks=True)
    c.replace("cy", "line 9", "CY")
    c.replace("bob", "line 3\n", "line 3\nFEAT\n")
    c.tips["other"] = c.forks["other"] = c.tips["main"]
    c.git(editor="other")
    c.show()
    c.git(editor="main")
    assert c.text(c.file().unwoven(c.on_disk)) == LINES.replace("line 18", "USER").replace("line 9", "CY")


def test_a_line_that_a_plain_commit_left_out_stays_its_authors():
    c = Checkout("a.ts", "import a from 'a'\n", ann="main", bob="main")
    c.claim("ann", "bob")
    c.replace("ann", "'a'\n", "'a'\nimport z from 'z'\nconst mode = 'dim'\n")
    c.replace("bob", "'dim'", "'light'")
    c.git(tip="import a from 'a'\nconst mode = 'light'\n")
    assert "import z" in c.own("ann")
    assert "import z" not in c.own("bob")


def test_a_plain_commit_of_an_unreported_removal_hides_no_edit():
    c = Checkout("a.txt", "one\ntwo\nthree\n", ann="main", bob="main")
    c.claim("ann", "bob")
    c.edit("ann", "ann\none\ntwo\nthree\n")
    c.write("one\ntwo\nthree\nuser\n")
    c.write("ann\none\ntwo\nthree\nuser\n")
    c.write("one\ntwo\nthree\nuser\n")
    file = c.file()
    file.record("bob", "main", file.view("main"), c.entry("ann\none\ntwo\nbob\nthree\n"))
    c.show(file)
    assert "ann" not in c.disk
    c.git(tip=c.on_disk)
    c.show()
    assert c.disk == c.view("main") == "ann\none\ntwo\nbob\nthree\nuser\n"


def test_an_autostash_brings_back_the_editor_branchs_edits_and_the_weave_can_follow():
    c = Checkout("a.py", TEXT, ann="main", bob="b")
    c.claim("ann", "bob")
    c.edit("ann", c.disk + "ann = 5\n")
    c.edit("bob", "bob = 6\n" + c.disk)
    c.git(tip=PULLED, disk=PULLED + "ann = 5\n")
    file = c.file()
    assert file.missing() == {"bob"}
    file.put_back()
    c.show(file)
    assert (c.disk, c.file().unstaged()) == ("bob = 6\n" + PULLED + "ann = 5\n", None)


@pytest.mark.parametrize("is_staged", [False, True])
def test_a_save_that_equals_another_branchs_version_is_the_users_only_if_it_is_staged(is_staged):
    c = Checkout("a.py", TEXT, bob="b")
    c.claim("bob")
    c.edit("bob", TEXT + "bob = 6\n")
    theirs = c.commit("bob")
    c.index = c.entry(theirs) if is_staged else None
    c.write(theirs)
    file = c.file()
    file.settle()
    assert c.view("main") == (theirs if is_staged else TEXT)
    assert [c.text(clash.theirs) for clash in file.clashes] == ([] if is_staged else [theirs])
