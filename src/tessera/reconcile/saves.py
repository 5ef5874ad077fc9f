"""The user's saves. An editor reloads files, and git writes them, so more is known of them than of an agent's."""

from tessera.reconcile.bases import Start, read
from tessera.reconcile.ledger import Write
from tessera.reconcile.model import USER, Outcome
from tessera.reconcile.spans.lines import changed_lines
from tessera.reconcile.spans.nesting import continues
from tessera.reconcile.spans.text import words_of
from tessera.reconcile.state import State
from tessera.reconcile.weave import Weave


def floor(state: State, write: Write) -> int:
    """The user's last certain version before the write, though a later save may have been settled first."""
    certain = state.floor(USER)
    return min(certain if certain < write.number else write.user_knew, write.over)


def known_start(state: State, write: Write) -> Start | None:
    """The version on disk, if the user's write shows that they had it before their eyes."""
    ledger, contents = state.ledger, state.contents
    over, written = ledger.version(write.over), ledger.version(write.number)
    reading = read(contents, over.entry, written.entry, ledger.since(floor(state, write), written))
    if reading:
        old, new, shown = reading.text, reading.new, Start(over, over.entry, exact=True)
        if not new.key_set - old.key_set and len(changed_lines(old, new)) <= 1:
            # A stale copy would differ by a change of its own too, unless that is a removal as well.
            return None if reading.may_be_another_removal() else shown
        previous = next((v for v in ledger.between(0, over.number)[::-1] if v.entry != over.entry), None)
        before = contents.text_or_empty(previous.entry) if previous else None
        if before and over.author and any(map(words_of, (old.key_set - before.key_set) & new.key_set)):
            # A block of the user's own may end as the new one does, as with `</section>`.
            kept = (old.lines[n] for n, key in enumerate(old.keys) if key in new.key_set and not continues(key))
            return shown if set(words_of(b"".join(kept))) - before.words and not reading.is_stale() else None
    if write.suspects or state.world.holders() or (reading and reading.is_stale_removal()):
        return None
    return Start(over, over.entry) if _was_asked_for(state, write) else None


def _was_asked_for(state: State, write: Write) -> bool:
    """Whether the user went back to a text of their own branch, or ran `git checkout BRANCH -- PATH`.

    An old buffer can equal another branch's version too, but saving it stages nothing.
    """
    ledger = state.ledger
    entry = ledger.version(write.number).entry
    same = [v for v in ledger.between(0, write.number) if v.entry == entry]
    if any(
        v.author in ("", USER) and not v.discarded_by and ledger.view_behind(v, ledger.editor) == entry for v in same
    ):
        return True
    is_known = same or any(track.tip == entry for track in ledger.tracks.values())
    return bool(is_known) and entry == state.world.staged()


def may_be_restored(state: State, outcome: Outcome) -> bool:
    """Whether a save that changed nothing may have been `git restore --source BRANCH`, and not an old buffer."""
    ledger = state.ledger
    is_a_tip = any(track.tip == outcome.written for name, track in ledger.tracks.items() if name != ledger.editor)
    is_unshown = is_a_tip and outcome.written not in (outcome.after, Weave(state).entry())
    return is_unshown and outcome.written != ledger.tracks[ledger.editor].tip and outcome.after == outcome.before
