"""Putting the chosen changes of two sides in order."""

from collections import defaultdict

from tessera.reconcile.spans.changes import Change, Side, Where
from tessera.reconcile.spans.layout import Layout, Token
from tessera.reconcile.spans.links import NONE
from tessera.reconcile.spans.nesting import continues
from tessera.reconcile.spans.text import decorates


class Assembly:
    """`ours` and `theirs` change one base."""

    def __init__(self, ours: Side, theirs: Side) -> None:
        self.ours, self.theirs = ours, theirs
        self.base = ours.base
        self.sides = (theirs, ours)
        # Changes that are not made; changes that remove their old tokens and add nothing; tokens that stay regardless.
        self.skipped: set[Change] = set()
        self.emptied: set[Change] = set()
        self.spared: set[int] = set()
        self.beside: set[Change] = set()  # skipped changes that still add their new tokens
        self.layout = Layout(ours, theirs)

    def content(self) -> bytes:
        return self.layout.content(self._order())

    def _order(self) -> list[Token]:
        self._placed: set[int] = set()
        self._tokens: list[Token] = []
        self._attached: dict[tuple[int, Where | None], list[tuple[Side, Change]]] = defaultdict(list)
        self._relocated: set[int] = set()
        for side in self.sides:
            for change in side.changes:
                if change.new and (change not in self.skipped or change in self.beside) and change not in self.emptied:
                    self._attached[self._anchor(side, change)].append((side, change))
                    if change.arrived:
                        self._relocated.update(side.origin[j] for j in change.new)
        self._hosts = {host for host, _ in self._attached}
        for i in range(len(self.base)):
            if i in self._hosts:
                self._insert(i, Where.LINES)
            if i not in self._relocated:
                self._place(i)
        # Two moves that each land inside the other's text leave tokens without a place.
        last = self._tokens.pop()
        for i in sorted(self._relocated - self._placed):
            self._place(i)
        return [*self._tokens, last]

    def _anchor(self, side: Side, change: Change) -> tuple[int, Where | None]:
        """The base token that a change goes with, should the other side move it."""
        at = change.old.start
        other = self.ours if side is self.theirs else self.theirs
        if change.where is Where.TAIL and other.moved and other.to[at if change.old else at - 1] == NONE:
            # Its own place is gone, so it goes with what is left of the line.
            line = range(self.base.starts[self.base.line[at - 1]], at)
            if (kept := max((i for i in line if other.to[i] != NONE), default=NONE)) in other.moved:
                return kept, Where.TAIL
        if change.old:
            return at, None
        if other.moved and side.new_keys(change) == [b")"] and self.base.begins_line(at) and other.to[at - 1] != NONE:
            # The bracket that wraps a list goes after whichever item is now the last.
            return max(self.base.of_line(self.base.line[at - 1]), key=other.to.__getitem__), Where.TAIL
        if change.where is Where.TAIL or change.travels:
            return at - 1, Where.TAIL
        if change.where is Where.LINES and other.moved:
            tokens = side.side
            parent = tokens.text.parents[tokens.line[change.new.start]]
            if parent != NONE and (opener := side.origin[tokens.starts[parent]]) in other.moved and opener < at:
                return max(other.moved.intersection(range(opener, at))), Where.TAIL
        return at, change.where

    def _place(self, i: int) -> None:
        if i in self._placed:
            return
        self._placed.add(i)
        host = i in self._hosts
        if host:
            self._insert(i, Where.HEAD)
            self._insert(i, None)
        ours, theirs = self.ours.to[i], self.theirs.to[i]
        if (ours != NONE and theirs != NONE) or not self._removed(i):
            self._tokens.append(Token(i, ours, theirs))
        if host:
            self._insert(i, Where.TAIL)

    def _removed(self, i: int) -> bool:
        if i in self.spared and i not in self.ours.removing:
            return False
        return any(i in side.removing and side.removing[i] not in self.skipped for side in self.sides)

    def _insert(self, host: int, where: Where | None) -> None:
        waiting = self._attached.pop((host, where), [])
        if where is Where.LINES and len(waiting) > 1:
            waiting = _in_reading_order(waiting)
        for side, change in waiting:
            for j in change.new:
                if not change.arrived:
                    self._tokens.append(Token(NONE, j, NONE) if side is self.ours else Token(NONE, NONE, j))
                elif side is self.ours or side.origin[j] not in self.ours.moved:
                    self._place(side.origin[j])


def _in_reading_order(waiting: list[tuple[Side, Change]]) -> list[tuple[Side, Change]]:
    """Lines that go on with the block above come first, and those that lead into the line below last.

    Each side keeps its own order.
    """
    shallowest: dict[Side, int] = {}
    first, last = dict(reversed(waiting)), dict(waiting)
    ranks = []
    for side, change in waiting:
        tokens, new = side.side, change.new
        shallowest[side] = min(tokens.indent(new.start), shallowest.get(side, tokens.indent(new.start)))
        leads_on = tokens.depth(new.start, new.stop) > 0 or tokens.indent(new.stop) > tokens.indent(new.start)
        comes_last = change is last[side] and (leads_on or decorates(tokens.line_key(new.stop - 1)))
        closes = change is first[side] and continues(tokens.line_key(new.start))
        ranks.append((comes_last, -shallowest[side], not closes))
    return [entry for _, entry in sorted(zip(ranks, waiting, strict=True), key=lambda pair: pair[0])]
