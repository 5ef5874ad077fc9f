"""A merge without the code that neither side came near, so that checking it costs as the changes do.

An excerpt can only acquit. Whatever looks wrong in it, or needs a search of the file, is judged on the whole text.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, chain, count, groupby

from tessera.merge.items import Item, root_item
from tessera.merge.languages.model import Language, Order
from tessera.merge.lines import Chunk
from tessera.merge.memory import remembered
from tessera.merge.syntax import parse
from tessera.merge.text import words

_REST_OF_LINE = re.compile(rb"[ \t\r]*\n")
_BLOCKS = (Order.MEMBERS, Order.STATEMENTS, Order.CASCADE, Order.SIBLINGS, Order.LIST, Order.CASES)
_SMALLEST, _WORTH_OPENING = 2000, 300  # bytes of a file, and of an item


class _Part:
    """An item of the base. Its lines, `cut`, can go if nothing changed in `reach`: from one neighbour to the other."""

    def __init__(self, item: Item, before: Item | None = None, after: Item | None = None, last: int = 0) -> None:
        self.item, self.cut = item, None
        if before and after and item.start < last and item.order in _BLOCKS and item.is_named:
            above, own = (_REST_OF_LINE.match(item.syntax.content, _end_of(each)) for each in (before, item))
            is_heredoc = any(each.node.is_extra and not each.is_comment for each in (item, after))
            if above and own and not is_heredoc:
                self.cut, self.reach = (above.end(), own.end()), (before.end - 1, after.start + 1)
                self.name = words(item.key.partition(b"\0")[0])[-1:]

    @cached_property
    def inside(self) -> list[_Part]:
        children = self.item.children if len(self.item.text) > _WORTH_OPENING else []
        # The last of a block stays, so that the block is not left empty or ending in a comma.
        last = {each.container: each.start for each in children if each.is_named and not each.is_comment}
        lasts = (last.get(each.container, 0) for each in children)
        return list(map(_Part, children, [None, *children], [*children[1:], None], lasts))

    @cached_property
    def heading(self) -> tuple[int, int]:
        """What stands above a type's members, such as `@dataclass` or `(Enum)`, and sets the rules for them."""
        item, content = self.item, self.item.syntax.content
        above = max(0, content.rfind(b"\n", 0, item.node.start_byte))
        return above, content.find(b"\n", item.core.start_byte) if item.kind in item.syntax.language.types else -1


def is_worth_cutting(base: bytes) -> bool:
    """Taking a base apart costs about as much as one check of the whole, so that waits until it is merged again."""
    return len(base) >= _SMALLEST and next(_merges_with(base)) > 0


def excerpt(language: Language, base: bytes, by_lines: list[Chunk], merged: bytes) -> list[bytes]:
    """Base, left, right and the merged text, each without the same lines."""
    chunks = [chunk for chunk in by_lines if any(chunk)]
    starts = [0, *accumulate(len(chunk.base) for chunk in chunks)]
    is_same = [chunk.base == chunk.left == chunk.right for chunk in chunks]
    changed = (chunk.left + b" " + chunk.right for chunk, same in zip(chunks, is_same, strict=True) if not same)
    # A new namesake may collide with a definition, once the other side has joined the blocks that they are in.
    written = set(words(b" ".join(changed)))

    def is_untouched(start: int, end: int) -> bool:
        at = bisect_right(starts, start) - 1
        return end < start or (is_same[at] and end <= starts[at + 1])

    def cuts(outer: _Part) -> Iterator[tuple[int, int]]:
        for part in outer.inside:
            if part.cut and written.isdisjoint(part.name) and is_untouched(*part.reach):
                yield part.cut
            elif part.inside and is_untouched(*part.heading):
                yield from cuts(part)

    pieces, done = [], 0
    for at, group in groupby(cuts(_whole(language, base)), lambda cut: bisect_right(starts, cut[0]) - 1):
        first, *inner, last = chain.from_iterable(group)
        if (found := merged.find(base[first:last], done)) >= 0:
            kept = b"".join(base[start:end] for start, end in zip(inner[::2], inner[1::2], strict=True))
            pieces += [merged[done:found], kept]
            done = found + last - first
            text = base[starts[at] : first] + kept + base[last : starts[at + 1]]
            chunks[at] = Chunk(text, text, text, text)
    inputs = (b"".join(getattr(chunk, side) for chunk in chunks) for side in ("base", "left", "right"))
    return [*inputs, b"".join([*pieces, merged[done:]])]


@remembered(32)
def _merges_with(base: bytes) -> Iterator[int]:
    return count()


@remembered(16)
def _whole(language: Language, base: bytes) -> _Part:
    return _Part(root_item(parse(language, base)))


def _end_of(item: Item) -> int:
    return item.end + len(item.separator) + len(item.remark)
