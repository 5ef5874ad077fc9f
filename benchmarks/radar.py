"""`tes radar` just after an edit of a file that 4 branches share, with 32 sessions in a repository of 10,000 files.

Each edit adds a comment in one definition. A Python file is measured again after each branch has appended a function,
so that their lines conflict. The default files are modules of Python's standard library.
"""

import argparse
import importlib
import random
from itertools import pairwise
from pathlib import Path

from benchmarks.support import BARE, medians, repository, scratch, settle, timed
from benchmarks.tables import print_table
from tessera.merge import outline
from tests.support import TES

MODULES = ("fractions", "configparser", "argparse", "_pydecimal")
SESSIONS, BRANCHES, SHARING = 32, 8, 4


def spots(path, text):
    """Lines that occur once, each the last but one of an innermost definition, in a random order."""
    lines, found = text.splitlines(keepends=True), outline(path, text.encode())
    innermost = [one for one, after in pairwise(found) if one.start + 2 < one.end < after.start]
    unique = [line for one in innermost if text.count(line := "\n" + lines[one.end - 2]) == 1]
    return random.Random(0).sample(unique, len(unique))


def edit(agent, path, line):
    comment = "#" if path.endswith((".py", ".rb", ".sh", ".ex")) else "//"
    agent.edit(path, line, f"{line[: -len(line.lstrip())]}{comment} by {agent.name}{line}")


def measure(agent, path, lines):
    agent.tes("radar")
    times = []
    for line in lines:
        edit(agent, path, line)
        times.append([timed(agent.project, argv) for argv in (BARE, [TES, "radar"], [TES, "radar"])])
    bare, *radars = medians(times)
    return [f"{each / bare:.2f}" for each in radars]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    files = args.files or [Path(importlib.import_module(name).__file__) for name in MODULES]
    texts, rows = {f"app/{file.name}": file.read_text() for file in files}, []
    with scratch() as (top, env), repository(top / "r", env, 10_000, texts) as project:
        project.tes("init")
        settle(project)
        agents = [project.agent(f"a{n}", f"feat/{n % BRANCHES}" if n % BRANCHES else None) for n in range(SESSIONS)]
        for agent in agents:
            agent.claim(f"app/{agent.name}.py")
            agent.tes("write", f"app/{agent.name}.py", input="value = 1\n")
        for path, text in texts.items():
            lines = spots(path, text)
            for agent in agents[:SHARING]:
                agent.claim(path)
                edit(agent, path, lines.pop())
            rows.append([path[4:], f"{text.count(chr(10)):,}", *measure(agents[0], path, lines[: args.rounds]), ""])
            if path.endswith(".py"):
                for agent in agents[:SHARING]:
                    agent.tes("write", path, input=f"{agent.show(path)}\n\ndef by_{agent.name}():\n    pass\n")
                rows[-1][-1] = measure(agents[0], path, lines[args.rounds :][: args.rounds])[0]
    print_table(["Times a bare Python", "Lines", "After an edit", "Again", "After an edit, lines conflicting"], rows)


if __name__ == "__main__":
    main()
