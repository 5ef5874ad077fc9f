"""Two definitions often end alike, so a diff may show the removal of one as that of the other's end and its start.

What the other side changed in the removed one then merges cleanly into its neighbour.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache
from itertools import zip_longest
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
    node: Node


def lost_owner(merged: Syntax, changes: list[Change], sides: Callable[[int], Syntax]) -> bytes | None:
    """A definition or key in which one side made a change that is now in another one, which that side has too."""
    owner_of = cache(_owner)

    def owners(syntax: Syntax, at: int, before: int) -> list[_Owner]:
        """What has a name, holds this byte and begins before that one; outermost first."""
        region = syntax.region_at(at)
        outer = (node for node in region.path_to(at, at + 1) if node.start_byte < before)
        return [owner for node in outer if (owner := owner_of(region.language, node))]

    for index, (from_author, from_other) in enumerate((changes, changes[::-1])):
        gaps = _gaps(from_author)
        for old, new in zip(from_other.old, from_other.new, strict=True) if gaps else ():
            added, removed = _longest(merged.content, new), _longest(from_other.before, old)
            line = added or (removed and _CODE.search(merged.content, new[0]))
            if not line or (origin := from_author.origin(at := line.start(2))) < 0:
                continue
            now = owners(merged, at, line.start())
            for owner, inner in zip_longest(now, now[1:]):
                was_at = from_author.origin(owner.named_at)
                if was_at < 0 or not _has_gap(gaps, merged.content, owner.named_at, at):
                    continue
                side = sides(index)
                then = [each.name for each in owners(side, origin, origin - len(line[1]))]
                if owner.name in then or not (lost := [name for name in then if all(name != o.name for o in now)]):
                    continue
                merged.require_whole()
                theirs = b"".join(text(o.node) for o in owners(side, was_at, was_at + 1) if o.name == owner.name)
                # This diff may have slid too, and the change be just where its author made it.
                is_meant = added[2].rstrip() in theirs if added else removed and removed[2].rstrip() not in theirs
                # A member that is new to the owner was moved there on purpose, and its edits follow it.
                is_moved = inner and _line_at(merged.content, inner.named_at) not in theirs
                if not (is_meant or is_moved):
                    return lost[0]
    return None


def _longest(content: bytes, span: tuple[int, int]) -> re.Match[bytes] | None:
    return max(_CODE.finditer(content, *span), key=lambda line: len(line[2]), default=None)


def _gaps(change: Change) -> dict[int, list[int]]:
    """Where lines were removed, by how far the outermost of them was indented."""
    gaps: dict[int, list[int]] = {}
    for old, new in zip(change.old, change.new, strict=True):
        if depths := [len(line[1]) for line in _CODE.finditer(change.before, *old)]:
            gaps.setdefault(min(depths), []).append(new[0])
    return gaps


def _has_gap(gaps: dict[int, list[int]], content: bytes, start: int, end: int) -> bool:
    """Whether a line that may have ended the block at `start` was removed before `end`."""
    indent = len(indent_at(content, start))
    return any(depth <= indent and bisect_left(at, start) < bisect_right(at, end) for depth, at in gaps.items())


def _line_at(content: bytes, offset: int) -> bytes:
    return content[content.rfind(b"\n", 0, offset) + 1 : content.find(b"\n", offset)].strip()


def _owner(language: Language, node: Node) -> _Owner | None:
    label, spelled = language.labels.get(node.type), language.name_nodes(node)
    own = spelled[0] if len(spelled) == 1 else None
    name = (label and label(node)) or text(own)
    return _Owner(name.removeprefix(b"declare "), (own or node).start_byte, node) if name else None
