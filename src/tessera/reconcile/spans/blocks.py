"""A line diff that follows the nesting: two lines match only if the blocks that they are in do.

A flat diff matches the `}` or `return x` of one block with that of another, and so moves text between blocks.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from tessera.merge.diff import Hunk, common_ends, increasing, matching_blocks
from tessera.reconcile.spans.likeness import has_same_body
from tessera.reconcile.spans.text import Text, block_name

# A line with the block that it opens.
Node = range
Siblings = Sequence[Node]


def nested_hunks(a: Text, b: Text) -> list[Hunk]:
    found = []
    for (i, j), (next_i, next_j) in pairwise([(-1, -1), *_Matching(a, b).pairs(), (len(a.keys), len(b.keys))]):
        i, j = i + 1, j + 1
        while i < next_i and j < next_j and not a.keys[i] and not b.keys[j]:
            i, j = i + 1, j + 1
        while i < next_i and j < next_j and not a.keys[next_i - 1] and not b.keys[next_j - 1]:
            next_i, next_j = next_i - 1, next_j - 1
        if i < next_i or j < next_j:
            found.append(Hunk(i, next_i, j, next_j))
    return found


class _Matching:
    def __init__(self, a: Text, b: Text) -> None:
        self._a, self._b = a, b
        self._pairs: list[tuple[int, int]] = []
        self._waiting: list[tuple[Siblings, Siblings]] = [(a.children(-1), b.children(-1))]

    def pairs(self) -> list[tuple[int, int]]:
        while self._waiting:
            self._match(*self._waiting.pop())
        return sorted(self._pairs)

    def _match(self, ours: Siblings, theirs: Siblings) -> None:
        """The surest evidence comes first, and the next kind only fills the gaps that it leaves."""
        head, tail = common_ends([_content(self._a, x) for x in ours], [_content(self._b, y) for y in theirs])
        if head or tail:
            ends = [(n, n) for n in range(head)] + [(len(ours) - n, len(theirs) - n) for n in range(tail, 0, -1)]
            self._waiting += self._pair(ours, theirs, ends)
            return
        known = self._by_unique_lines(ours, theirs)
        in_order = _heaviest_run(known, [len(ours[m]) for m, _ in known])
        moved = set(known) - set(in_order)
        left, arrived = {ours[m] for m, _ in moved}, {theirs[n] for _, n in moved}
        gaps = self._pair(ours, theirs, in_order)
        gaps = [([x for x in xs if x not in left], [y for y in ys if y not in arrived]) for xs, ys in gaps]
        for label in (_content, _heading, _name):
            labelled = ((xs, ys, [label(self._a, x) for x in xs], [label(self._b, y) for y in ys]) for xs, ys in gaps)
            gaps = [gap for xs, ys, *labels in labelled for gap in self._pair(xs, ys, list(_common(*labels)))]
        for xs, ys in gaps:
            self._unwrap(xs, ys)

    def _pair(self, ours: Siblings, theirs: Siblings, pairs: list[tuple[int, int]]) -> list[tuple[Siblings, Siblings]]:
        """Returns the gaps that have something on both sides."""
        a, b = self._a, self._b
        for m, n in pairs:
            x, y = ours[m], theirs[n]
            if _content(a, x) == _content(b, y):
                self._pairs += zip(x, y, strict=True)
                continue
            if a.keys[x.start] == b.keys[y.start]:
                self._pairs.append((x.start, y.start))
            self._waiting.append((a.children(x.start), b.children(y.start)))
        bounds = pairwise([(-1, -1), *pairs, (len(ours), len(theirs))])
        return [(ours[m + 1 : p], theirs[n + 1 : q]) for (m, n), (p, q) in bounds if p - m > 1 and q - n > 1]

    def _shared(self, ours: Siblings, theirs: Siblings) -> Iterator[tuple[int, int, int, int]]:
        """The lines that each text has once, as the two nodes that hold them and their own numbers."""
        a, b = self._a, self._b
        place = {b.keys[j]: j for y in theirs for j in y}
        starts = [y.start for y in theirs]
        for m, x in enumerate(ours):
            for i in x:
                if (j := place.get(a.keys[i])) is not None and a.is_unique(i) and b.is_unique(j):
                    yield m, bisect_right(starts, j) - 1, i, j

    def _by_unique_lines(self, ours: Siblings, theirs: Siblings) -> list[tuple[int, int]]:
        a, b = self._a, self._b
        votes: Counter[tuple[int, int]] = Counter()
        for m, n, i, j in self._shared(ours, theirs):
            if _depth(a, i, ours[m]) == _depth(b, j, theirs[n]):
                votes[m, n] += len(a.keys) if i == ours[m].start else 1
        found: dict[int, int] = {}
        taken = set()
        for (m, n), count in votes.most_common():
            x, y = ours[m], theirs[n]
            if m in found or n in taken:
                continue
            if count >= len(a.keys) or _name(a, x) == _name(b, y) or has_same_body(a, x.start, b, y.start):
                found[m] = n
                taken.add(n)
        return sorted(found.items())

    def _unwrap(self, ours: Siblings, theirs: Siblings) -> None:
        """Lines that were put into a new block, or taken out of one, are still the same lines."""
        a, b = self._a, self._b
        if wrapping := _wrappers(a, ours, b, theirs):
            self._waiting.append((ours, _opened(b, theirs, wrapping)))
        elif wrapping := _wrappers(b, theirs, a, ours):
            self._waiting.append((_opened(a, ours, wrapping), theirs))


def _wrappers(text: Text, nodes: Siblings, other: Text, others: Siblings) -> set[Node]:
    """Those of the others that hold the first line of one of the nodes."""
    headings = {text.keys[node.start] for node in nodes}
    return {node for node in others if not headings.isdisjoint(other.keys[node.start + 1 : node.stop])}


def _opened(text: Text, nodes: Siblings, wrapping: set[Node]) -> Siblings:
    return [child for node in nodes for child in (text.children(node.start) if node in wrapping else [node])]


def _common(ours: Sequence[Hashable], theirs: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    return ((block.a + k, block.b + k) for block in matching_blocks(ours, theirs) for k in range(block.size))


def _heaviest_run(pairs: list[tuple[int, int]], weights: list[int]) -> list[tuple[int, int]]:
    """Those that kept their order. Of two that changed places, the smaller one moved."""
    if all(first[1] < second[1] for first, second in pairwise(pairs)):
        return pairs
    most = max(weights)
    lines = [(m, n * most + k) for (m, n), weight in zip(pairs, weights, strict=True) for k in range(weight)]
    return list(dict.fromkeys((m, place // most) for m, place in increasing(lines)))


def _depth(text: Text, line: int, node: Node) -> int:
    depth = 0
    while line > node.start:
        line, depth = text.parents[line], depth + 1
    return depth


def _content(text: Text, node: Node) -> Hashable:
    return tuple(text.keys[node.start : node.stop])


def _heading(text: Text, node: Node) -> Hashable:
    return text.keys[node.start]


def _name(text: Text, node: Node) -> Hashable:
    return (len(node) > 1 and block_name(text.lines[node.start])) or text.keys[node.start]


def strays(base: Text, side: Text, result: Text) -> list[tuple[bytes, bytes]]:
    """For each line of the side's own that the result has in other blocks: the path that it had, and the one it has."""
    keys = (side.key_set - base.key_set) & result.key_set
    ours, theirs = ({key: n for n, key in enumerate(text.keys) if key in keys} for text in (side, result))
    lines = ((ours[key], theirs[key]) for key in keys)
    paths = ((side.paths[i], result.paths[j]) for i, j in lines if side.is_unique(i) and result.is_unique(j))
    return [(old, new) for old, new in paths if old != new]
