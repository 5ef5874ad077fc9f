"""Check the state, hooks, watcher and sandboxes, and say how to mend what is wrong.

A damaged database is rebuilt from its mirror on the spot.

Example:
  tes doctor
"""

import argparse
from dataclasses import dataclass

from tessera.cli.context import Context
from tessera.cli.output import Output
from tessera.cli.text import lines, plural
from tessera.harness import install
from tessera.sandbox import description
from tessera.workspace import health


@dataclass
class Check:
    name: str
    ok: bool
    detail: str
    mend: str = ""


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(ctx: Context, args: argparse.Namespace) -> Output:
    ws, caller = ctx.ws, ctx.caller
    repaired = health.repair_database(ws)
    harnesses = install.installed_harnesses(ws.root, ws.state_dir)
    sandbox_problem = description.check(ws, caller)
    areas = {
        "git": (health.git_problems(ws), f"version {health.git_version(ws)}"),
        "state": (
            health.state_problems(ws),
            repaired or plural(len(ws.activity.items()), "file") + " with pending work",
        ),
        "watcher": (health.watcher_problems(ws), "inotify" if ws.writes.watching else "polling held files"),
        "hooks": (install.problems(ws.root, ws.state_dir, caller.env), ", ".join(harnesses) or "no harness is set up"),
        "sandboxes": (
            [(sandbox_problem, "")] if sandbox_problem else [],
            "" if sandbox_problem else description.describe(ws, caller).removeprefix("Sandboxes: "),
        ),
    }
    checks = []
    for name, (problems, fine) in areas.items():
        checks += [Check(name, False, *problem) for problem in problems] or [Check(name, True, fine)]
    said = [
        f"{'ok  ' if each.ok else 'MEND'} {each.name}: {each.detail}{f'. {each.mend}' if each.mend else ''}"
        for each in checks
    ]
    is_healthy = all(check.ok for check in checks)
    return Output({"ok": is_healthy, "checks": checks}, lines(said), code=int(not is_healthy))
