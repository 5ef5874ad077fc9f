"""Projecting a write whose start lacked some of the branch's lines, because another branch removed or replaced them."""

from itertools import pairwise

from tessera.content import Entry
from tessera.merge.diff import Hunk
from tessera.reconcile.contents import Result
from tessera.reconcile.readings import spots
from tessera.reconcile.spans.blocks import strays
from tessera.reconcile.spans.text import Text, block_name, telling_words, words_of
from tessera.reconcile.state import State


def project_shown(
    state: State, base: Entry | None, new: Entry | None, onto: Entry | None, seen: bool = False
) -> Result:
    """The change to a version that was on disk, made in `onto`.

    Two texts cannot say whether a foreign line replaced a hidden one or only came to lie in its place. The branches'
    histories can. Lines that nothing replaced are set aside while the change is made.
    """
    contents = state.contents
    result = contents.project(base, new, onto, seen)
    shown, written, own, made = map(contents.text, (base, new, onto, result.entry))
    if not (shown and written and own and made):
        return result
    hidden = own.words - shown.words
    gone = hidden - made.words
    # The writer added to a foreign block, which was taken for a hidden one under a new name.
    paths = strays(shown, written, made) if hidden else []
    entered, hosts = ({name for pair in paths for name in pair[n].split(b"/")} for n in (0, 1))
    if not gone and not (hidden and result.dropped) and hidden.isdisjoint(hosts):
        return result
    replaced = (shown.words - written.words - own.words) | ((entered & shown.words) - own.words)
    aside: set[int] = set()
    for spot in spots(shown, own):
        undone = {word for n in spot.old if shown.keys[n] not in written.key_set for word in words_of(shown.lines[n])}
        foreign = (undone - written.words - own.words) or (undone & spot.removed)
        taken_out = foreign or replaced
        for line in range(spot.hunk.b_start, spot.hunk.b_end) if taken_out else ():
            words = telling_words(own.lines[line]) & (gone | (hosts & hidden))
            # What a hidden block shares with a foreign one, such as `return x`, may have gone without any such word.
            if foreign and own.opens_block(line):
                words |= hidden.intersection(block_name(own.lines[line]).split(b"/"))
            if words and taken_out.isdisjoint(_stand_ins(words, _changes(state, words))):
                aside.update(_outermost(own, line, spot.hunk))
    if not aside:
        return result
    bare = contents.with_content(onto, own.without(aside))
    result = project_shown(state, base, new, bare, seen)
    restored = contents.combine(bare, result.entry, onto)
    # A line whose block was removed goes with it.
    result.entry = (contents.combine(bare, onto, result.entry) if restored.refused else restored).entry
    return result


def was_only_removed(state: State, words: set[bytes]) -> bool:
    """Whether somebody took these words out and put nothing in their place, or only a collision nearby hid them."""
    known = _changes(state, words)
    changes = [(old, new) for old, new in known if words <= old.words and words.isdisjoint(new.words)]
    if not changes:
        return _stand_ins(words, known) == words
    return any(not spot.added and spot.removed >= words for old, new in changes for spot in spots(old, new))


def _outermost(text: Text, line: int, hunk: Hunk) -> range:
    """The largest block around a line that is hidden as a whole."""
    while (parent := text.parents[line]) >= hunk.b_start and text.block(parent).stop <= hunk.b_end:
        line = parent
    return text.block(line)


def _changes(state: State, words: set[bytes]) -> list[tuple[Text, Text]]:
    """Pairs of a text and the next: the writes if one of them took these words out, and else each branch's history."""
    ledger = state.ledger

    def texts(pairs: list[tuple[Entry | None, Entry | None]]) -> list[tuple[Text, Text]]:
        found = (map(state.contents.text, pair) for pair in dict.fromkeys(pairs))
        return [(old, new) for old, new in found if old and new and old is not new]

    writes = texts([(ledger.version(v.parent).entry, v.entry) for v in ledger.versions if v.parent])
    if any(words <= old.words and words.isdisjoint(new.words) for old, new in writes):
        return writes
    pairs: list[tuple[Entry | None, Entry | None]] = []
    for branch, track in ledger.tracks.items():
        views = [*(entry for _, entry in track.past), track.view]
        pairs += pairwise(views)
        if branch != ledger.editor:
            fork, editor = state.world.fork(branch), ledger.tracks[ledger.editor]
            pairs += [(fork, views[0]), (fork, editor.past[0][1] if editor.past else editor.view)]
    return writes + texts(pairs)


def _stand_ins(words: set[bytes], changes: list[tuple[Text, Text]]) -> set[bytes]:
    """The words that took the place of these, or of what these had replaced, on any branch."""
    found = set(words)
    for pairs in ([(new, old) for old, new in changes], changes):
        waiting = set(found)
        while waiting:
            successors = {
                word
                for old, new in pairs
                if (gone := (waiting & old.words) - new.words)
                for spot in spots(old, new)
                if not gone.isdisjoint(spot.removed)
                for word in spot.added
            }
            waiting = successors - found
            found |= successors
    return found
