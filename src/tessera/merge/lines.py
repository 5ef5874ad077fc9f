"""Three-way merge of lines, or of any other pieces of text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from tessera.merge.diff import Hunk, split_lines
from tessera.merge.linediff import line_hunks
from tessera.merge.memory import remembered

T = TypeVar("T")
BASE, LEFT, RIGHT = range(3)


class Chunk(NamedTuple):
    """One stretch of a file in its three versions, and what it merges to: None for a conflict."""

    base: bytes
    left: bytes
    right: bytes
    merged: bytes | None

    def version(self, side: int) -> bytes:
        return (self.base, self.left, self.right)[side] if self.merged is None else self.merged


def pick(base: T, left: T, right: T) -> T | None:
    """The three-way merge of a value that has no parts."""
    if left == base:
        return right
    return left if right in (base, left) else None


def merge_lines(base: bytes, left: bytes, right: bytes) -> list[Chunk]:
    """Merge as git does: changes that touch each other conflict."""
    sides = lines_of(base), lines_of(left), lines_of(right)
    return _merge(sides, changed_lines(base, left), changed_lines(base, right), touching=False)


def merge_pieces(
    base: Sequence[bytes],
    left: Sequence[bytes],
    right: Sequence[bytes],
    *,
    touching: bool = False,
) -> list[Chunk]:
    """With `touching`, changes to neighbouring pieces merge, as long as their order is certain."""
    return _merge((base, left, right), line_hunks(base, left), line_hunks(base, right), touching)


lines_of = remembered(32)(split_lines)


@remembered(16)
def changed_lines(base: bytes, side: bytes) -> list[Hunk]:
    return line_hunks(lines_of(base), lines_of(side))


def _merge(sides: Sequence[Sequence[bytes]], left: list[Hunk], right: list[Hunk], touching: bool) -> list[Chunk]:
    base, chunks, done = sides[BASE], [], 0
    for spans in _clusters(left, right, touching):
        same = b"".join(base[done : spans[BASE].start])
        old, ours, theirs = (b"".join(side[span]) for side, span in zip(sides, spans, strict=True))
        chunks += [Chunk(same, same, same, same), Chunk(old, ours, theirs, pick(old, ours, theirs))]
        done = spans[BASE].stop
    same = b"".join(base[done:])
    return [*chunks, Chunk(same, same, same, same)]


def is_clean(chunks: Sequence[Chunk]) -> bool:
    return all(chunk.merged is not None for chunk in chunks)


def joined(chunks: Sequence[Chunk], side: int = LEFT) -> bytes:
    """The merged text, with `side` wherever there is a conflict."""
    return b"".join(chunk.version(side) for chunk in chunks)


def _clusters(left: list[Hunk], right: list[Hunk], touching: bool) -> Iterator[tuple[slice, slice, slice]]:
    changes = sorted([*((hunk, LEFT) for hunk in left), *((hunk, RIGHT) for hunk in right)])
    shift = [0, 0, 0]
    at = 0
    while at < len(changes):
        last = changes[at][0]
        start, end, before = last.a_start, last.a_end, shift.copy()
        first = at
        while at < len(changes):
            hunk, side = changes[at]
            apart = hunk.a_start > end or (touching and hunk.a_start == end and _order_is_certain(last, hunk))
            if at > first and apart:
                break
            if hunk.a_end >= end:
                last, end = hunk, hunk.a_end
            shift[side] = hunk.b_end - hunk.a_end
            at += 1
        yield (
            slice(start, end),
            slice(start + before[LEFT], end + shift[LEFT]),
            slice(start + before[RIGHT], end + shift[RIGHT]),
        )


def _order_is_certain(first: Hunk, second: Hunk) -> bool:
    """Only if both grow could either have meant its new pieces for the place between them."""
    return any(hunk.b_end - hunk.b_start <= hunk.a_end - hunk.a_start for hunk in (first, second))
