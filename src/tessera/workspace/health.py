"""What `tes doctor` looks at in the workspace. Each problem comes with the way to mend it."""

import re
import shutil

from tessera.content import GITLINK
from tessera.git import tripwire
from tessera.watch import AVAILABLE
from tessera.workspace import checkout, history
from tessera.workspace.workspace import Workspace

OLDEST_GIT = (2, 39)
_LEAST_FREE_BYTES = 50 << 20
Problems = list[tuple[str, str]]


def repair_database(ws: Workspace) -> str:
    """Says what was done, if anything."""
    if ws.store.is_sound():
        return ""
    ws.store.rebuild()
    ws.store.begin()
    return "the database was damaged, and has been rebuilt from its mirror"


def git_version(ws: Workspace) -> str:
    return ws.repo.text("version").split()[2]


def git_problems(ws: Workspace) -> Problems:
    found = []
    if tuple(map(int, re.findall(r"\d+", git_version(ws))[:2])) < OLDEST_GIT:
        found.append((f"git {git_version(ws)} is too old", "Install git 2.39 or newer."))
    if ws.busy:
        found.append(
            (f"a {ws.busy} is half done, so tes leaves the checkout alone", f"Run `git {ws.busy} --continue`.")
        )
    if file := tripwire.outranked_by(ws.repo):
        problem = f"core.hooksPath in {file} outranks ours, so `git add` may take a woven file that was just moved"
        found.append((problem, "Unset it there, and set it with `git config core.hooksPath DIR`."))
    return found


def state_problems(ws: Workspace) -> Problems:
    found = []
    lost = [
        path
        for path, activity in ws.activity.items()
        for entry in activity.views.values()
        if entry and entry.mode != GITLINK and not ws.blobs.is_intact(entry.oid)
    ]
    if lost:
        paths = history.name_paths(sorted(set(lost)))
        found.append(
            (f"the saved content of {paths} is damaged", "`tes oplog PATH` lists other versions to `tes write`.")
        )
    elif missing := checkout.missing_edits(ws):
        found.append((f"recorded edits of {history.name_paths(list(missing))} are not on disk", "Run `tes recover`."))
    if shutil.disk_usage(ws.state_dir).free < _LEAST_FREE_BYTES:
        found.append(("the disk is nearly full", "Free some space; `tes gc` removes idle sandboxes."))
    return found


def watcher_problems(ws: Workspace) -> Problems:
    if ws.writes.tree is None:
        return [
            (
                "the resident process cannot be reached, so a write that is overwritten before its report is not saved",
                "Inside an agent's sandbox that is expected. Otherwise unset TES_NO_DAEMON and check /tmp/tes-UID.",
            )
        ]
    if AVAILABLE and ws.writes.tree.problem:
        return [(f"falling back on polling: {ws.writes.tree.problem}", "Then run `tes daemon stop`.")]
    return []
