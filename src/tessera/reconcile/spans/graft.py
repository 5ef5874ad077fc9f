"""Rebuilding the text that a writer started from, when no saved version is exactly that."""

from tessera.reconcile.spans.assemble import Assembly
from tessera.reconcile.spans.changes import Change, Side, Where
from tessera.reconcile.spans.evidence import Evidence
from tessera.reconcile.spans.layout import Layout, Token
from tessera.reconcile.spans.links import NONE
from tessera.reconcile.spans.meeting import Meeting
from tessera.reconcile.spans.text import Text
from tessera.reconcile.spans.touch import COSMETIC


def shared(
    base: Text, other: Text, new: Text, own: Text | None = None, trusted: bool = False, layout: bool = True
) -> bytes:
    """`base` with those of the changes in `other` that `new` has too.

    A block that `new` only opens in the same way counts, unless it is in `own` and nothing else says that it was
    seen. A `trusted` writer is taken to have seen what it names. Without `layout`, only changes of words count.
    """
    meeting = Meeting(base, new, other)
    if not meeting.met:
        return base.content
    ours, theirs = meeting.ours, meeting.theirs
    assembly = partial(theirs, ours if layout else None)
    evidence = Evidence(ours, theirs, base.words)
    worded = [change for change in theirs.changes if theirs.new_words(change) or theirs.old_words(change)]
    found = set(filter(evidence.contains, theirs.changes if layout else worded))
    against = len(set(worded) - found)
    if against and theirs.side.text.grammar:
        siblings = any(evidence.has_sibling(change) for change in worded if change.new and change not in found)
        found = {change for change in found if not evidence.is_needed(change, definitions=siblings)}
    vouched = any(map(evidence.proves, found))
    # Without a sign that we saw this version, what we both did we may each have done on our own.
    if not vouched and against + meeting.theirs_elsewhere() > max(1, len(worded) - against):
        found = set()
    if against:
        # A line that we put another in the place of was most likely there for us to change.
        found = {change for change in found if change.new or not evidence.changes_line(change)}
    runs = _runs(theirs.changes)
    for run in runs:
        if against and 2 * len(found.intersection(run)) <= len(run):
            # Two different additions may share a line such as `[Test]` or `save()`.
            found.difference_update(change for change in run if change.new and not evidence.proves(change))
    seen = {c for run in runs if any(c in found and evidence.proves(c) for c in run) for c in run}
    for change in set(theirs.changes) - found:
        foreign = bool(change.new) and not (own and theirs.side.line_key(change.new.start) in own.key_set)
        believed = vouched or trusted
        named = not evidence.contains(change) and evidence.has_name(change, not believed)
        if named and (vouched or ((trusted or foreign) and not evidence.has_sibling(change))):
            continue
        replaced = change.old and change.new and change.where is Where.LINES
        never_had = (found or against == 1) and evidence.only_removes(change)
        never_had = never_had or (change in seen and evidence.removes(change))
        if replaced and (never_had or evidence.has_name(change, whole_line=False)):
            assembly.emptied.add(change)
        else:
            assembly.skipped.add(change)
    for change in theirs.changes:
        # Lines that we still have were there when we began, whatever else we have of what replaced them.
        if change.where is Where.LINES and change.old and not any(i in ours.removing for i in change.old):
            assembly.beside |= {change} - assembly.skipped
            assembly.skipped.add(change)
    return meeting.content(assembly, take=(False, False))


def shared_layout(base: Text, other: Text, new: Text) -> bytes:
    """`base` with the order and layout that `other` and `new` both have."""
    meeting = Meeting(base, new, other)
    if not meeting.met:
        return base.content
    ours, theirs = meeting.ours, meeting.theirs
    assembly, evidence = partial(theirs, ours), Evidence(ours, theirs, base.words)
    for change in theirs.changes:
        keys = [*theirs.new_keys(change), *theirs.base.keys[change.old.start : change.old.stop]]
        if not ((change.arrived or COSMETIC.issuperset(keys)) and evidence.contains(change)):
            assembly.skipped.add(change)
    return meeting.content(assembly, take=(False, False))


def _runs(changes: list[Change]) -> list[list[Change]]:
    """The changes that follow one another with nothing between."""
    runs: list[list[Change]] = []
    for change in changes:
        if runs and runs[-1][-1].old.stop == change.old.start:
            runs[-1].append(change)
        else:
            runs.append([change])
    return runs


def partial(side: Side, witness: Side | None = None) -> Assembly:
    """The base with those changes of one side that are not skipped."""
    assembly = Assembly(Side(side.base, side.base), side)
    assembly.layout = _Witnessed(assembly.ours, side, witness or assembly.ours)
    return assembly


class _Witnessed(Layout):
    """The base's layout, and of the side's changes to it those that a witness has too."""

    def __init__(self, ours: Side, theirs: Side, witness: Side) -> None:
        super().__init__(ours, theirs)
        self._witness = witness

    def _text(self, token: Token) -> bytes:
        text = super()._text(token)
        j = self._witness.to[token.base]
        agreed = token.base == NONE or (j != NONE and self._witness.side.texts[j] == text)
        return text if agreed else self.base.texts[token.base]

    def _gap(self, p: Token, q: Token) -> tuple[bytes, ...]:
        gap = super()._gap(p, q)
        j = self._witness.to[q.base]
        if p.base == NONE or q.base != p.base + 1 or (j != NONE and self._witness.side.gaps[j] == b"".join(gap)):
            return gap
        return (self.base.gaps[q.base],)
