"""Line diffs whose hunks lie where a person would put them, and the places where two of them meet."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from operator import ne
from typing import Any

from tessera.merge.diff import Hunk, hunks
from tessera.reconcile.spans.blocks import nested_hunks
from tessera.reconcile.spans.nesting import continues, indent_of
from tessera.reconcile.spans.text import Text, block_name, telling_words, words_of

# The cost of a run of added or removed items lying at `start` to `end`, in the first (False) or second sequence.
Placement = Callable[[bool, int, int], Any]
_FURTHEST_SLIDE = 200
_RARE = 8
_MOST_COUNTED = 100


def slid(found: list[Hunk], a: Sequence[object], b: Sequence[object], cost: Placement) -> list[Hunk]:
    """Move each pure addition or removal to its best equivalent place, joining those that can meet."""
    done: list[Hunk] = []
    todo = found[::-1]
    while todo:
        hunk = todo.pop()
        added = hunk.a_start == hunk.a_end
        if not added and hunk.b_start != hunk.b_end:
            done.append(hunk)
            continue
        items, start, end = (b, hunk.b_start, hunk.b_end) if added else (a, hunk.a_start, hunk.a_end)
        room_up = hunk.a_start - (done[-1].a_end if done else 0)
        room_down = (todo[-1].a_start if todo else len(a)) - hunk.a_end
        up = down = 0
        while up < min(room_up, _FURTHEST_SLIDE) and items[start - up - 1] == items[end - up - 1]:
            up += 1
        while down < min(room_down, _FURTHEST_SLIDE) and items[start + down] == items[end + down]:
            down += 1
        if done and up == room_up and _same_kind(done[-1], added):
            first = done.pop()
            todo.append(Hunk(first.a_start, hunk.a_end - up, first.b_start, hunk.b_end - up))
        elif todo and down == room_down and _same_kind(todo[-1], added):
            last = todo.pop()
            todo.append(Hunk(hunk.a_start + down, last.a_end, hunk.b_start + down, last.b_end))
        else:
            shifts = range(down, -up - 1, -1)
            by = min(shifts, key=lambda by: cost(added, start + by, end + by)) if up or down else 0
            done.append(Hunk(*(bound + by for bound in hunk)))
    return done


def _same_kind(hunk: Hunk, added: bool) -> bool:
    return hunk.a_start == hunk.a_end if added else hunk.b_start == hunk.b_end


def changed_lines(a: Text, b: Text) -> list[Hunk]:
    """The lines that differ in more than layout."""

    def cost(added: bool, start: int, end: int) -> tuple[bool, int, bool]:
        text = b if added else a
        keys = text.keys
        first = next((i for i in range(start, end) if keys[i]), start)
        after_blank = first == 0 or not keys[first - 1]
        return continues(keys[first]), indent_of(text.lines[first]), not after_blank

    plain = slid(hunks(a.keys, b.keys), a.keys, b.keys, cost)
    return plain if _respects_blocks(a, b, plain) else nested_hunks(a, b)


def _respects_blocks(a: Text, b: Text, found: list[Hunk]) -> bool:
    """Whether a flat diff only adds, removes and replaces whole statements, and changes blocks' first lines."""
    added = {key for hunk in found for key in b.keys[hunk.b_start : hunk.b_end]}
    if any(a.keys[i] in added and a.is_unique(i) for hunk in found for i in range(hunk.a_start, hunk.a_end)):
        return False
    return all(
        (is_whole(a, i, end_i) and is_whole(b, j, end_j))
        or (end_i - i == 1 == end_j - j and block_name(a.lines[i]) == block_name(b.lines[j]))
        for i, end_i, j, end_j in found
    )


def is_whole(text: Text, start: int, end: int) -> bool:
    """Whether the lines are whole statements, going by their indentation."""
    keys = text.keys
    lines = [n for n in range(start, end) if keys[n]]
    if not lines:
        return True
    indents = [indent_of(text.lines[n]) for n in lines]
    following = next((n for n in range(end, len(keys)) if keys[n]), None)
    goes_on = following is not None and indent_of(text.lines[following]) + continues(keys[following]) > indents[0]
    return not (goes_on or continues(keys[lines[0]]) or min(indents) < indents[0])


def differing_lines(a: Text, b: Text) -> list[Hunk]:
    """The lines that differ at all."""
    found = []
    i = j = 0
    for hunk in (*changed_lines(a, b), Hunk(len(a.lines), len(a.lines), len(b.lines), len(b.lines))):
        ours, theirs = a.lines[i : hunk.a_start], b.lines[j : hunk.b_start]
        if ours != theirs:
            found += [Hunk(i + k, i + k + 1, j + k, j + k + 1) for k in compress(count(), map(ne, ours, theirs))]
        found.append(hunk)
        i, j = hunk.a_end, hunk.b_end
    return found[:-1]


@dataclass
class Place:
    """Base lines `start` to `end`, and what each of two sides has there."""

    start: int
    end: int
    hunks: list[list[Hunk]] = field(default_factory=lambda: [[], []])
    runs: list[range] = field(default_factory=list)
    sides: list[bytes] = field(default_factory=list)
    merged: bytes | None = None  # both sides' changes, if they only lie next to each other
    removed: list[bytes] = field(default_factory=lambda: [b"", b""])
    added: list[bytes] = field(default_factory=lambda: [b"", b""])

    @property
    def is_shared(self) -> bool:
        return all(self.hunks)


def places(base: Text, sides: tuple[Text, Text], changes: tuple[list[Hunk], list[Hunk]]) -> list[Place]:
    """Group both sides' hunks, each group with an unchanged line of its own before and after it."""
    keys = base.keys
    found: list[Place] = []
    bounds: list[list[int]] = []
    growth = [0, 0]
    for hunk, side in sorted((hunk, n) for n in (0, 1) for hunk in changes[n]):
        start, end = hunk.a_start - 1, hunk.a_end
        while start > 0 and not keys[start]:
            start -= 1
        while end < len(keys) and not keys[end]:
            end += 1
        start, end = max(start, 0), min(end + 1, len(keys))
        if not found or (start >= found[-1].end and start > found[-1].start):
            found.append(Place(start, end))
            bounds.append(growth + growth)
        place = found[-1]
        place.end = max(place.end, end)
        place.hunks[side].append(hunk)
        place.removed[side] += b"".join(base.lines[hunk.a_start : hunk.a_end])
        place.added[side] += b"".join(sides[side].lines[hunk.b_start : hunk.b_end])
        growth[side] = bounds[-1][2 + side] = hunk.b_end - hunk.a_end
    for place, bound in zip(found, bounds, strict=True):
        place.runs = [range(place.start + bound[s], place.end + bound[2 + s]) for s in (0, 1)]
        place.sides = [b"".join(side.lines[run.start : run.stop]) for side, run in zip(sides, place.runs, strict=True)]
    return found


def contested(base: Text, found: list[Place], wanted: set[bytes]) -> list[bool]:
    """Which places both sides changed, or received text that one side moved out of such a place."""
    both = [place.is_shared and place.merged is None for place in found]
    if not any(both) and not wanted:
        return both
    # A line is known again by one rare word, or by all of its words.
    marks: list[list[set[bytes]]] = []
    for side in (0, 1):
        lines = {line for place in compress(found, both) for line in place.removed[side].splitlines()}
        whole = list(filter(None, map(telling_words, lines)))
        words = set().union(*whole)
        if len(words) <= _MOST_COUNTED:
            words = {word for word in words if base.content.count(word) <= _RARE}
        marks.append([words | wanted, *(each for each in whole if each.isdisjoint(words))])

    def receives(place: Place, side: int) -> bool:
        rare, *lines = marks[side]
        added = set(words_of(place.added[side]))
        return not rare.isdisjoint(added) or any(line <= added for line in lines)

    return [met or receives(place, 0) or receives(place, 1) for place, met in zip(found, both, strict=True)]
