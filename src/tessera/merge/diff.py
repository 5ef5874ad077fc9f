"""A fast diff of two sequences of hashable items, such as lines or tokens."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, count
from operator import ne
from typing import NamedTuple

# An exact longest common subsequence takes one bit per pair of items.
_EXACT_PAIRS = 16_000_000
_WINDOW = 4000


class Block(NamedTuple):
    """`a[a : a + size] == b[b : b + size]`."""

    a: int
    b: int
    size: int


class Hunk(NamedTuple):
    """`a[a_start:a_end]` became `b[b_start:b_end]`."""

    a_start: int
    a_end: int
    b_start: int
    b_end: int


def split_lines(content: bytes) -> list[bytes]:
    """Split as git does: after each LF, keeping it."""
    if b"\r" not in content or content.count(b"\r") == content.count(b"\r\n"):
        return content.splitlines(keepends=True)
    *whole, rest = content.split(b"\n")
    return [line + b"\n" for line in whole] + ([rest] if rest else [])


def common_ends(a: Sequence[object], b: Sequence[object]) -> tuple[int, int]:
    """The lengths of the common prefix and, in what is left, the common suffix."""
    shorter = min(len(a), len(b))
    prefix = next(compress(count(), map(ne, a, b)), shorter)
    suffix = next(compress(count(), map(ne, reversed(a), reversed(b))), shorter)
    return prefix, min(suffix, shorter - prefix)


def matching_blocks(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[Block]:
    """The runs that `a` and `b` share: in order, maximal, never empty, and with no sentinel at the end."""
    prefix, suffix = common_ends(a, b)
    blocks = [Block(0, 0, prefix)]
    if prefix + suffix < min(len(a), len(b)):
        ids: dict[Hashable, int] = {}
        fresh = count()
        x = list(map(ids.setdefault, a[prefix : len(a) - suffix], fresh))
        y = list(map(ids.setdefault, b[prefix : len(b) - suffix], fresh))
        blocks += _match(x, y, prefix, prefix)
    blocks.append(Block(len(a) - suffix, len(b) - suffix, suffix))
    return _joined(blocks)


def hunks(a: Sequence[Hashable], b: Sequence[Hashable]) -> list[Hunk]:
    """The changes between the matching blocks."""
    found = []
    i = j = 0
    for block in (*matching_blocks(a, b), Block(len(a), len(b), 0)):
        if i < block.a or j < block.b:
            found.append(Hunk(i, block.a, j, block.b))
        i, j = block.a + block.size, block.b + block.size
    return found


def increasing(pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Of pairs sorted by first member, the longest run whose second members increase too."""
    tails: list[int] = []
    lengths = []
    for _, value in pairs:
        length = bisect_left(tails, value)
        tails[length : length + 1] = [value]
        lengths.append(length)
    run = []
    wanted = len(tails) - 1
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == wanted:
            run.append(pair)
            wanted -= 1
    return run[::-1]


def _match(x: list[int], y: list[int], at_x: int, at_y: int) -> list[Block]:
    if len(x) * len(y) <= _EXACT_PAIRS:
        return _exact(x, y, at_x, at_y)
    blocks: list[Block] = []
    i = j = 0
    for next_i, next_j in (*_cuts(x, y), (len(x), len(y))):
        blocks += _windowed(x[i:next_i], y[j:next_j], at_x + i, at_y + j)
        i, j = next_i, next_j
    return blocks


def _cuts(x: list[int], y: list[int]) -> list[tuple[int, int]]:
    """Places to split a large problem: items, or failing that runs of items, that occur once on each side."""
    for width in (1, 8, 64):
        runs_x, runs_y = (list(map(hash, zip(*(s[k:] for k in range(width)), strict=False))) for s in (x, y))
        seen_x, seen_y = Counter(runs_x), Counter(runs_y)
        place = {run: j for j, run in enumerate(runs_y) if seen_y[run] == 1 and seen_x.get(run) == 1}
        anchors = increasing([(i, place[run]) for i, run in enumerate(runs_x) if run in place])
        if len(anchors) * 100 >= min(len(x), len(y)):
            break
    cuts = [(0, 0)]
    for anchor, following in zip(anchors, [*anchors[1:], (len(x), len(y))], strict=False):
        if max(following[0] - cuts[-1][0], following[1] - cuts[-1][1]) > 500:
            cuts.append(anchor)
    return cuts[1:]


def _windowed(x: list[int], y: list[int], at_x: int, at_y: int) -> list[Block]:
    """Exact where that is cheap; otherwise window by window, trusting the first half of each."""
    blocks: list[Block] = []
    i = j = 0
    while (len(x) - i) * (len(y) - j) > _EXACT_PAIRS:
        found = _exact(x[i : i + _WINDOW], y[j : j + _WINDOW], i, j)
        trusted = [block for block in found if block.a + block.b < i + j + _WINDOW]
        blocks += [Block(at_x + block.a, at_y + block.b, block.size) for block in trusted]
        end_i, end_j = (trusted[-1].a + trusted[-1].size, trusted[-1].b + trusted[-1].size) if trusted else (i, j)
        skip = max(0, _WINDOW // 4 - (end_i - i + end_j - j))
        i, j = min(end_i + skip, len(x)), min(end_j + skip, len(y))
    return blocks + _exact(x[i:], y[j:], at_x + i, at_y + j)


def _exact(x: list[int], y: list[int], at_x: int, at_y: int) -> list[Block]:
    from rapidfuzz.distance import Indel

    return [Block(at_x + m.a, at_y + m.b, m.size) for m in Indel.editops(x, y).as_matching_blocks() if m.size]


def _joined(blocks: Iterable[Block]) -> list[Block]:
    joined: list[Block] = []
    for block in blocks:
        if joined and (last := joined[-1]).a + last.size == block.a and last.b + last.size == block.b:
            joined[-1] = Block(last.a, last.b, last.size + block.size)
        elif block.size:
            joined.append(block)
    return joined
