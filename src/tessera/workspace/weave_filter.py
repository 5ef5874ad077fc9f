"""Keeping woven work out of the index. A hook could not (`--no-verify`), so each woven path gets a shield.

A clean filter takes other branches' text out of a file. It cannot make a file absent, bring one back or change its
mode: so git is told to ignore another branch's new file, and to assume that one it deleted or relinked is unchanged.
Where woven text could appear at any moment, the filter only makes git wait until we have caught up.
"""

import os
import time
from dataclasses import dataclass, field

from tessera.content import FILE, SYMLINK, Entry
from tessera.git import index, relay, shields, tripwire
from tessera.git.index import Staged
from tessera.git.quoting import exclude_pattern
from tessera.reconcile import USER, File
from tessera.reconcile.state import OLDEST_COPY_SECONDS
from tessera.state.blobs import SMALL
from tessera.state.store import Table
from tessera.workspace import disk, origins
from tessera.workspace.tracking import combine, peek, tracked
from tessera.workspace.workspace import Workspace

FILTERED, IGNORED, FROZEN = "filtered", "ignored", "frozen"
LINGERING = "lingering"  # the branch has left, but an editor may still save what the file showed
EXPECTANT = "expectant"  # the editor branch's edits are woven as soon as plain git switches away from it
_IGNORE_FILE = ".gitignore"
_MOST_FILTERED = 64
_MOST_LINGERING = 16


@dataclass
class Shield:
    user_filter: str
    wanted: str = ""
    in_place: str = ""
    dropped_rules: list[str] = field(default_factory=list)  # of a woven .gitignore: they must go on applying
    source: str = ""  # the woven file that the user moved or copied here
    arrived: tuple[Entry, Entry] | None = None  # as it was then, with and without woven text
    left_at: float = 0
    is_stale: bool = False
    cleaned: bool = False  # the index may hold the woven file's size, and would call the unwoven one modified


def _table(ws: Workspace) -> Table[Shield]:
    return ws.store.table("shields", Shield)


def cover(ws: Workspace, path: str, shown: Entry | None, file: File, is_crowded: bool = False) -> None:
    """`shown` is about to be on disk."""
    shield = _table(ws).get(path) or Shield(ws.repo.rules.user_filter(path))
    if shield.source and shield.wanted and (file.unreported() or (USER, ws.editor) in file.authors()):
        return
    shield.source, shield.arrived = "", None
    view = file.view(ws.editor)
    if can_filter(ws, path, shown, view):
        can_freeze = is_crowded and shield.wanted != FILTERED and ws.committed(ws.editor, path) == view
        shield.wanted = FROZEN if can_freeze and not file.unreported() else FILTERED
    else:
        own = file.unwoven(shown)
        shield.wanted = "" if shown == own else IGNORED if own is None else FROZEN
    if os.path.basename(path) == _IGNORE_FILE:
        rules = _dropped_rules(ws, os.path.dirname(path), view, shown)
        if rules != shield.dropped_rules:
            shield.dropped_rules, shield.is_stale = rules, True
    _table(ws).put(path, shield)


def can_filter(ws: Workspace, path: str, shown: Entry | None, own: Entry | None) -> bool:
    theirs = ws.repo.rules.user_filter(path)
    can_chain = not theirs or f"filter.{theirs}.clean" in ws.repo.config
    return bool(can_chain and shown and own and shown.mode == own.mode != SYMLINK and ws.blobs.size(shown.oid) <= SMALL)


def expect_switch(ws: Workspace, path: str) -> None:
    shield = _table(ws).get(path)
    if not shield and not ws.repo.rules.user_filter(path) and len(_table(ws).items()) < _MOST_FILTERED:
        _table(ws).put(path, Shield("", EXPECTANT))


def put_up(ws: Workspace, path: str, shield: Shield) -> None:
    if earlier := _table(ws).get(path):
        shield.in_place, shield.cleaned = earlier.in_place, earlier.cleaned
    _table(ws).put(path, shield)


def standing(ws: Workspace, path: str) -> Shield | None:
    """The shield, if it keeps something out now."""
    shield = _table(ws).get(path)
    return shield if shield and shield.wanted not in (LINGERING, EXPECTANT) else None


def lingers(ws: Workspace, path: str) -> bool:
    return (shield := _table(ws).get(path)) is not None and shield.wanted == LINGERING


def once_woven(ws: Workspace) -> list[str]:
    return [path for path, each in _table(ws).items() if each.wanted != EXPECTANT and not each.source]


def is_crowded(ws: Workspace, more: int) -> bool:
    """Git starts the filter anew for every file, so past a point files that only we have changed are frozen instead."""
    return sum(each.wanted not in (LINGERING, EXPECTANT) for each in _table(ws).values()) + more > _MOST_FILTERED


def rewritten(ws: Workspace, path: str) -> None:
    if (shield := _table(ws).get(path)) and shield.cleaned:
        shield.is_stale = True
        _table(ws).put(path, shield)


def restaged(ws: Workspace, path: str) -> None:
    if shield := _table(ws).get(path):
        shield.is_stale = True
        _table(ws).put(path, shield)


def _dropped_rules(ws: Workspace, directory: str, own: Entry | None, shown: Entry | None) -> list[str]:
    """Without them, another branch's change to an ignore file would hand the user's `.env` to `git add -A`."""
    ours, woven = (os.fsdecode(ws.blobs.get(each.oid)).splitlines() if each else [] for each in (own, shown))
    dropped = [rule for rule in ours if rule.strip() and rule[0] not in "#!" and rule not in woven]
    top = os.fsdecode(exclude_pattern(directory)).rstrip("/")
    return [f"{top}/{rule.lstrip('/')}" if "/" in rule.rstrip("/") else f"{top}/**/{rule}" for rule in dropped]


def uncover(ws: Workspace, path: str) -> None:
    if (shield := _table(ws).get(path)) and shield.wanted != LINGERING:
        shield.wanted = LINGERING if shield.wanted == FILTERED and not shield.source else ""
        shield.left_at, shield.dropped_rules = time.time(), []
        _table(ws).put(path, shield)


def _retire(ws: Workspace, every: dict[str, Shield]) -> None:
    over = [path for path, each in every.items() if each.source and path not in ws.activity]
    latest = sorted(((each.left_at, path) for path, each in every.items() if each.wanted == LINGERING), reverse=True)
    for rank, (left_at, path) in enumerate(latest):
        if rank >= _MOST_LINGERING or time.time() - left_at > OLDEST_COPY_SECONDS:
            over.append(path)
    for path in over:
        every[path].wanted = ""
        _table(ws).put(path, every[path])


def _with_filter(ws: Workspace) -> set[str]:
    """Relayed hooks stay behind when the repository moves, and then only a filter can notice an ignored file."""
    return {FILTERED, LINGERING, EXPECTANT, *[IGNORED] * os.path.isdir(relay.directory(ws.repo))}


def _follow_user_filters(ws: Workspace, every: dict[str, Shield]) -> bool:
    """Says whether a filtered path has gained or lost a filter of the user's, as with `git lfs track`."""
    if ws.memo.get("rules") == ws.repo.rules.generation:
        return False
    ws.memo["rules"] = ws.repo.rules.generation
    with_filter = _with_filter(ws)
    now = shields.user_filters(ws.repo, [path for path, each in every.items() if each.in_place in with_filter])
    changed = {path: name for path, name in now.items() if name != every[path].user_filter}
    for path, name in changed.items():
        shield = every[path]
        shield.user_filter, shield.is_stale = name, True
        shield.wanted = "" if shield.wanted in (LINGERING, EXPECTANT) else shield.wanted
        _table(ws).put(path, shield)
        ws.writes.look_again(path)  # it was last read without that filter
    return bool(changed)


def sync(ws: Workspace, *, afresh: bool = False) -> None:
    """Bring git's configuration in line. Where that is read-only, the next process that can write does it."""
    table, ws.has_put_off = _table(ws), False
    every = dict(table.items())
    _retire(ws, every)
    has_new_filter = _follow_user_filters(ws, every)
    due = {
        path: each
        for path, each in every.items()
        if afresh or each.is_stale or each.wanted != each.in_place or not each.wanted
    }
    if afresh and not every and tripwire.is_armed(ws.repo) and os.access(ws.repo.common_dir, os.W_OK):
        shields.take_down(ws.repo)  # someone has deleted the state
    if not (due or (every and ws.memo.get("armed_for") != ws.editor)) or not os.access(ws.repo.common_dir, os.W_OK):
        return
    if wanted := {each.wanted for each in every.values()} - {""}:
        tripwire.arm(ws.repo, ws.editor, is_woven=wanted != {EXPECTANT})
    else:
        tripwire.disarm(ws.repo)
    ws.memo["armed_for"] = ws.editor
    kinds = {kind for shield in due.values() for kind in (shield.wanted, shield.in_place)}
    if kinds & (with_filter := _with_filter(ws)):
        filtered = {path: each.user_filter for path, each in every.items() if each.wanted in (FILTERED, LINGERING)}
        expectant = [path for path, each in every.items() if each.wanted == EXPECTANT]
        new = [path for path, each in every.items() if each.wanted == IGNORED and not each.user_filter]
        shields.filter_paths(ws.repo, filtered, expectant, new[:_MOST_FILTERED] if IGNORED in with_filter else ())
    if IGNORED in kinds or any(path.endswith(_IGNORE_FILE) for path in due):
        hidden = [exclude_pattern(path) for path, each in every.items() if each.wanted == IGNORED]
        dropped = [os.fsencode(rule) for each in every.values() if each.wanted for rule in each.dropped_rules]
        shields.exclude(ws.repo, dropped + sorted(hidden))

    if has_new_filter:
        ws.repo.rules.forget()
        ws.memo.pop("disk", None)

    def flag(path: str, staged: Staged | None) -> Staged | None:
        is_ours = FROZEN in (due[path].wanted, due[path].in_place)
        return staged._replace(assumed_unchanged=due[path].wanted == FROZEN) if staged and is_ours else staged

    changing = {path: each for path, each in due.items() if each.wanted != each.in_place or each.is_stale}
    if in_index := [path for path, each in changing.items() if each.cleaned or FROZEN in (each.wanted, each.in_place)]:
        ws.has_put_off = index.is_locked(ws.repo) or (ws.is_unhurried and index.is_in_use(ws.repo))
        try:
            if not ws.has_put_off:
                index.restage(ws.repo, in_index, flag, wait=False, afresh=True)
        except index.IndexLocked:
            ws.has_put_off = True
        if ws.has_put_off:  # they stay due
            due = {path: due[path] for path in due.keys() - set(in_index)}
    for path, shield in due.items():
        shield.in_place, shield.cleaned = shield.wanted, shield.cleaned and path not in changing
        shield.is_stale = False
        if shield.wanted:
            table.put(path, shield)
        else:
            table.delete(path)


def clean(ws: Workspace, path: str, content: bytes, *, is_raw: bool) -> bytes:
    """What git should store for `content`, which the user's own clean filter has already seen unless `is_raw`."""
    if is_raw and ws.repo.rules.user_filter(path):  # it is so new that our attributes still hid it from this git
        content = ws.blobs.get(disk.entry_of(ws, path, content, FILE).oid)
    shield = _table(ws).get(path)
    # The shield may have gone since git read the file.
    if path not in ws.ledgers or (shield and shield.wanted == EXPECTANT):
        return content
    if path in ws.brought_by_git() and (not standing(ws, path) or ws.leaves_alone(path)):
        return content
    # Git converts the encoding and the line endings only after the filter, and checks that they would come back.
    is_encoded = ws.repo.rules.filtered(path) and not ws.repo.rules.user_filter(path)
    given = content.replace(b"\r\n", b"\n") if disk.normalises_line_endings(ws, path) else content
    oid = disk.entry_of(ws, path, content, FILE).oid if is_encoded else ws.blobs.put(given)
    with tracked(ws, path) as file:
        rendered = file.render()
        entry = Entry(rendered.mode if rendered else FILE, oid)
        unwoven = without_weave(ws, path, entry, file)
        if unwoven and unwoven != entry:
            unwoven = _with_what_is_staged(ws, path, unwoven, file)
    if unwoven is None or unwoven.oid == entry.oid:
        return content
    shield = shield or Shield("")
    shield.cleaned, shield.is_stale = True, not shield.wanted
    _table(ws).put(path, shield)
    if is_encoded:
        return disk.working_content(ws, path, unwoven)
    return ws.blobs.get(unwoven.oid).replace(b"\n", b"\n" if given == content else b"\r\n")


def _with_what_is_staged(ws: Workspace, path: str, unwoven: Entry, file: File) -> Entry | None:
    """Another branch's text is in the index only by request: `git checkout BRANCH -- PATH`, or a squash merge."""
    if not (staged := ws.staged().get(path)):
        return unwoven
    return combine(ws, path, without_weave(ws, path, staged, file) or staged, staged, unwoven)


def without_weave(ws: Workspace, path: str, entry: Entry | None, file: File) -> Entry | None:
    shield = _table(ws).get(path)
    return screened(ws, path, entry) if shield and shield.source else file.unwoven(entry)


def screened(ws: Workspace, path: str, entry: Entry | None) -> Entry | None:
    """The editor branch's `entry`, without the woven text that the user moved or copied here.

    That text stays on disk, since the move may yet turn out to be a session's.
    """
    shield, committed = _table(ws).get(path), ws.committed(ws.editor, path)
    if not (entry and shield and shield.wanted and shield.source):
        return entry
    if shield.wanted == IGNORED:
        return entry if committed else None
    own = _transplanted(ws, path, shield, entry)
    if committed and (bare := _transplanted(ws, path, shield, committed)) != committed:
        return combine(ws, path, bare, committed, own)  # the branch has been merged since
    return own


def _transplanted(ws: Workspace, path: str, shield: Shield, entry: Entry) -> Entry:
    own = (shield.source in ws.ledgers and peek(ws, shield.source).transplant(entry, ws.editor)) or entry
    # The source's ledger moves on once the move is committed, and expires.
    if own == entry and shield.arrived and origins.grew_from(ws.blobs, entry, shield.arrived[0]):
        return combine(ws, path, *shield.arrived, entry) or entry
    return own


def remove(ws: Workspace) -> None:
    for path, shield in _table(ws).items():
        shield.wanted = ""
        _table(ws).put(path, shield)
    sync(ws)
    shields.remove(ws.repo)
