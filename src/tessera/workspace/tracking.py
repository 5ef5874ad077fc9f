"""Joins the pure reconciler to git, the disk and the store."""

import contextlib
import math
import os
import time
from collections.abc import Iterator

from tessera.content import GITLINK, Blobs, Entry
from tessera.git import index
from tessera.merge import MergeResult
from tessera.reconcile import USER, Clash, File, Holder, Ledger
from tessera.reconcile.contents import Contents
from tessera.workspace import disk, holds
from tessera.workspace.merging import Favor, merge_entries, merge_text
from tessera.workspace.records import Activity, Conflict, Side
from tessera.workspace.workspace import Workspace


class _World:
    def __init__(self, ws: Workspace, path: str) -> None:
        self._ws = ws
        self._path = path

    @property
    def blobs(self) -> Blobs:
        return self._ws.blobs

    @property
    def editor(self) -> str:
        return self._ws.editor

    def now(self) -> float:
        return time.time()

    def tip(self, branch: str) -> Entry | None:
        return self._ws.committed(branch, self._path)

    def fork(self, branch: str) -> Entry | None:
        return self._ws.repo.entry(self._ws.fork_point(branch), self._path)

    def staged(self) -> Entry | None:
        found = index.staged(self._ws.repo, [self._path]).get(self._path)
        return found.entry if found else None

    def holders(self) -> list[Holder]:
        return holds.holders(self._ws, self._path)

    def merge(self, base: bytes, left: bytes, right: bytes, favor: Favor = None) -> MergeResult:
        return merge_text(self._ws, self._path, base, left, right, favor)


@contextlib.contextmanager
def tracked(ws: Workspace, path: str, *, look: bool = True) -> Iterator[File]:
    """The path's ledger, up to date with the tips and (with `look`) the disk. It is stored afterwards."""
    ledger = ws.ledgers.get(path) or Ledger.start(ws.committed(ws.editor, path))
    ws.ledgers.put(path, ledger)
    file = File(path, ledger, _World(ws, path))
    if look and not ws.leaves_alone(path):
        observe(ws, path, file)
    yield file
    ws.ledgers.put(path, ledger)
    for clash in file.clashes:
        open_conflict(ws, path, clash)
    _summarise(ws, path, file)


def peek(ws: Workspace, path: str) -> File:
    """For questions about a path that has a ledger, which catching up has already brought up to date."""
    ledger = ws.ledgers.get(path)
    assert ledger
    return File(path, ledger, _World(ws, path))


def combine(ws: Workspace, path: str, base: Entry | None, one: Entry | None, favoured: Entry | None) -> Entry | None:
    """Two changes that stand together in the checkout; unlike in a merge, they may be on neighbouring lines."""
    return Contents(path, _World(ws, path)).combine(base, one, favoured).entry


def observe(ws: Workspace, path: str, file: File, *, wait: bool = True) -> Entry | None:
    """Tell the ledger what the watcher saw and what is on disk now, which is returned."""
    if aside := ws.set_aside.get(path):
        ws.writes.take_samples(path)
        return aside.shown
    if is_private(ws, path):
        ws.writes.take_samples(path)
        return None
    for entry in sampled(ws, path):
        file.observe(entry)
    changed_at = ws.writes.was_read(path)
    found = as_checked_out(ws, path, disk.read(ws, ws.root, path, wait=wait))
    ws.writes.note_landing(path, found, changed_at)
    file.observe(found)
    return found


def sampled(ws: Workspace, path: str, before: float = math.inf) -> list[Entry]:
    entries = []
    for sample in ws.writes.take_samples(path, before):
        entries.append(disk.entry_of(ws, path, sample.content, sample.mode))
        ws.writes.note_landing(path, entries[-1], sample.changed_at)
    return entries


def is_private(ws: Workspace, path: str) -> bool:
    """An ignored file of the user's, such as `.env`. It is neither read nor replaced, though some branch tracks it."""
    ledger = ws.ledgers.get(path)
    is_ours = ws.committed(ws.editor, path) or (ledger and ledger.version(ledger.disk).entry)
    return not is_ours and os.path.lexists(f"{ws.root}/{path}") and _rules_ignore(ws, path, ws.editor)


def as_checked_out(ws: Workspace, path: str, found: Entry | None) -> Entry | None:
    """`found`, unless the file is absent only because git does not put it on disk."""
    if found is None and (committed := ws.committed(ws.editor, path)):
        if committed.mode == GITLINK:
            return committed
        if ws.repo.enabled("core.sparsecheckout"):
            staged = index.staged(ws.repo, [path]).get(path)
            if staged and staged.outside_sparse_checkout:
                return committed
    return found


def is_ignored(ws: Workspace, path: str, branch: str) -> bool:
    if path in ws.activity or ws.committed(branch, path) or ws.committed(ws.editor, path):
        return is_private(ws, path)
    return _rules_ignore(ws, path, branch)


def _rules_ignore(ws: Workspace, path: str, branch: str) -> bool:
    rule = ws.repo.rules.ignoring(path)
    if rule and rule.source in ws.activity:  # the rule may be another branch's, woven in
        own = peek(ws, rule.source).view(branch)
        return own is not None and rule.pattern in map(bytes.strip, ws.blobs.get(own.oid).splitlines())
    return rule is not None


def forget_newly_ignored(ws: Workspace) -> None:
    """The ignore rules have changed. What they now cover is no longer an unstaged change."""
    for path, activity in ws.activity.items():
        is_users = all(author == USER for author, _ in activity.authors)
        is_on_a_branch = any(ws.committed(branch, path) for branch, _ in ws.branches.items())
        if is_users and not is_on_a_branch and _rules_ignore(ws, path, ws.editor):
            ws.activity.delete(path)
            ws.ledgers.delete(path)


def open_conflict(ws: Workspace, path: str, clash: Clash) -> Conflict:
    def side(names: list[str], entry: Entry | None) -> Side:
        intents = [session.intent for name in names if (session := ws.sessions.get(name)) and session.intent]
        return Side(", ".join(names), "; ".join(intents), entry)

    ours = side(sorted(clash.peers) or [clash.branch], clash.ours)
    theirs = side([clash.session], clash.theirs)
    conflict = Conflict(path, clash.branch, clash.base, ours, theirs, time.time(), clash.session)
    if earlier := ws.conflicts.get(conflict.key):  # still open, elsewhere in the file: one conflict holds both
        theirs.entry = merge_entries(ws, path, clash.base, earlier.theirs.entry, clash.theirs, "right").entry
        conflict.base = earlier.base
    conflict.where = merge_entries(ws, path, conflict.base, clash.ours, theirs.entry).where
    ws.conflicts.put(conflict.key, conflict)
    return conflict


def _summarise(ws: Workspace, path: str, file: File) -> None:
    before = ws.activity.get(path) or Activity([], {})
    authors = sorted(file.authors())
    now = Activity(authors, {branch: file.view(branch) for _, branch in authors}, bool(file.unreported()))
    for branch in before.views.keys() | now.views.keys():
        ws.keep_up_with(branch)
        if before.views.get(branch, ()) != now.views.get(branch, ()):
            ws.changed_branches.add(branch)
    if file.idle():
        ws.activity.delete(path)
    else:
        ws.activity.put(path, now)
