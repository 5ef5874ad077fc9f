"""Keeping a whole-file write from undoing what peers on its branch have not committed."""

from dataclasses import dataclass

from tessera.reconcile.spans.assemble import Assembly
from tessera.reconcile.spans.changes import Change, Side, Where
from tessera.reconcile.spans.evidence import Evidence, first_line
from tessera.reconcile.spans.graft import partial
from tessera.reconcile.spans.imports import is_import
from tessera.reconcile.spans.meeting import Meeting
from tessera.reconcile.spans.text import COMMON_WORDS, Text, defined_name, opening_of
from tessera.reconcile.spans.touch import Touch, replaces, touch


@dataclass
class Guarded:
    base: bytes  # without the peers' changes that the writer may never have seen
    new: bytes  # with the lines that the writer took out of the peers' blocks
    changed: bool = False  # the writer changed something within the peers' text, so it did see that


def guard(base: Text, new: Text, alone: Text, view: Text, own_lines: frozenset[bytes], trusted: bool) -> Guarded:
    """Keep a change from undoing peers' work, which is what `base` has and `alone` has not, but for `own_lines`.

    `alone` and `view` are the branch as it is now, without and with the peers' work.
    A `trusted` writer may change again what a peer has changed.
    """
    meeting = Meeting(base, new, alone)
    if not meeting.met:
        return Guarded(base.content, new.content)
    ours, theirs = meeting.ours, meeting.theirs
    unseen, kept = partial(theirs), Assembly(ours, Side(ours.base, ours.base))
    evidence = Evidence(ours, theirs, base.words)

    def is_own(change: Change) -> bool:
        return change.where is Where.LINES and all(ours.base.line_key(i) in own_lines for i in change.old)

    undone, changed = set(), False
    for change in theirs.changes:
        if not change.old:
            if not change.arrived and evidence.contains(change):
                undone.add(change)
        elif (met := touch(ours, change.old)) and met.removes and not is_own(change):
            if met.adds and not view.words.issuperset(theirs.old_words(change)):
                continue  # the peer has changed it again, so the two changes must meet
            if not (trusted and met.adds and change.new) and _never_seen(ours, theirs, change, met, alone.words):
                undone.add(change)
            else:
                theirs_too = [mine for mine in met.changes if ours.old_words(mine) and not is_own(mine)]
                kept.skipped.update(
                    mine for mine in theirs_too if not met.adds or (not mine.new and mine.where is Where.LINES)
                )
                changed |= any(mine not in kept.skipped for mine in theirs_too)
    unseen.skipped.update(set(theirs.changes) - undone)
    # What came to the branch after `base` is not what the peers' text replaced.
    later = view.words - base.words
    unseen.emptied.update(c for c in undone if c.old and not later.isdisjoint(theirs.new_words(c)))
    return Guarded(
        meeting.content(unseen, take=(False, False)) if undone else base.content,
        meeting.content(kept, take=(True, False)) if kept.skipped else new.content,
        changed,
    )


def _never_seen(ours: Side, theirs: Side, change: Change, met: Touch, known: frozenset[bytes]) -> bool:
    if not met.adds:
        return all(i in ours.removing for i in change.old)
    if replaces(ours, met, theirs.new_words(change), known, seen=False):
        return True
    # One line that merely resembles the peer's may be another line.
    base = ours.base
    one_line = change.old == base.of_line(base.line[change.old.start])
    name = defined_name(base, change.old)
    written = {word for mine in met.changes for word in ours.new_words(mine)}
    lost = {word for mine in met.changes for word in ours.old_words(mine)} - written
    opening = opening_of(base, change.old)
    names = [word for word in base.words(opening.start, opening.stop) if word not in known and word not in COMMON_WORDS]
    if change.where is Where.LINES and not one_line and names and names[0] in lost:
        return True  # a sibling with much the same body
    return one_line and bool(lost) and (name is None or name in lost) and not is_import(first_line(base, change.old))
