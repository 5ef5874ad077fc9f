"""Two changes to one base, cut down to the places where they meet. Everywhere else, lines decide."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import compress

from tessera.merge.diff import Hunk
from tessera.reconcile.spans.assemble import Assembly
from tessera.reconcile.spans.changes import Side
from tessera.reconcile.spans.lines import Place, contested, differing_lines, places
from tessera.reconcile.spans.text import CACHED_BYTES, COMMON_WORDS, Text, Tokens, words_of

ByLines = Callable[[Text, tuple[Text, Text], Place], bytes | None]

_STRETCH = re.compile(rb"\0\0(\d+)_stretch\0\0\n?")
_remembered_lines = lru_cache(maxsize=64)(differing_lines)


def line_changes(a: Text, b: Text) -> list[Hunk]:
    return _remembered_lines(a, b) if len(a.content) + len(b.content) < 2 * CACHED_BYTES else differing_lines(a, b)


class Meeting:
    """If `met`, `ours` and `theirs` are the changes in those places, and wherever both bring in one new word."""

    def __init__(self, base: Text, ours: Text, theirs: Text, by_lines: ByLines | None = None) -> None:
        self._base = base
        self.places = places(base, (ours, theirs), (line_changes(base, ours), line_changes(base, theirs)))
        for each in self.places:
            each.merged = by_lines(base, (ours, theirs), each) if by_lines and each.is_shared else None
        self._contested = contested(base, self.places, set((ours.words - base.words) & theirs.words) - COMMON_WORDS)
        self.contested = list(compress(self.places, self._contested))
        self.met = bool(self.contested)
        if not self.met:
            return
        parts: list[list[range | bytes]] = [[], [], []]
        hunks: list[list[Hunk]] = [[], []]
        sizes, done = [0, 0, 0], 0
        for number, place in enumerate((*self.contested, None)):
            if (place.start if place else len(base.lines)) > done:
                for n, part in enumerate(parts):
                    part.append(b"\0\0%d_stretch\0\0\n" % number)
                    sizes[n] += 1
            if not place:
                break
            for n, side in enumerate((ours, theirs)):
                i, j = sizes[0] - place.start, sizes[n + 1] - place.runs[n].start
                worded = (h for h in place.hunks[n] if base.keys[h.a_start : h.a_end] != side.keys[h.b_start : h.b_end])
                hunks[n] += [Hunk(h.a_start + i, h.a_end + i, h.b_start + j, h.b_end + j) for h in worded]
            for n, run in enumerate((range(place.start, place.end), *place.runs)):
                parts[n].append(run)
                sizes[n] += len(run)
            done = place.end
        old, *sides = (Tokens(text.excerpt(part)) for text, part in zip((base, ours, theirs), parts, strict=True))
        self.ours, self.theirs = (Side(old, side, changed) for side, changed in zip(sides, hunks, strict=True))

    def theirs_elsewhere(self) -> int:
        """In how many of the other places their side changed words."""
        apart = (place for place, met in zip(self.places, self._contested, strict=True) if not met)
        return sum(words_of(place.removed[1]) != words_of(place.added[1]) for place in apart)

    def assembly(self) -> Assembly:
        return Assembly(self.ours, self.theirs)

    def content(self, assembly: Assembly | None, take: tuple[bool, bool] = (True, True)) -> bytes:
        """The whole text. Without an assembly, the places where the changes meet are as theirs has them."""
        stretches: list[list[bytes]] = [[]]
        done = 0
        for place, met in zip(self.places, self._contested, strict=True):
            side = 1 if place.hunks[1] else 0
            if met and assembly:
                stretches[-1] += self._base.lines[done : place.start]
                stretches.append([])
            elif not met and place.merged is not None:
                stretches[-1] += (*self._base.lines[done : place.start], place.merged)
            elif met or take[side]:
                stretches[-1] += (*self._base.lines[done : place.start], place.sides[1 if met else side])
            else:
                continue
            done = place.end
        stretches[-1] += self._base.lines[done:]
        if not assembly:
            return b"".join(stretches[0])
        return _STRETCH.sub(lambda found: b"".join(stretches[int(found[1])]), assembly.content())
