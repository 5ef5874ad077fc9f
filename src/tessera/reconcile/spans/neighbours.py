"""Changes to neighbouring lines that have nothing to do with each other. Merged by lines, every byte stays."""

from typing import NamedTuple

from tessera.merge.diff import Hunk, common_ends, matching_blocks
from tessera.reconcile.spans.lines import Place, is_whole
from tessera.reconcile.spans.nesting import CLOSERS, OPENERS, continues, indent_of
from tessera.reconcile.spans.text import Text, decorates, split_tokens, words_of

_REACH = 4  # how many hunks on to look for a neighbour


class _Edit(NamedTuple):
    hunk: Hunk
    base: Text
    side: Text

    @property
    def is_addition(self) -> bool:
        return self.hunk.a_start == self.hunk.a_end

    @property
    def is_one_line(self) -> bool:
        return self.hunk.a_end - self.hunk.a_start == 1 == self.hunk.b_end - self.hunk.b_start

    def runs(self) -> tuple[tuple[Text, int, int], ...]:
        return (self.base, self.hunk.a_start, self.hunk.a_end), (self.side, self.hunk.b_start, self.hunk.b_end)

    def first_lines(self) -> list[bytes]:
        return [text.lines[start] for text, start, _ in self.runs()]

    def old_and_new(self) -> list[list[bytes]]:
        return [text.keys[start:end] for text, start, end in self.runs()]

    def indents(self) -> set[int]:
        firsts = (next((text.lines[n] for n in range(i, j) if text.keys[n]), None) for text, i, j in self.runs())
        return {indent_of(line) for line in firsts if line}

    def added(self) -> set[bytes]:
        """The first lines of the statements that it adds."""
        side, indents = self.side, self.indents()
        lines = (n for n in range(self.hunk.b_start, self.hunk.b_end) if indent_of(side.lines[n]) in indents)
        return {side.keys[n] for n in lines if words_of(side.keys[n]) and not continues(side.keys[n])}

    def stands_alone(self) -> bool:
        old, new = self.old_and_new()
        if b"".join(old) == b"".join(new):
            return False  # a formatter's work, or the comma before a new item
        if self.hunk.b_start < self.hunk.b_end and not self.side.lines[self.hunk.b_end - 1].endswith(b"\n"):
            return False
        return self.is_one_line or all(is_whole(*run) for run in self.runs())


# What orders an edit, the number of its side, and the edit.
_Ranked = tuple[tuple[int, int, bool, int], int, _Edit]


def merged_by_lines(base: Text, sides: tuple[Text, Text], place: Place, hidden: bool) -> bytes | None:
    """Both sides' changes to the place, unless they touch. With `hidden`, our side never saw what theirs adds."""
    ranked: list[_Ranked] = []
    for number, (side, hunks) in enumerate(zip(sides, place.hunks, strict=True)):
        for hunk in _with_wraps_joined(base, side, hunks):
            is_first = hidden and number == 0 and _clings_above(side, hunk)
            ranked.append(((hunk.a_start, hunk.a_end, not is_first, -number), number, _Edit(hunk, base, side)))
    ranked.sort(key=lambda each: each[0])
    if not all(edit.stands_alone() for _, _, edit in ranked):
        return None
    ranked = _with_shared_lines_merged(ranked) if hidden and base.grammar else ranked
    for n, (_, number, first) in enumerate(ranked):
        following = next((edit for _, other, edit in ranked[n + 1 : n + _REACH] if other != number), None)
        if following and _touch(first, following):
            return None
    lines: list[bytes] = []
    done = place.start
    for _, _, (hunk, _, side) in ranked:
        if hunk.a_start < done:
            return None
        lines += (*base.lines[done : hunk.a_start], *side.lines[hunk.b_start : hunk.b_end])
        done = hunk.a_end
    lines += base.lines[done : place.end]
    # Blank lines that set an addition off from text which is gone must not begin or end the file.
    edges = [*lines[: place.start == 0], *lines[len(lines) - (place.end == len(base.lines)) :]]
    return b"".join(lines) if all(map(bytes.strip, edges)) else None


def _with_shared_lines_merged(ranked: list[_Ranked]) -> list[_Ranked]:
    """A line with one foreign word, which we changed elsewhere, gets its own word back however much we changed."""
    kept: list[_Ranked] = []
    for rank, number, ours in ranked:
        theirs = kept[-1][2] if kept and number == 0 and ours.is_one_line else None
        is_shared = theirs and theirs.is_one_line and theirs.hunk.a_start == ours.hunk.a_start
        if theirs and is_shared and (line := _reverted(ours, theirs)):
            kept[-1] = rank, number, _Edit(ours.hunk._replace(b_start=0, b_end=1), ours.base, Text(line, True))
        else:
            kept.append((rank, number, ours))
    return kept


def _reverted(ours: _Edit, theirs: _Edit) -> bytes | None:
    old, new, other = map(split_tokens, (*ours.first_lines(), theirs.first_lines()[1]))
    head, tail = common_ends(old, other)
    if not len(old) == len(other) == head + tail + 1 or not words_of(old[head]):
        return None
    for i, j, size in matching_blocks(old, new):
        if i < head < i + size - 1:
            new[j + head - i] = other[head]
            return b"".join(new)
    return None


def _with_wraps_joined(base: Text, side: Text, hunks: list[Hunk]) -> list[Hunk]:
    """Putting lines into a new block, or taking them out of one, is a single change to whole statements."""
    runs: list[list[Hunk]] = []
    for hunk in hunks:
        if runs and not any(base.keys[runs[-1][-1].a_end : hunk.a_start]):
            runs[-1].append(hunk)
        else:
            runs.append([hunk])
    joined = []
    for run in runs:
        whole = _Edit(Hunk(run[0].a_start, run[-1].a_end, run[0].b_start, run[-1].b_end), base, side)
        same = (h for h in run if base.keys[h.a_start : h.a_end] == side.keys[h.b_start : h.b_end])
        laid_out = [(base.lines[h.a_start], side.lines[h.b_start]) for h in same]
        is_wrap = laid_out and all(old.lstrip() == new.lstrip() for old, new in laid_out) and len(whole.indents()) == 1
        joined += [whole.hunk] if is_wrap else run
    return joined


def may_not_parse(place: Place) -> bool:
    """Whether merging by lines may have left a comma too few or too many, or a block empty."""
    return place.merged is not None and (all(place.removed) or any(b",\n" in side for side in place.sides))


def _clings_above(side: Text, hunk: Hunk) -> bool:
    """Whether added lines go on from the line above, and are set off from the one below."""
    above, below = side.keys[max(hunk.b_start - 1, 0) : hunk.b_start + 1], side.keys[hunk.b_end - 1 : hunk.b_end + 1]
    return all(above) and not all(below)


def _touch(first: _Edit, second: _Edit) -> bool:
    base, end, start = first.base, first.hunk.a_end, second.hunk.a_start
    if start < end or not first.added().isdisjoint(second.added()):
        return True
    if any(base.keys[end:start]):
        return False
    if any(decorates(key) for keys in first.old_and_new() for key in keys[-1:]):
        return True
    in_empty_list = 0 < end < len(base.keys) and base.keys[end - 1].endswith(OPENERS) and base.keys[end][:1] in CLOSERS
    if first.is_addition and second.is_addition and in_empty_list:
        return True  # they need a comma between them
    return not first.is_one_line and any(inner > outer for outer in first.indents() for inner in second.indents())
