"""A write can be read as an edit to any version. These compare such readings by the places that they touch."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

from tessera.merge.diff import Hunk
from tessera.reconcile.spans.meeting import line_changes
from tessera.reconcile.spans.text import COMMON_WORDS, Text, block_name, telling_words, words_of

_TIDIED_SAMPLE = 50


class Spot(NamedTuple):
    """A hunk that does more than move or lay out text."""

    hunk: Hunk
    reach: range  # its lines in the write, with the wordless ones around them
    removed: set[bytes]
    added: set[bytes]

    @property
    def old(self) -> range:
        return range(self.hunk.a_start, self.hunk.a_end)

    def meets(self, other: "Spot") -> bool:
        return self.reach.start <= other.reach.stop and other.reach.start <= self.reach.stop


def spots(old: Text, new: Text) -> list[Spot]:
    found = []
    for hunk in line_changes(old, new):
        before = set(words_of(b"".join(old.lines[hunk.a_start : hunk.a_end])))
        after = set(words_of(b"".join(new.lines[hunk.b_start : hunk.b_end])))
        if before != after:
            start, end = hunk.b_start, hunk.b_end
            while start and not words_of(new.keys[start - 1]):
                start -= 1
            while end < len(new.keys) and not words_of(new.keys[end]):
                end += 1
            found.append(Spot(hunk, range(start, end), before - after, after - before))
    moved = {word for spot in found for word in spot.removed} & {word for spot in found for word in spot.added}
    return [spot for spot in found if (spot.removed | spot.added) - (moved and moved | COMMON_WORDS)]


class Reading:
    """The write `new` as an edit to `text`. `versions` are what the writer could have had, the certain one first."""

    def __init__(self, text: Text, new: Text, versions: Sequence[Text]) -> None:
        self.text, self.new = text, new
        self._certain = versions[0] if versions else text
        self._others = [other for other in versions if other is not text]
        self.spots = spots(text, new)
        self._explained: dict[Text, list[Spot] | None] = {}

    @cached_property
    def _untouched(self) -> frozenset[bytes]:
        """The words of the lines that the write has from the certain version."""
        edited = {n for spot in self.spots for n in spot.reach}
        return self._certain.words.intersection(words_of(self.new.without(edited)))

    def _rivals(self, others: Sequence[Text]) -> Iterator[tuple[Text, list[Spot]]]:
        """Those that explain the write with no more spots, and do not have it type what others showed."""
        for other in others:
            if other not in self._explained:
                self._explained[other] = self._as_rival(other)
            if (found := self._explained[other]) is not None:
                yield other, found

    def _as_rival(self, other: Text) -> list[Spot] | None:
        """What a replacement and its surroundings share with the text that they replace may be chance."""
        lacking = (self.text.words & self.new.words) - self._certain.words - other.words
        replacing = [spot for spot in self.spots if spot.removed and spot.added]
        if (lacking and not replacing) or not self._untouched <= other.words:
            return None
        found = spots(other, self.new)
        typing = (spot for spot in found if not lacking.isdisjoint(spot.added))
        is_rival = len(found) <= max(1, len(self.spots)) and all(any(map(s.meets, replacing)) for s in typing)
        return found if is_rival else None

    def closer(self) -> list[Text]:
        """The versions that spare the write most of its spots.

        At one place, a change cannot be told from not having seen a change. Agreement at another place can decide.
        """
        found: dict[int, list[Text]] = {}
        brings_back = any(
            not s.removed and s.added <= self._certain.words and s.added - self.text.words for s in self.spots
        )
        for other, theirs in self._rivals(self._others if len(self.spots) > 1 or brings_back else ()):
            # Two writers may well have added one import for what each of them wrote.
            own = [*theirs, *(spot for spot in self.spots if any(map(spot.meets, theirs)))]
            used = telling_words(b"".join(self.new.lines[n] for spot in own for n in spot.reach))
            spared = any(used.isdisjoint(spot.added) and not any(map(spot.meets, theirs)) for spot in self.spots)
            elsewhere = any(spot.added and not any(map(spot.meets, self.spots)) for spot in theirs)
            simpler = len(theirs) < len(self.spots) or (brings_back and not any(spot.added for spot in theirs))
            if spared and simpler and not elsewhere:
                found.setdefault(len(theirs), []).append(other)
        return found[min(found)] if found else []

    def is_stale(self) -> bool:
        """Whether the write shows that it started from another version."""
        new, text = self.new, self.text
        lines = {line for line in new.line_set - text.line_set if telling_words(line) - text.words}
        return any(not lines.isdisjoint(other.line_set) for other in self._others) or bool(self.closer())

    def is_stale_removal(self) -> bool:
        """Whether the write is another version with one thing taken out: the certain one, if it equals a version."""

        def only_removes(found: list[Spot]) -> bool:
            return len(found) == 1 and not found[0].added

        if only_removes(self.spots):
            return False
        others = [self._certain] if any(other.content == self.new.content for other in self._others) else self._others
        return any(only_removes(spots(other, self.new)) for other in others if self.new.words <= other.words)

    def maybe_removed(self, keys: frozenset[bytes]) -> set[bytes]:
        """Which of these lines the write removes if it started from a rival."""
        rivals = self._rivals([other for other in self._others if not keys.isdisjoint(other.key_set)])
        return {other.keys[n] for other, found in rivals for spot in found for n in spot.old} & keys

    def maybe_never_had(self, among: Sequence[Text], only_removed: Callable[[set[bytes]], bool]) -> set[int]:
        """The lines that the write removes or replaces, but not if it started from a rival among these.

        A line that someone else replaced too is not among them: the two replacements must meet.
        A whole definition is looked for in every version.
        """
        text, found = self.text, set[int]()
        for spot in self.spots:
            gone = spot.removed - self.new.words
            replaced = spot.hunk.b_start < spot.hunk.b_end
            if not gone:
                continue
            if replaced and (len(spot.old) > 1 or text.opens_block(spot.old.start)):
                found.update(self._blocks_never_had(spot, only_removed))
                continue
            # A write that keeps what else the line had, such as its key, has changed that line.
            had = telling_words(text.lines[spot.old.start]) - gone if replaced else set()
            if had and text.singles_out(had):
                continue
            is_one_line = not replaced and len(spot.old) == 1
            lacking = [
                other
                for other in among
                if (gone.isdisjoint(other.words) and had <= other.words) or (is_one_line and not gone <= other.words)
            ]
            if any(self._rivals(lacking)) and (not replaced or only_removed(gone)):
                found.update(spot.old)
            elif not replaced:
                found.update(self._blocks_never_had(spot, only_removed))
        return found

    def _blocks_never_had(self, spot: Spot, only_removed: Callable[[set[bytes]], bool]) -> list[int]:
        """The lines of the definitions in a spot that a rival lacks, and of which the write has little."""
        text, blocks, among = self.text, dict[bytes, range](), self._others
        for line in spot.old:
            if text.parents[line] not in spot.old and text.opens_block(line):
                name, block = block_name(text.lines[line]), text.block(line)
                touched = [n in spot.old for n in block if words_of(text.keys[n])]
                if name and self.new.words.isdisjoint(words_of(name)) and 2 * sum(touched) > len(touched):
                    blocks[name] = block
        lacked = {other: [name for name in blocks if other.words.isdisjoint(words_of(name))] for other in among}
        rivals = list(self._rivals([other for other in among if lacked[other]]))
        names = {name for other, _ in rivals for name in lacked[other]}
        only_adds = any(not any(each.removed for each in found) for _, found in rivals)
        if not names or (spot.added and not only_adds and not only_removed(set(words_of(b"".join(names))))):
            return []
        return [line for name in names for line in blocks[name]]

    def tidied_alike(self) -> Text | None:
        """The version that has most of the order and layout in which the write differs from the text."""
        worded = {spot.hunk for spot in self.spots}
        parts = []
        for hunk in [hunk for hunk in line_changes(self.text, self.new) if hunk not in worded][:_TIDIED_SAMPLE]:
            # A moved line shows by its neighbours.
            context = self.text.line_set.issuperset(self.new.lines[hunk.b_start : hunk.b_end])
            parts.append(b"".join(self.new.lines[max(hunk.b_start - context, 0) : hunk.b_end + context]))
        parts = [part for part in parts if part not in self.text.content]
        scores = {other: sum(part in other.content for part in parts) for other in self._others}
        return max(scores, key=scores.__getitem__) if any(scores.values()) else None

    def may_be_another_removal(self) -> bool:
        """Whether a write that removes one run of lines may be another removal, from a version without some of them.

        To remove a block around text that one never saw is the same removal.
        """

        def run(old: Text, found: list[Spot]) -> range:
            return found[0].old if len(found) == 1 and not found[0].added else range(0)

        def outermost(old: Text, found: list[Spot]) -> list[bytes]:
            lines = run(old, found)
            return [
                block_name(old.lines[n]) if old.opens_block(n) else old.keys[n]
                for n in lines
                if words_of(old.keys[n]) and old.parents[n] not in lines
            ]

        keys, whole = {self.text.keys[n] for n in run(self.text, self.spots)}, outermost(self.text, self.spots)
        lacking = [other for other in self._others if not other.key_set >= keys]
        return any(part and part != whole for part in starmap(outermost, self._rivals(lacking)))
