"""Wherever the user's hooks are, they keep running, and `git add` is checked for woven work."""

import pytest

# ruff: noqa: F811
from tests.workspace.test_plain_git import hook
from tests.workspace.test_shields import ADD_AND_COMMIT, LINES, ann, project, run  # noqa: F401

GLOBAL = "../home/my 'hooks'"
everywhere = pytest.mark.parametrize("directory", [".git/hooks", "tools/hooks", GLOBAL], indirect=True)
NOTE = 'echo "${0##*/} $*" >>.git/ran'


@pytest.fixture
def directory(project, request):
    """Where the user's hooks are, a post-index-change among them."""
    path = getattr(request, "param", GLOBAL)
    if path != ".git/hooks":
        project.git(
            "config", "--global" if path == GLOBAL else "--local", "core.hooksPath", path.replace("../home", "~")
        )
    hook(project, "post-index-change", NOTE, path)
    project.commit_files({})
    return path


@everywhere
def test_woven_work_stays_out_beside_the_users_hook(project, directory, ann):
    settings = project.read("../home/.gitconfig")
    ann.write(".env.example", "FEAT_KEY=\n")
    project.write(".git/ran", "")
    run(project, f"mv src/a.txt c.txt; mv src/new.txt n.txt; {ADD_AND_COMMIT}")
    assert project.committed("main", "c.txt") == LINES
    assert "post-index-change 0 0" in project.read(".git/ran")
    assert project.read("../home/.gitconfig") == settings
    assert "MEND git" not in project.tes("doctor", code=None).stdout


@everywhere
def test_hooks_get_their_own_place_settings_input_and_say(project, directory, ann):
    hook(project, "reference-transaction", "cat >>.git/refs-seen", directory)
    checks = f'test "${{0%/*}}" -ef "{directory}" && test "$(git rev-parse --git-path hooks)" -ef "{directory}"'
    hook(project, "commit-msg", f'{checks} && grep -q Good "$1"', directory)
    project.tes("status")
    project.git("commit", "--allow-empty", "-m", "Bad", code=1)
    project.git("commit", "--allow-empty", "-m", "Good")
    assert f"{project.git('rev-parse', 'HEAD')} refs/heads/main" in project.read(".git/refs-seen")


def test_hooks_may_come_and_go_unnoticed(project, directory, ann):
    project.tes("daemon", "stop")
    hook(project, "pre-commit", "exit 1", project.git("rev-parse", "--git-path", "hooks"))  # as installers do
    assert (project.root / directory / "pre-commit").exists()
    (project.root / directory / "post-index-change").unlink()
    hook(project, "post-checkout", NOTE, directory)
    assert project.run("git", "switch", "-qc", "side").stderr == ""
    assert "post-checkout" in project.read(".git/ran")
    project.git("commit", "--allow-empty", "-m", "Refused", code=1)


@pytest.mark.parametrize("is_merging", [False, True])
def test_a_new_hooks_path_is_followed(project, directory, ann, is_merging):
    if is_merging:
        project.git(
            "merge", "--no-ff", "--no-commit", project.git("commit-tree", "-p", "main", "-mSide", "main^{tree}")
        )
    hook(project, "post-commit", NOTE, ".git/other")
    project.git("config", "core.hooksPath", ".git/other")
    project.tes("status")
    run(project, f"mv src/a.txt c.txt; {ADD_AND_COMMIT}")
    assert "post-commit" in project.read(".git/ran")


@pytest.mark.parametrize("branch", ["main", "feat"])
@pytest.mark.parametrize("commit", ["git add -A; git commit -qm User", "git commit -qam User"])
@pytest.mark.parametrize("place", [GLOBAL, ".husky"])
def test_hooks_that_are_set_up_while_tessera_is_not_running(project, directory, branch, commit, place):
    bob = project.agent("bob", branch)
    bob.claim("src/a.txt")
    bob.write("src/a.txt", f"{LINES}bob\n")
    project.tes("daemon", "stop")
    hook(project, ".helper", "echo checked >>.git/ran", place)
    hook(project, "pre-commit", '. "${0%/*}/.helper"', place)
    if place != GLOBAL:
        project.git("config", "core.hooksPath", place)
    project.write("src/b.txt", "USER\n")
    project.run("sh", "-c", commit)
    assert "checked" in project.read(".git/ran")


def test_the_relay_ends_with_the_package(project, directory, ann):
    project.tes("daemon", "stop")
    script = ".git/tessera-hooks/post-index-change"
    project.write(script, project.read(script).replace("tripwire.py", "uninstalled.py"))
    project.write("src/b.txt", "USER\n")
    project.git("add", "src/b.txt")
    assert project.git("config", "core.hooksPath") == "~/my 'hooks'"


@everywhere
@pytest.mark.parametrize("how", ["mv", "cp -a"])
def test_a_moved_repository_stops_the_add_that_would_leak(project, directory, ann, make_project, how):
    project.run("sh", "-c", f"{how} repo elsewhere", cwd="..")
    moved = make_project(name="elsewhere", git_init=None, init=False)
    assert "has moved" in moved.run("git", "add", "-A", code=128).stderr
    assert not moved.git("diff", "--cached", "--name-only")
    run(moved, ADD_AND_COMMIT)


def test_a_woven_new_file_gets_a_filter_that_the_user_adds_later(project, directory, ann):
    project.git("config", "filter.lower.clean", "tr A-Z a-z")
    project.write(".gitattributes", "new.txt filter=lower\n")
    project.tes("status")
    assert project.git("check-attr", "filter", "src/new.txt").endswith("lower")


def test_a_hook_that_calls_the_one_it_replaced_does_not_loop(project, directory, ann):
    previous = project.git("rev-parse", "--path-format=absolute", "--git-path", "hooks")
    script = f'{NOTE}; test $(grep -c post-commit .git/ran) -gt 3 || "{previous}/post-commit"'
    for name in ("post-commit", "post-index-change"):
        hook(project, name, script if name == "post-commit" else "", ".git/other")
    project.git("config", "core.hooksPath", ".git/other")
    project.tes("status")
    run(project, ADD_AND_COMMIT)
    assert project.read(".git/ran").count("post-commit") == 1


def test_the_users_setting_is_back_once_nothing_is_woven(project, directory):
    bob = project.agent("bob", "bobs")
    bob.claim("new.txt")
    bob.write("new.txt", "new\n")
    assert project.git("config", "core.hooksPath").endswith("tessera-hooks")
    bob.commit()
    assert project.git("config", "core.hooksPath") == "~/my 'hooks'"
    assert all(file.exists() for file in (project.root / ".git/tessera-hooks").iterdir())


def test_purge_leaves_the_hooks_as_they_were(project, directory, ann):
    ann.commit()
    project.tes("uninstall", "--purge")
    assert (project.root / project.git("rev-parse", "--git-path", "hooks")).samefile(project.root / directory)
    assert NOTE in project.read(f"{directory}/post-index-change")
    assert not list((project.root / ".git").glob("tessera*"))
    assert "tessera" not in project.read(".git/config")


def test_purge_takes_our_hook_out_of_the_projects_directory(project):
    project.git("config", "core.hooksPath", "tools/hooks")
    bob = project.agent("bob", "bobs")
    bob.claim("new.txt")
    bob.write("new.txt", "new\n")
    bob.commit()
    project.tes("uninstall", "--purge")
    assert not list(project.root.rglob("post-index-change"))
    assert "post-index-change" not in project.read(".git/info/exclude")


def test_doctor_names_a_setting_that_outranks_ours(project, directory, ann):
    project.git("config", "extensions.worktreeConfig", "true")
    project.git("config", "--worktree", "core.hooksPath", directory)
    assert "MEND git: core.hooksPath in" in project.tes("doctor", code=1).stdout
