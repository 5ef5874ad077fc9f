"""Real hook managers, Git LFS and a current git."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import wait_until

pytestmark = pytest.mark.toolchains
TOOLS = Path(__file__).parents[2] / ".tools/git"
CODE = "".join(f"const line{number} = {number};\n" for number in range(12))


def two_agents_with_untidy_edits(project):
    project.replace("app.js", "line11 = 11;", "line11 = 'user';  ")
    for name, number in (("ann", 1), ("bob", 6)):
        project.agent(name).claim("app.js")
        project.agent(name).edit("app.js", f"line{number} = {number};", f'line{number} = "{name}";  ')
    return project.agent("ann")


def assert_only_anns_was_tidied(project):
    assert project.committed("main", "app.js") == CODE.replace("line1 = 1;", 'line1 = "ann";')
    assert project.read("app.js") == (
        project.committed("main", "app.js").replace("= 6;", '= "bob";  ').replace("= 11;", "= 'user';  ")
    )
    assert project.git("stash", "list") == ""
    assert project.git("status", "--porcelain") == " M app.js"


def test_pre_commit_refuses_and_its_fixes_become_the_authors_edit(make_project):
    config = """\
repos:
- repo: local
  hooks:
  - {id: trim, name: trim, language: system, entry: "sed -i 's/ *$//'", files: '\\.js$'}
"""
    project = make_project({"app.js": CODE, ".pre-commit-config.yaml": config})
    project.run(TOOLS / "python/bin/pre-commit", "install")
    ann = two_agents_with_untidy_edits(project)
    assert "files were modified by this hook" in ann.commit(code=1).stderr
    ann.commit()
    assert_only_anns_was_tidied(project)


def test_husky_with_lint_staged_rewrites_the_commit(make_project):
    manifest = '{"lint-staged": {"*.js": "prettier --write"}}\n'
    project = make_project({"app.js": CODE, "package.json": manifest, ".gitignore": "node_modules/\n"})
    shutil.copytree(TOOLS / "node/node_modules", project.root / "node_modules", symlinks=True)
    project.commit_files({".husky/pre-commit": "npx --no lint-staged\n"})
    project.run("node_modules/.bin/husky")
    two_agents_with_untidy_edits(project).commit()
    assert_only_anns_was_tidied(project)


@pytest.mark.parametrize("hooks", ["global", "local"])
def test_husky_installed_while_a_file_is_woven(make_project, tmp_path, hooks):
    project = make_project({"app.js": CODE, ".husky/post-commit": "echo husky >>.git/ran\n"})
    if hooks == "global":
        project.git("config", "--global", "core.hooksPath", tmp_path / "hooks")
    ann = project.agent("ann", "feat")
    ann.claim("app.js")
    ann.edit("app.js", "= 1;", "= 'ann';")
    project.run(TOOLS / "node/node_modules/.bin/husky")
    wait_until((project.root / ".husky/_/post-index-change").exists)
    project.tes("daemon", "stop")
    project.run("sh", "-ec", "mv app.js new.js; git add -A; git commit -qnm Move")
    assert (project.committed("main", "new.js"), project.read(".git/ran")) == (CODE, "husky\n")
    assert project.git("ls-files", ".husky") == ".husky/post-commit"


def test_git_lfs(make_project):
    project = make_project()
    project.git("lfs", "install")
    project.git("lfs", "track", "*.bin")
    project.commit_files({"logo.bin": b"\0old"})
    ann = project.agent("ann", "feat/logo")
    ann.claim("logo.bin", "new.bin")
    ann.write("logo.bin", b"\0ann's")
    ann.write("new.bin", b"\0new")
    project.git("add", "-A")
    assert project.git("diff", "--cached") == ""
    assert ann.tes("exec", "--", "cat", "logo.bin").stdout == ann.show("logo.bin") == "\0ann's"
    ann.commit()
    assert project.committed("feat/logo", "logo.bin").startswith("version https://git-lfs")
    assert (project.read("logo.bin"), project.git("status", "--porcelain")) == ("\0old", "")
    ann.tes("merge", "feat/logo", "--into", "main")
    assert (project.read("logo.bin"), project.read("new.bin")) == ("\0ann's", "\0new")
    assert project.git("status", "--porcelain") == ""
    project.git("lfs", "fsck")


def test_git_lfs_with_global_hooks(make_project, tmp_path):
    project = make_project({"app.js": CODE})
    project.git("config", "--global", "core.hooksPath", tmp_path / "hooks")
    project.git("lfs", "install")
    ann = project.agent("ann", "feat")
    ann.claim("app.js")
    ann.edit("app.js", "= 1;", "= 'ann';")
    project.git("lfs", "install")
    project.git("lfs", "track", "*.bin")
    project.commit_files({"logo.bin": b"\0logo"})
    project.git("init", "-q", "--bare", tmp_path / "remote.git")
    project.git("push", "-q", f"file://{tmp_path}/remote.git", "main")
    assert list(tmp_path.glob("remote.git/lfs/objects/*/*/*"))


def test_the_plain_git_tests_on_a_current_git(tmp_path):
    (tmp_path / "git").symlink_to(TOOLS / "current/bin/git")
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    names = ("plain_git", "shields", "strays", "hook_setups", "filter_process", "loop")
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    command = [sys.executable, "-m", "pytest", "-q", "-rs", "--tb=short", f"--basetemp={tmp_path}/runs", *files]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "needs git" not in done.stdout
