"""One filter process serves a whole git command."""

# ruff: noqa: F811
from tests.workspace.test_shields import LINES, WOVEN, ann, project  # noqa: F401


def test_one_process_filters_files_of_any_size_both_ways(project, ann):
    files = {"empty": "", "a=b c.txt": "".join(f"{number}\n" for number in range(30_000))}
    project.commit_files(files)
    ann.tes("merge", "main")
    ann.claim(*files)
    for path, text in files.items():
        ann.write(path, f"{text}FEAT\n")
    done = project.run("git", "diff", env={"GIT_TRACE": "1"})
    assert (done.stdout, done.stderr.count("run_command: 'eval")) == ("", 1)
    assert "hook clean" not in done.stderr
    assert {path: project.run("git", "cat-file", "--filters", f"main:{path}").stdout for path in files} == files


def test_git_stops_if_the_filter_fails(project, ann):
    project.tes("daemon", "stop")
    (project.root / ".git/tes/locks").rename(project.root / ".git/locks")
    project.write(".git/tes/locks", "")
    assert "clean filter 'tessera' failed" in project.run("git", "add", "-A", code=128).stderr
    assert project.committed("", "src/a.txt") == LINES


def test_git_works_on_once_the_package_is_gone(project, ann):
    project.tes("daemon", "stop")
    for file in (".git/config", ".git/hooks/post-index-change"):
        project.write(file, project.read(file).replace("/tessera/git/", "/gone/git/"))
    assert project.run("git", "add", "-A").stderr == ""
    assert project.committed("", "src/a.txt") == WOVEN
