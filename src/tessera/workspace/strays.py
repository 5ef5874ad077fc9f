"""Woven text that has got past its shield: moved, copied, saved from an old buffer, or staged before we knew."""

import contextlib
import os
import time

from tessera.content import GITLINK, Entry
from tessera.git import index
from tessera.git.index import Staged
from tessera.git.repository import stamp
from tessera.reconcile import File
from tessera.workspace import holds, origins, weave_filter
from tessera.workspace.tracking import peek
from tessera.workspace.weave_filter import FILTERED, FROZEN, IGNORED, Shield
from tessera.workspace.workspace import Workspace

_UNLIKELY_TWICE = 200  # bytes
_MOMENT = 10.0


def cover(ws: Workspace, path: str, found: Entry | None, file: File) -> None:
    """An unreported write can bring woven text back after its branch has left, or take it to a new name."""
    is_back = path not in ws.activity and not file.idle()  # an editor had moved it aside to save it
    if found is None or not (file.unreported() or is_back):
        return
    shield, ledger = weave_filter.standing(ws, path), ws.ledgers.get(path)
    if shield and not shield.source:
        if shield.wanted == FROZEN:  # git must see this change, if it can
            weave_filter.cover(ws, path, found, file)
    elif shield and shield.wanted == FROZEN:
        if shield.arrived and found != shield.arrived[0]:
            weave_filter.uncover(ws, path)
    elif shield and shield.wanted == IGNORED:
        if not origins.is_gone(ws, shield.source) and not origins.has_been(ws, shield.source, found):
            weave_filter.uncover(ws, path)  # a copy that someone has made their own
    elif ledger and len(ledger.tracks) > 1:
        if not shield and not holds.holders(ws, path) and file.view(ws.editor) != found:
            weave_filter.cover(ws, path, found, file)
    elif not shield:
        _cover_moved(ws, path, found)


def _cover_moved(ws: Workspace, path: str, found: Entry) -> None:
    sources = sorted(set(weave_filter.once_woven(ws)) - ws.brought_by_git())
    is_new = not ws.committed(ws.editor, path)
    if not is_new:  # two files that are merely alike are not compared
        sources = [source for source in sources if origins.has_been(ws, source, found)]
    origin = origins.find(ws, found, ws.editor, sources, lambda _: True) or _copied(ws, found, sources)
    origin = origin or next((origins.Origin(each, None) for each in sources if _was_just_moved(ws, each, found)), None)
    # Content that some branch has at this very path came through a merge or a checkout.
    if origin and origin.own != found and not any(ws.committed(name, path) == found for name, _ in ws.branches.items()):
        kind = FILTERED if weave_filter.can_filter(ws, path, found, origin.own) else FROZEN if origin.own else IGNORED
        if origin.own or is_new:
            arrived = origin.own and (found, origin.own)
            shield = Shield(ws.repo.rules.user_filter(path), kind, source=origin.path, arrived=arrived)
            weave_filter.put_up(ws, path, shield)


def _copied(ws: Workspace, found: Entry, sources: list[str]) -> origins.Origin | None:
    """An exact copy of what is not woven line by line: a binary file, a link, or another branch's new file."""
    for path in sources:
        if found.mode != GITLINK and (shield := weave_filter.standing(ws, path)) and origins.has_been(ws, path, found):
            if shield.wanted != IGNORED:
                return origins.Origin(path, peek(ws, path).unwoven(found))
            if ws.blobs.size(found.oid) >= _UNLIKELY_TWICE:  # people write the same short file independently
                return origins.Origin(path, None)
    return None


def _was_just_moved(ws: Workspace, source: str, found: Entry) -> bool:
    """Whether `found` is another branch's new file, moved and then changed before we could look."""
    shield, ledger = weave_filter.standing(ws, source), ws.ledgers.get(source)
    if not (shield and shield.wanted == IGNORED and ledger and origins.is_gone(ws, source)):
        return False
    seen = ledger.version(ledger.disk)
    last = seen.entry or (
        ledger.version(seen.parent).entry if seen.parent and time.time() - seen.at < _MOMENT else None
    )
    return last is not None and origins.grew_from(ws.blobs, found, last)


def renamed_from_woven(ws: Workspace) -> set[str]:
    """Where git thinks that woven files have gone, among however many staged ones."""
    gone = {path for path in weave_filter.once_woven(ws) if origins.is_gone(ws, path)}
    return {new for old, new in index.renames(ws.repo, ws.tip(ws.editor)) if old in gone} if gone else set()


def versions_woven(ws: Workspace) -> set[Entry | None]:
    ledgers = filter(None, map(ws.ledgers.get, weave_filter.once_woven(ws)))
    return {version.entry for ledger in ledgers for version in ledger.versions}


def staged_by_git(ws: Workspace) -> dict[str, Entry | None]:
    """What the index would commit, but for what a merge has staged."""
    brought = ws.brought_by_git()
    return {path: entry for path, entry in ws.staged().items() if path not in brought}


def unstage_reported(ws: Workspace, written: dict[str, Entry | None]) -> None:
    """An agent on another branch may have run `git add` or `git mv` before it reported these writes."""
    index_changed_at = (stamp(f"{ws.repo.git_dir}/index") or (0, 0))[1]
    if any(ws.writes.landed_at(path, entry) <= index_changed_at for path, entry in written.items()):
        own = {path: entry for path, entry in staged_by_git(ws).items() if written.get(path, ()) == entry}
        with contextlib.suppress(index.IndexLocked):
            unstage(ws, own, wait=False)


def unstage(ws: Workspace, staged: dict[str, Entry | None], *, wait: bool = True) -> list[str]:
    """Do to the index what the shields would have done, had they been up. Returns the paths that it changed."""
    mended = {}
    for path, entry in staged.items():
        is_raw = origins.has_been(ws, path, entry) if entry else origins.is_gone(ws, path)
        if is_raw and weave_filter.standing(ws, path) and path in ws.ledgers:
            own = weave_filter.without_weave(ws, path, entry, peek(ws, path))
            if own != entry:
                mended[path] = own

    def choose(path: str, now: Staged | None) -> Staged | None:
        if (now.entry if now else None) != staged[path]:
            return now
        own = mended[path]
        return own and (now._replace(entry=own) if now else Staged(own, False, False))

    if mended and os.access(ws.repo.git_dir, os.W_OK):
        ws.blobs.publish(mended.values())
        # Another git may hold the index while its filter waits for us.
        with ws.unlocked() if wait else contextlib.nullcontext():
            index.restage(ws.repo, mended, choose, wait=wait)
        for path in mended:
            weave_filter.restaged(ws, path)
        weave_filter.sync(ws)
    return sorted(mended)


def was_filtered(ws: Workspace, path: str) -> bool:
    """A filter at the file's own path is there in time, so what it lets through was asked for."""
    shield = weave_filter.standing(ws, path)
    return shield is not None and shield.wanted == FILTERED and not shield.source
