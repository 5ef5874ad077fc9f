"""Two definitions often end alike, so a diff may show the removal of one as that of the other's end and its start.

What the other side changed in the removed one then merges cleanly into its neighbour.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from tessera.merge.changes import Change
from tessera.merge.languages.model import Language, text
from tessera.merge.syntax import Syntax
from tessera.merge.text import indent_at

if TYPE_CHECKING:
    from tree_sitter import Node

_CODE = re.compile(rb"^([ \t]*+)(\S.*)", re.MULTILINE)


class _Owner(NamedTuple):
    name: bytes
    named_at: int


def lost_owner(merged: Syntax, changes: list[Change], sides: Callable[[int], Syntax]) -> bytes | None:
    """A definition or key in which one side made a change that is now in another one, which that side has too."""
    owner_of = cache(_owner)

    def owners(syntax: Syntax, at: int) -> list[_Owner]:
        """What has a name, begins on an earlier line and holds this byte; outermost first."""
        region, line_start = syntax.region_at(at), syntax.content.rfind(b"\n", 0, at)
        outer = (node for node in region.path_to(at, at + 1) if node.start_byte < line_start)
        return [owner for node in outer if (owner := owner_of(region.language, node))]

    for index, (from_author, from_other) in enumerate((changes, changes[::-1])):
        gaps = _gaps(from_author)
        for start, end in from_other.new if gaps else ():
            longest = max(_CODE.finditer(merged.content, start, end), key=lambda line: len(line[2]), default=None)
            line = longest or _CODE.search(merged.content, start)
            if not line or (origin := from_author.origin(at := line.start(2))) < 0:
                continue
            now = owners(merged, at)
            suspects = {
                name
                for name, named_at in now
                if from_author.origin(named_at) >= 0
                for depth, places in gaps.items()
                if depth <= len(indent_at(merged.content, named_at))
                and bisect_left(places, named_at) < bisect_right(places, at)
            }
            then = [owner.name for owner in owners(sides(index), origin)] if suspects else []
            if suspects.difference(then) and (lost := set(then).difference(owner.name for owner in now)):
                return min(lost, key=then.index)
    return None


def _gaps(change: Change) -> dict[int, list[int]]:
    """Where lines were removed, by how far the outermost of them was indented."""
    gaps: dict[int, list[int]] = {}
    for old, new in zip(change.old, change.new, strict=True):
        if depths := [len(line[1]) for line in _CODE.finditer(change.before, *old)]:
            gaps.setdefault(min(depths), []).append(new[0])
    return gaps


def _owner(language: Language, node: Node) -> _Owner | None:
    label, spelled = language.labels.get(node.type), language.name_nodes(node)
    own = spelled[0] if len(spelled) == 1 else None
    name = (label and label(node)) or text(own)
    return _Owner(name.removeprefix(b"declare "), (own or node).start_byte) if name else None
