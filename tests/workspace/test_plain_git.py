"""Every ordinary git set-up, and the user's own git commands beside sessions that hold edits."""

import shutil
import subprocess

import pytest

from tests.support import Project

LINES = "".join(f"line {number}\n" for number in range(1, 21))
GIT_VERSION = tuple(map(int, subprocess.getoutput("git version").split()[2].split(".")[:2]))


def changed(**edits):
    text = LINES
    for name, number in edits.items():
        text = text.replace(f"line {number}\n", f"{name} {number}\n")
    return text


def edit(project, name, number, branch=None, path="list.txt"):
    agent = project.agent(name, branch)
    agent.claim(path)
    agent.edit(path, f"line {number}", f"{name} {number}")
    return agent


def play_the_loop(project, trunk="main", path="list.txt"):
    ann, bob = edit(project, "ann", 2, path=path), edit(project, "bob", 9, "feat/bob", path)
    assert project.read(path).replace("\r\n", "\n") == changed(ann=2, bob=9)
    ann.commit()
    bob.commit()
    assert project.committed(trunk, path) == changed(ann=2)
    assert project.committed("feat/bob", path) == changed(bob=9)
    assert bob.json("status")["ahead"] == 1
    bob.tes("merge", "feat/bob", "--into", trunk)
    assert project.committed(trunk, path) == changed(ann=2, bob=9)
    assert project.git("status", "--porcelain") == ""
    project.git("fsck", "--strict")


def hook(project, name, script, directory=".git/hooks"):
    project.write(f"{directory}/{name}", f"#!/bin/sh\n{script}\n")
    (project.root / directory / name).chmod(0o755)


@pytest.fixture
def project(make_project):
    return make_project({"list.txt": LINES, "other.txt": "other\n"})


@pytest.mark.parametrize(
    "options",
    [
        "--object-format=sha256",
        "--initial-branch=master",
        "--initial-branch=release",
        pytest.param("--ref-format=reftable", marks=pytest.mark.skipif(GIT_VERSION < (2, 45), reason="needs git 2.45")),
    ],
)
def test_repository_formats_and_trunk_names(make_project, options):
    project = make_project({"list.txt": LINES}, git_init=[options])
    play_the_loop(project, project.git("branch", "--show-current"))


@pytest.mark.parametrize(
    "setting", ["core.splitIndex=true", "index.version=4", "core.fileMode=false", "feature.manyFiles=true"]
)
def test_index_settings(project, setting):
    project.git("config", *setting.split("="))
    project.git("update-index", "--force-write-index")
    play_the_loop(project)


@pytest.mark.parametrize("options", ["--depth=1", "--filter=blob:none"])
def test_shallow_and_partial_clones(make_project, project, tmp_path, options):
    project.commit_files({"other.txt": "newer\n"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", options, f"file://{project.root}", tmp_path / "clone")
    play_the_loop(make_project(name="clone", git_init=None))


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_sparse_checkout(make_project, index):
    project = make_project({"in/list.txt": LINES, "out/list.txt": LINES})
    project.git("sparse-checkout", "set", index, "in")
    cy = project.agent("cy", "feat/cy")
    cy.tes("claim", "--branch", "feat/cy")
    cy.tes("write", "out/list.txt", input=changed(cy=5))
    cy.commit()
    cy.tes("merge", "feat/cy", "--into", "main")
    play_the_loop(project, path="in/list.txt")
    assert project.committed("main", "out/list.txt") == changed(cy=5)
    assert not (project.root / "out").exists()
    assert project.json("status")["unstaged"] == []


def test_a_linked_worktree_has_its_own_sessions_and_its_branch_is_not_moved(make_project, project, tmp_path):
    project.git("worktree", "add", "-q", "-b", "side", tmp_path / "side")
    side = make_project(name="side", git_init=None)
    edit(side, "cy", 5).commit()
    assert (project.committed("side", "list.txt"), side.git("status", "--porcelain")) == (changed(cy=5), "")
    edit(side, "dee", 7, "feat/dee")
    side.git("add", "-A")
    assert side.git("diff", "--cached") == ""
    assert "is checked out in" in edit(project, "ann", 2, "side").commit(code=1).stderr


def test_a_detached_head(project):
    project.git("checkout", "-q", "--detach")
    edit(project, "ann", 2).commit()
    assert (project.committed("HEAD", "list.txt"), project.committed("main", "list.txt")) == (changed(ann=2), LINES)
    assert project.git("status", "--porcelain") == ""


def test_a_repository_with_no_commit_from_a_subdirectory(make_project):
    project = make_project(init=False)
    project.write("src/app.py", "")
    project.tes("init", cwd="src")
    rules = project.read("AGENTS.md")
    project.tes("init")
    assert project.read("AGENTS.md") == rules
    ann = project.agent("ann")
    ann.tes("claim", "new.py", cwd="src")
    ann.write("src/new.py", "NEW = 1\n")
    ann.commit()
    assert project.git("ls-tree", "-r", "--name-only", "main") == "src/new.py"
    assert project.git("status", "--porcelain").splitlines() == ["?? AGENTS.md", "?? src/app.py"]


@pytest.mark.parametrize("how", ["autocrlf", "attribute"])
def test_line_ending_conversion(make_project, how):
    project = make_project({"list.txt": LINES, ".gitattributes": "*.txt text eol=crlf\n" * (how == "attribute")})
    project.git("config", "core.autocrlf", str(how == "autocrlf"))
    (project.root / "list.txt").unlink()
    project.git("checkout", "list.txt")
    cy = edit(project, "cy", 15, "feat/cy")
    project.git("add", "-A")
    assert project.git("diff", "--cached") == ""
    cy.tes("release")
    play_the_loop(project)
    assert project.read("list.txt") == changed(ann=2, bob=9).replace("\n", "\r\n")


@pytest.mark.parametrize(
    ("attributes", "encode"),
    [
        ("text eol=crlf", lambda text: text.replace("\n", "\r\n")),
        ("working-tree-encoding=UTF-16LE", lambda text: text.encode("utf-16le")),
    ],
)
def test_the_users_change_to_a_woven_file_that_git_converts(make_project, attributes, encode):
    project = make_project({"list.txt": encode(LINES), ".gitattributes": f"list.txt {attributes}\n"})
    project.git("config", "core.safecrlf", "true")
    cy = project.agent("cy", "feat/cy")
    cy.claim("list.txt")
    cy.write("list.txt", encode(changed(cy=5)))
    project.write("list.txt", encode(changed(cy=5, user=18)))
    project.git("commit", "-qam", "The user's")
    assert project.committed("main", "list.txt") == changed(user=18)


def test_the_users_filter_keeps_running_under_ours(make_project):
    project = make_project()
    project.git("config", "filter.shout.clean", "tr A-Z a-z")
    project.git("config", "filter.shout.smudge", "tr a-z A-Z")
    project.commit_files({".gitattributes": "list.txt filter=shout\n", "list.txt": LINES.upper()})
    cy = project.agent("cy", "feat/cy")
    cy.claim("list.txt")
    cy.edit("list.txt", "LINE 5", "CY 5")
    project.replace("list.txt", "LINE 18", "USER 18")
    project.git("commit", "-qam", "The user's")
    cy.commit()
    assert project.committed("main", "list.txt") == changed(user=18)
    assert project.committed("feat/cy", "list.txt") == changed(cy=5)
    assert (project.read("list.txt"), project.git("status", "--porcelain")) == (changed(user=18).upper(), "")


def test_other_branches_modes_links_and_new_files_stay_out_of_the_index(project, tmp_path):
    (tmp_path / "home/.config/git").mkdir(parents=True)
    (tmp_path / "home/.config/git/ignore").write_text("*.private\n")
    cy = project.agent("cy", "feat/cy")
    cy.claim(".")
    (project.root / "list.txt").chmod(0o755)
    (project.root / "other.txt").unlink()
    (project.root / "other.txt").symlink_to("list.txt")
    project.write("app/[id]/a page.tsx", "new\n")
    cy.report(".")
    project.write("notes.private", "mine\n")
    project.git("add", "-A")
    assert project.git("diff", "--cached", "--name-only") == ""
    cy.commit()
    assert (project.git("status", "--porcelain"), project.git("ls-files", "-v", "*.txt")) == (
        "",
        "H list.txt\nH other.txt",
    )


def test_a_commit_has_the_callers_identity_time_zone_and_reflog(project):
    env = {"GIT_AUTHOR_NAME": "Ann Author", "GIT_COMMITTER_EMAIL": "ci@example.com", "TZ": "XYZ-5:30"}
    edit(project, "ann", 2).commit("Same", env=env)
    project.git("commit", "--allow-empty", "-qm", "Same", env=env)
    fields = ("log", "-g", "-2", "--date=format:%z", "--format=%an %ae %cn %ce %ad %cd %gs %gn")
    ours, gits = project.git(*fields).splitlines()
    assert ours == gits
    assert "+0530" in ours


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs OpenSSH")
def test_signing_with_an_ssh_key(project, tmp_path):
    project.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key")
    (tmp_path / "signers").write_text(f"user@example.com {(tmp_path / 'key.pub').read_text()}")
    settings = {
        "gpg.format": "ssh",
        "user.signingKey": tmp_path / "key",
        "gpg.ssh.allowedSignersFile": tmp_path / "signers",
    }
    for key, value in (settings | {"commit.gpgSign": "true"}).items():
        project.git("config", key, value)
    play_the_loop(project)
    assert project.git("log", "-3", "--format=%G?").split() == ["G"] * 3


@pytest.mark.parametrize("directory", [".git/hooks", "tools/hooks"])
def test_commit_hooks_see_only_the_commit_and_can_refuse_or_rewrite(project, directory):
    if directory != ".git/hooks":
        project.git("config", "core.hooksPath", directory)
    script = """\
! grep -q -e bob -e forbidden list.txt || { echo no good; exit 1; }
test "$(git diff --cached --name-only) $(git branch --show-current)" = "list.txt main" || exit 2
git stash list | grep . && exit 3
sed 's/^ann 2$/ANN 2/' list.txt > new && mv new list.txt && git add list.txt"""
    hook(project, "pre-commit", script, directory)
    hook(project, "commit-msg", 'echo "Checked: yes" >> "$1"', directory)
    hook(project, "post-commit", f"git log -1 --format=%s > '{project.root}/.git/told'", directory)
    project.git("add", "-A")
    project.git("commit", "-qnm", "Hooks", "--allow-empty")
    edit(project, "bob", 9)
    ann = edit(project, "ann", 2)
    ann.edit("list.txt", "line 15", "forbidden 15")
    assert "no good" in ann.commit(code=1).stderr
    ann.tes("undo")
    ann.commit("Shout")

    assert project.committed("main", "list.txt") == changed(ANN=2)
    assert project.read("list.txt") == changed(ANN=2, bob=9)
    assert project.git("log", "-1", "--format=%(trailers:key=Checked)") == "Checked: yes"
    assert project.read(".git/told") == "Shout\n"


def test_a_refusing_reference_hook_changes_nothing(project):
    ann = edit(project, "ann", 2)
    hook(project, "reference-transaction", "exit 1")
    ann.commit(code=1)
    assert (project.git("diff", "--cached"), ann.show("list.txt")) == ("", changed(ann=2))


def test_edits_follow_the_users_commit_pull_and_rebase(make_project, project, tmp_path):
    project.git("clone", "-q", ".", tmp_path / "upstream")
    upstream = Project(tmp_path / "upstream", project.env)
    upstream.commit_files({"list.txt": changed(up=12)})
    ann, bob = edit(project, "ann", 2), edit(project, "bob", 9, "feat/bob")
    project.write("other.txt", "the user's\n")
    project.git("commit", "-qm", "Other", "other.txt")
    project.git("pull", "-q", "--rebase", "--autostash", upstream.root, "main")
    assert (ann.show("list.txt"), bob.show("list.txt")) == (changed(ann=2, up=12), changed(bob=9))
    ann.commit()
    bob.commit()
    assert project.committed("main", "list.txt") == changed(ann=2, up=12)
    assert project.committed("feat/bob", "list.txt") == changed(bob=9)
    assert project.git("status", "--porcelain") == ""


def test_edits_stay_on_their_branch_when_the_user_switches(project):
    ann = edit(project, "ann", 2)
    project.git("switch", "-qc", "side")
    assert ann.json("status")["branch"] == "main"
    project.git("commit", "-qam", "Nothing of ann's", "--allow-empty")
    ann.commit()
    assert (project.committed("main", "list.txt"), project.committed("side", "list.txt")) == (changed(ann=2), LINES)
    assert (project.read("list.txt"), project.git("status", "--porcelain")) == (LINES, "")


@pytest.mark.parametrize("branch", ["main", "feat/ann"])
def test_edits_follow_a_renamed_branch(project, branch):
    ann = edit(project, "ann", 2, branch)
    project.git("branch", "-m", branch, "renamed")
    ann.commit()
    assert (project.committed("renamed", "list.txt"), project.git("branch", "--list", branch)) == (changed(ann=2), "")


def test_a_rename_that_is_seen_half_done_is_followed(project):
    ann = edit(project, "ann", 2, "feat/ann")
    tip = project.git("rev-parse", "feat/ann")
    project.git("update-ref", "-d", "refs/heads/feat/ann")
    project.tes("status")
    project.git("update-ref", "-m", "Branch: renamed refs/heads/feat/ann to refs/heads/new", "refs/heads/new", tip)
    assert ann.json("status")["branch"] == "new"


@pytest.mark.parametrize("branch", ["main", "feat/ann"])
def test_the_users_change_comes_back_with_stash_pop(project, branch):
    ann = edit(project, "ann", 2, branch)
    project.replace("list.txt", "line 18", "user 18")
    for command in ("status", "stash", "stash pop"):
        project.git(*command.split())
        project.tes("status")
    ann.commit()
    assert project.committed(branch, "list.txt") == changed(ann=2)
    project.git("commit", "-qam", "The user's")
    assert project.committed("main", "list.txt") == (changed(ann=2, user=18) if branch == "main" else changed(user=18))


def test_an_editor_that_moves_the_file_aside_while_it_saves(project):
    ann = edit(project, "ann", 2, "feat/ann")
    (project.root / "list.txt").rename(project.root / "list.txt~")
    project.tes("status")
    project.write("list.txt", changed(ann=2, user=18))
    (project.root / "list.txt~").unlink()
    ann.commit()
    project.git("commit", "-qam", "The user's")
    assert project.committed("main", "list.txt") == project.read("list.txt") == changed(user=18)


def test_a_half_done_merge_is_left_alone(project):
    project.git("switch", "-qc", "side")
    project.commit_files({"other.txt": "side\n"})
    project.git("switch", "-q", "main")
    project.commit_files({"other.txt": "main\n"})
    ann = edit(project, "ann", 2)
    project.git("merge", "side", code=1)
    marked = project.read("other.txt")
    assert "middle of a merge" in ann.tes("status").stdout
    assert "middle of a merge" in ann.commit(code=1).stderr
    assert "middle of a merge" in ann.report("other.txt", code=1).stderr
    assert project.read("other.txt") == marked
    project.git("merge", "--abort")
    ann.commit()
    assert (project.committed("main", "list.txt"), project.read("other.txt")) == (changed(ann=2), "main\n")


def test_a_submodule_stays_as_it_is(make_project, project):
    library = make_project({"lib.txt": "lib\n"}, name="library", init=False)
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "lib")
    project.git("commit", "-qm", "Add the library")
    assert "nested repository" in project.tes("claim", "lib/lib.txt", code=1).stderr
    project.agent("cy").claim(".")
    project.agent("cy").tes("release")
    play_the_loop(project)
    assert project.json("status")["unstaged"] == []


def test_shields_follow_a_directory_that_the_user_moves(make_project):
    project = make_project({"src/list.txt": LINES})
    edit(project, "cy", 5, "feat/cy", "src/list.txt").write("src/new.txt", "cy's own\n")
    project.git("mv", "src", "lib")
    project.tes("status")
    project.git("add", "-A")
    assert project.git("diff", "--cached", "--summary") == " rename {src => lib}/list.txt (100%)"
