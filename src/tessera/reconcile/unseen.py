"""Writes that a hook tells of, but that were overwritten before anyone could see them on disk.

Whatever overwrote one may have been built on it. So it takes its place in the history before that, and if its change
has been recorded as another session's meanwhile, that session's write is recorded again.
"""

from tessera.content import Entry
from tessera.reconcile.bases import find_start
from tessera.reconcile.ledger import Version, Write
from tessera.reconcile.model import UNKNOWN, Unknown
from tessera.reconcile.recording import Recording
from tessera.reconcile.spans.text import words_of
from tessera.reconcile.state import State
from tessera.reconcile.writes import Writes


def reported_writes(state: State, session: str, written: Entry | None, old: Entry | Unknown | None) -> list[Write]:
    """The write with the content that a hook carried, unless it has been recorded already.

    There are several if another writer arrived at the same text from elsewhere, and nothing tells the two apart.
    """
    ledger = state.ledger
    saved = [write for write in ledger.writes if ledger.version(write.number).entry == written]
    if saved:
        fits = [(session in write.suspects, ledger.version(write.over).entry == old) for write in saved]
        best = [write for write, fit in zip(saved, fits, strict=True) if fit == max(fits)]
        return best if any(len(write.suspects) > 1 for write in best) else best[-1:]
    last = next((version for version in reversed(ledger.versions) if version.author == session), None)
    if written == state.disk.entry or (
        last and last.entry == written and last.number >= ledger.certain.get(session, 0)
    ):
        return []
    floor = state.floor(session)
    return [_insert(state, written, _first_built_on(state, written, old, floor), {session: floor})]


def overwritten(state: State, write: Write, old: Entry | None, session: str) -> Version:
    """The version that the session's write overwrote, which may be somebody else's write."""
    ledger, contents = state.ledger, state.contents
    if same := [version for version in ledger.versions if version.entry == old]:
        return max(same, key=lambda version: (version.number < write.number, version.number))
    text, over = contents.text(old), ledger.version(write.over)
    if text and (seen := contents.text(over.entry)) and text.keys == seen.keys:
        return over  # a payload does not carry every byte
    holders = (h for h in state.world.holders() if h.calling or not h.hooks)
    suspects = {h.session: min(state.floor(h.session, h.since), over.number) for h in holders} | write.suspects
    suspects.pop(session, None)
    floor = min(suspects.values(), default=over.number)
    before = _first_built_on(state, old, UNKNOWN, floor, until=write.number) or ledger.version(write.number)
    return ledger.version(_insert(state, old, before, suspects).number)


def _first_built_on(
    state: State, entry: Entry | None, old: Entry | Unknown | None, floor: int, until: int = 0
) -> Version | None:
    """The first version that has what this one added, and more."""
    ledger, contents = state.ledger, state.contents
    text = contents.text(entry)
    if not text:
        return None
    previous = contents.text_or_empty(old) if old is not UNKNOWN else None
    unplaced = set(filter(words_of, text.key_set - (previous.key_set if previous else frozenset())))
    known: frozenset[bytes] = frozenset()
    for version in ledger.between(0, until or ledger.versions[-1].number + 1):
        if not unplaced or not (other := contents.text(version.entry)):
            continue
        unplaced -= other.key_set
        if not unplaced and version.number > floor and (version.author or version.parent):
            return version if previous or other.key_set - text.key_set - known else None
        known |= other.key_set
    return None


def _insert(state: State, entry: Entry | None, before: Version | None, suspects: dict[str, int]) -> Write:
    ledger = state.ledger
    version = ledger.insert(entry, before) if before else None
    if version is None:
        version = ledger.add(entry, state.world.now(), state.disk)
    write = ledger.add_write(version, version.parent, suspects)
    for later in ledger.writes:
        later.base = later.base if later.number <= write.number else 0
    if before and before.floor and before.floor <= version.number < before.number:
        Writes(state).base(write)
        _record_again(state, before)
    return write


def _record_again(state: State, credited: Version) -> None:
    """Undo what a write was recorded as, and find its start again among the versions as they are now."""
    ledger, steps = state.ledger, state.steps(credited.branch)
    before, after = credited.effect
    steps.append(credited.author, state.contents.combine(after, before, steps.track.view).entry)
    candidates = ledger.between(credited.floor, credited.number)
    start = find_start(state, credited, candidates, credited.branch, credited.author)
    outcome = Recording(state, credited.author, credited.branch).write(credited, start)
    state.clashes += [outcome.clash] if outcome.clash else []
    ledger.shown_from, ledger.carrying = "", None
