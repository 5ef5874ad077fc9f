"""The checkout's changes that are no session's: the user's, and writes that nobody has reported."""

import contextlib
import os
import time

from tessera.content import GITLINK, Entry
from tessera.git.objects import Change
from tessera.reconcile import USER, File
from tessera.workspace import checkout, disk, holds, strays, weave_filter
from tessera.workspace.paths import is_selected
from tessera.workspace.tracking import as_checked_out, is_ignored, observe, peek, tracked
from tessera.workspace.workspace import Workspace

# Beyond these, files that nobody holds get no ledger until a command needs one.
_MOST_REMEMBERED = 500
_LARGEST_REMEMBERED = 1 << 20
_MOST_CANDIDATES = 2000
_CHURN_BYTES = 64 << 10
_CHURN_SECONDS = 60


def candidates(ws: Workspace) -> set[str]:
    """Every path that may differ from the editor branch's tip."""
    if ws.writes.dirty is None:
        ws.writes.dirty = set(ws.repo.changed_in_worktree())
    return ws.writes.dirty


def changes(ws: Workspace, *, save: bool = True, selection: list[str] | None = None) -> dict[str, Change]:
    """Each path with the checkout's text without and with its unstaged change. Only `save` makes blobs readable."""
    if ws.busy:
        return {}
    if selection and all(os.path.isfile(f"{ws.root}/{path}") for path in selection):
        paths = set(selection)
    else:
        paths = candidates(ws).union(path for path, _ in ws.activity.items())
    found = ((path, _change(ws, path, save)) for path in sorted(paths) if is_selected(path, selection or []))
    return {path: change for path, change in found if change and change[0] != change[1]}


def _change(ws: Workspace, path: str, save: bool) -> Change | None:
    if path not in ws.activity:
        change = _plain_change(ws, path, save)
        if change is None and ws.writes.dirty:
            ws.writes.dirty.discard(path)
        if change is None or not holds.holders(ws, path):
            return change
        take_in(ws, path)
    elif save and _is_churning(ws, path):
        take_in(ws, path)
    return peek(ws, path).unstaged() if path in ws.activity else None


def remember(ws: Workspace) -> None:
    """A session may be about to write. Save the user's changes so far, so that it is not credited with them.

    This costs nothing while the watcher has kept them saved.
    """
    if ws.busy or ws.memo.get("remembered"):
        return
    ws.memo["remembered"] = ws.writes.watching
    if len(dirty := candidates(ws)) <= _MOST_CANDIDATES:
        for path in sorted(dirty)[:_MOST_REMEMBERED]:
            if path not in ws.activity:
                _remember(ws, path)


def notice(ws: Workspace, written: set[str] | None) -> None:
    """Take in the writes that the watcher names, or with None look at every file that matters."""
    live = holds.live_sessions(ws)
    keeps_up = bool(live) and written is not None and len(written) <= _MOST_REMEMBERED
    if not keeps_up:
        ws.memo["remembered"] = False
    if written is None:
        ws.writes.dirty = None
        written = {path for path, _ in ws.activity.items()} | set(weave_filter.once_woven(ws))
        for session in live:
            written.update(session.held)
            written.update(holds.claimed_files(session))
    elif ws.writes.dirty is not None:
        is_flood = len(written) > _MOST_CANDIDATES
        ws.writes.dirty = None if is_flood else ws.writes.dirty | written
    for path in written.union(ws.writes.sampled_paths()):
        if _is_churning(ws, path):
            ws.writes.look_again(path)
        elif path in ws.activity or holds.holders(ws, path):
            take_in(ws, path)
        elif keeps_up or weave_filter.lingers(ws, path):
            _remember(ws, path)
        else:
            ws.writes.take_samples(path)
    if live and ws.writes.watching:
        remember(ws)


def _is_churning(ws: Workspace, path: str) -> bool:
    """A large untracked file of the user's that was saved a moment ago, such as a log: each version would be kept."""
    ledger, activity = ws.ledgers.get(path), ws.activity.get(path)
    if not (ledger and activity) or any(author != USER for author, _ in activity.authors):
        return False
    last = ledger.versions[-1]
    is_large_and_fresh = (
        last.entry and ws.blobs.size(last.entry.oid) > _CHURN_BYTES and time.time() - last.at < _CHURN_SECONDS
    )
    return bool(
        is_large_and_fresh
        and os.path.lexists(f"{ws.root}/{path}")
        and not ws.committed(ws.editor, path)
        and not holds.holders(ws, path)
    )


def take_in(ws: Workspace, path: str) -> None:
    if is_ignored(ws, path, ws.editor) or (path not in ws.ledgers and _is_nothing(ws, path)):
        ws.writes.take_samples(path)
        return
    with tracked(ws, path, look=False) as file, contextlib.suppress(PermissionError):
        try:
            found = observe(ws, path, file, wait=False)
            _follow_own_attributes(ws, path, found, file)
            strays.cover(ws, path, found, file)
        except disk.StillBeingWritten:
            ws.writes.look_again(path)


def _follow_own_attributes(ws: Workspace, path: str, found: Entry | None, file: File) -> None:
    """After a session's `git lfs track`, the file that it wrote before reads as a pointer. That is still its edit."""
    if not (found and len(writes := file.unreported()) == 1 and len(authors := file.authors()) == 1):
        return
    (author,) = authors
    if author[0] == USER or not (ws.repo.rules.filtered(path) or ws.repo.rules.line_ending_rule(path)):
        return
    own = file.view(author[1]) if disk.has_set_attributes(ws, author) else None
    if own and own.mode != GITLINK and own != found == disk.cleaned_again(ws, path, own):
        file.report(*author, pick=writes[0].number, exact=True)


def unstage_woven(ws: Workspace) -> list[str]:
    """After `git add`: take other branches' text out of the index again. Returns the paths where there was some."""
    staged = strays.staged_by_git(ws)
    unseen = [path for path, entry in staged.items() if entry and path not in ws.activity]
    woven, renamed = strays.versions_woven(ws), strays.renamed_from_woven(ws) if unseen else ()
    for path in unseen:
        if staged[path] in woven or path in renamed:
            take_in(ws, path)
        elif len(unseen) <= _MOST_REMEMBERED:
            _remember(ws, path)
    checkout.show(ws)
    return strays.unstage(ws, {path: entry for path, entry in staged.items() if not strays.was_filtered(ws, path)})


def _is_nothing(ws: Workspace, path: str) -> bool:
    """An editor's temporary file that has gone again, or a directory."""
    full = f"{ws.root}/{path}"
    return not (os.path.isfile(full) or os.path.islink(full) or ws.committed(ws.editor, path))


def _remember(ws: Workspace, path: str) -> None:
    ws.writes.take_samples(path)
    with contextlib.suppress(OSError):
        if os.lstat(f"{ws.root}/{path}").st_size <= _LARGEST_REMEMBERED and _plain_change(ws, path, save=False):
            take_in(ws, path)


def _plain_change(ws: Workspace, path: str, save: bool) -> Change | None:
    if is_ignored(ws, path, ws.editor):
        return None
    committed = ws.committed(ws.editor, path)
    try:
        # Hardly any patience: a log or a database stays open for writing.
        found = as_checked_out(ws, path, disk.read(ws, ws.root, path, save=save, patience=0.002))
    except PermissionError:
        return None
    return None if found == committed else (committed, found)
