"""Collisions that have not happened yet: sessions in the same code, and branches that would conflict."""

import functools
import itertools
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

from tessera.branches.definitions import changed_definitions
from tessera.branches.lockfiles import is_checked
from tessera.branches.snapshots import Snapshot
from tessera.branches.trees import merge_trees
from tessera.content import Entry
from tessera.reconcile import USER
from tessera.workspace.caller import Caller
from tessera.workspace.merging import Merged, merge_entries
from tessera.workspace.tracking import peek
from tessera.workspace.views import View, view
from tessera.workspace.workspace import Workspace

T = TypeVar("T")


@dataclass
class Overlap:
    path: str
    definition: str
    sessions: list[str]


@dataclass
class Spot:
    path: str
    where: str


@dataclass
class Clash:
    branches: list[str]
    files: list[Spot]


class _Recent:
    """Answers from the last time, and only those, so that memory follows what is live."""

    def __init__(self, ws: Workspace, name: str) -> None:
        self._last: dict[Hashable, Any] = ws.memo.get(name, {})
        self._now: dict[Hashable, Any] = {}
        ws.memo[name] = self._now

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._now:
            self._now[key] = self._last[key] if key in self._last else compute()
        answer: T = self._now[key]
        return answer


def overlaps(ws: Workspace, live: Collection[str]) -> list[Overlap]:
    """Uncommitted edits by several sessions in one function, or else in one class."""
    recent, found = _Recent(ws, "overlaps"), []
    for path, activity in sorted(ws.activity.items()):
        authors = tuple((name, branch) for name, branch in activity.authors if name in live or name == USER)
        if len(authors) > 1:
            key = (path, authors, *activity.views.items(), *map(ws.tip, activity.views))
            found += recent.get(key, functools.partial(_overlaps_in, ws, path, authors))
    return found


def clashes(ws: Workspace, caller: Caller, branches: Collection[str]) -> list[Clash]:
    """From trial merges of the views of these branches and trunk, pair by pair."""
    trunk = ws.trunk
    names = sorted({*branches, trunk}, key=lambda name: (name != trunk, name))
    if len(names) < 2:
        return []
    views = [view(ws, name) for name in names]
    states = {each.branch: (each.tip, frozenset(each.edits.items())) for each in views}
    recent, found = _Recent(ws, "clashes"), []

    def trial(ours: View, theirs: View) -> list[Spot]:
        if len(views) > 12:
            caller.progress(f"Trying merges with {ours.branch!r}...")
        return _trial(ws, ours, theirs)

    for ours, theirs in itertools.combinations(views, 2):
        key = (states[ours.branch], states[theirs.branch], *ws.settings.merge.lines_only)
        if spots := recent.get(key, functools.partial(trial, ours, theirs)):
            found.append(Clash([ours.branch, theirs.branch], spots))
    return found


def _overlaps_in(ws: Workspace, path: str, authors: tuple[tuple[str, str], ...]) -> list[Overlap]:
    file = peek(ws, path)
    inside: dict[str, set[str]] = {}
    for name, branch in authors:
        for changed in changed_definitions(ws.blobs, path, ws.committed(branch, path), file.own([name], branch).entry):
            for outer in itertools.accumulate(changed.split("."), lambda outer, inner: f"{outer}.{inner}"):
                inside.setdefault(outer, set()).add(name)
    told = {(name.rpartition(".")[0], frozenset(sessions)) for name, sessions in inside.items()}
    return [
        Overlap(path, name, sorted(sessions))
        for name, sessions in sorted(inside.items())
        if len(sessions) > 1 and (name, frozenset(sessions)) not in told
    ]


def _trial(ws: Workspace, ours: View, theirs: View) -> list[Spot]:
    def merge_path(path: str, base: Entry | None, left: Entry | None, right: Entry | None) -> Merged:
        if left == base:
            return Merged(right, True)
        rules = (ws.repo.rules.attributes(path).get("merge"), *ws.settings.merge.lines_only)
        return _merged(ws, path, base, left, right, rules)

    fork, trunk = ws.repo.merge_base(ours.tip, theirs.tip), ws.tip(ws.trunk)
    # A merge takes as long as their side has changes, and the branch that left trunk later has trunk's too.
    if ours.tip != trunk and fork == ws.repo.merge_base(trunk, ours.tip) != ws.repo.merge_base(trunk, theirs.tip):
        ours, theirs = theirs, ours
    base = Snapshot(ws, fork)
    merged = merge_trees(
        ws, base, Snapshot(ws, ours.tip, ours.edits), Snapshot(ws, theirs.tip, theirs.edits), merge_path
    )
    return [Spot(collision.path, collision.where) for collision in merged.collisions]


@functools.lru_cache(8192)
def _merged(
    ws: Workspace, path: str, base: Entry | None, left: Entry | None, right: Entry | None, _rules: Hashable
) -> Merged:
    return merge_entries(ws, path, base, left, right, save=is_checked(path))
