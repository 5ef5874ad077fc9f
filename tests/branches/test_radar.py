import subprocess
import sys

import pexpect
import pytest

from tessera.cli.radar_screen import lay_out
from tests.branches.histories import commit_on
from tests.support import TES, wait_until

CART = """class Cart:
    def total(self):
        a = 1
        b = 2
        c = 3

    def tax(self):
        return 0
"""
SERVER = (
    "import socket, sys; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); input()"
)


@pytest.fixture
def project(make_project):
    return make_project({"cart.py": CART})


def edit(project, name, branch, old, new):
    agent = project.agent(name, branch)
    agent.claim("cart.py", intent=f"Work of {name}")
    agent.edit("cart.py", old, new)
    return agent


def test_sessions_in_one_function_or_class(project):
    edit(project, "ann", "a", "a = 1", "a = 10")
    edit(project, "bob", "b", "c = 3", "c = 30")
    assert project.json("radar")["overlaps"] == [
        {"path": "cart.py", "definition": "Cart.total", "sessions": ["ann", "bob"]}
    ]
    edit(project, "cy", "a", "return 0", "return 1")
    radar = project.json("radar")
    assert [(each["definition"], each["sessions"]) for each in radar["overlaps"]] == [
        ("Cart", ["ann", "bob", "cy"]),
        ("Cart.total", ["ann", "bob"]),
    ]
    assert radar["conflicts"] == []
    assert [(each["id"], each["branch"], each["intent"]) for each in radar["sessions"]][1] == ("cy", "a", "Work of cy")


def test_conflicts_come_and_go_with_the_live_views(project):
    commit_on(project, "a", {"cart.py": CART.replace("b = 2", "b = 20")})
    project.tes("claim", "--branch", "a", session="ann")
    assert project.json("radar")["conflicts"] == []
    bob = edit(project, "bob", "b", "b = 2", "b = 21")
    assert project.json("radar")["conflicts"] == [
        {"branches": ["a", "b"], "files": [{"path": "cart.py", "where": "Cart.total"}]}
    ]
    assert "a and b: cart.py (Cart.total)" in project.tes("radar").stdout
    bob.tes("restore", "cart.py")
    assert project.json("radar")["conflicts"] == []
    bob.tes("release")
    project.commit_files({"cart.py": CART.replace("b = 2", "b = 22")})
    assert [each["branches"] for each in project.json("radar")["conflicts"]] == [["main", "a"]]


def test_the_address_that_a_server_really_has(project):
    for name in ("ann", "bob"):
        project.tes("claim", "--branch", name, session=name)

    def listening():
        return {each["id"]: each["listening"] for each in project.json("radar")["sessions"]}

    assert listening() == {"ann": [], "bob": []}
    argv = [TES, "--session", "ann", "exec", "--", sys.executable, "-c", SERVER]
    with subprocess.Popen(argv, cwd=project.root, env=project.env, stdin=-1, stdout=-1) as server:
        port = int(server.stdout.readline())
        wait_until(lambda: listening() == {"ann": [f"127.0.0.1:{port}"], "bob": []})
        server.communicate(b"\n")
    wait_until(lambda: listening() == {"ann": [], "bob": []})


def test_watch_follows_changes_and_gives_the_terminal_back(project):
    screen = pexpect.spawn(TES, ["radar", "--watch"], cwd=project.root, env=project.env, timeout=60)
    try:
        screen.expect("0 sessions")
        edit(project, "ann", "a", "a = 1", "a = 10")
        screen.expect("cart.py +Work of ann")
        screen.send("q")
        screen.expect_exact("\x1b[?1049l")
        assert screen.wait() == 0
    finally:
        screen.close(force=True)


@pytest.mark.parametrize(("columns", "height"), [(80, 24), (40, 10), (200, 60), (5, 2)])
def test_thirty_sessions_fit_any_screen(columns, height):
    sessions = [
        {
            "id": f"an-agent-with-a-long-name-{number:02}",
            "branch": f"feature/a-rather-long-name-{number // 3}",
            "port": 4000 + number,
            "listening": [],
            "intent": "\x1b[2J" + "tidy " * 40,
            "files": [{"path": "src/deep/down/a_long_file_name.py"}] * 3,
        }
        for number in range(30)
    ]
    clash = {"branches": ["a", "b"], "files": [{"path": "x.py", "where": "f"}] * 30}
    radar = {"sessions": sessions, "conflicts": [clash] * 20, "overlaps": [], "gone": []}
    seen = ""
    for scrolled in range(40):
        lines = ["".join(cell.text for cell in row) for row in lay_out(radar, columns, height, scrolled).rows]
        assert len(lines) <= height and max(map(len, lines)) <= columns
        seen += "".join(lines)
    assert "\x1b" not in seen
    assert columns < 80 or all(f"-{number:02} " in seen for number in range(30))


def test_trial_merges_are_not_saved(project):
    edit(project, "ann", "a", "a = 1", "a = 10")
    edit(project, "bob", "b", "c = 3", "c = 30")
    edit(project, "cy", "c", "return 0", "return 1")
    assert project.json("radar")["conflicts"] == []
    trial = CART.replace("a = 1", "a = 10").replace("return 0", "return 1")
    saved = [file.read_text() for file in (project.root / ".git/tes/blobs").rglob("*") if file.is_file()]
    assert CART.replace("a = 1", "a = 10") in saved
    assert trial not in saved
