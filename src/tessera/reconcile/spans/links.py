"""Links between the tokens of two texts, and those that left their order."""

from collections import defaultdict
from itertools import accumulate, pairwise

from tessera.merge.diff import Hunk, hunks, increasing
from tessera.reconcile.spans.imports import is_import
from tessera.reconcile.spans.items import reordered_items
from tessera.reconcile.spans.lines import slid
from tessera.reconcile.spans.nesting import CLOSERS
from tessera.reconcile.spans.text import Tokens

NONE = -1


class Links:
    """`to[i]` is the token of `side` that base token `i` became, and `origin` the reverse; `moved` left their order."""

    def __init__(self, base: Tokens, side: Tokens) -> None:
        self.base, self.side = base, side
        self.to = [NONE] * len(base)
        self.origin = [NONE] * len(side)
        self.moved: set[int] = set()

    def in_order(self) -> list[tuple[int, int]]:
        return [(i, j) for i, j in enumerate(self.to) if j != NONE and i not in self.moved]

    def _link(self, i: int, j: int, size: int = 1) -> None:
        self.to[i : i + size] = range(j, j + size)
        self.origin[j : j + size] = range(i, i + size)

    def _unlink(self, i: int) -> None:
        if self.to[i] != NONE:
            self.origin[self.to[i]] = NONE
            self.to[i] = NONE

    def _link_runs(self, ours: range, theirs: range) -> None:
        """Link what two runs of tokens have in common."""
        a, b = self.base.keys[ours.start : ours.stop], self.side.keys[theirs.start : theirs.stop]
        if a == b or (len(a) == len(b) == 1 and not self.base.text.grammar):
            self._link(ours.start, theirs.start, len(a))
            return

        def cost(added: bool, start: int, end: int) -> tuple[bool, bool, int]:
            tokens, at = (self.side, theirs.start) if added else (self.base, ours.start)
            start, end = start + at, end + at
            firmness = tokens.separation(start) + tokens.separation(end)
            return tokens.keys[start] in CLOSERS, tokens.depth(start, end) != 0, -firmness

        i = j = 0
        for hunk in (*slid(hunks(a, b), a, b, cost), Hunk(len(a), len(a), len(b), len(b))):
            self._link(ours.start + i, theirs.start + j, hunk.a_start - i)
            i, j = hunk.a_end, hunk.b_end

    def _link_sorted(self, ours: range, theirs: range) -> None:
        """Link the names of a list that changed places."""
        a, b = self.base.keys[ours.start : ours.stop], self.side.keys[theirs.start : theirs.stop]
        if not is_import(self.base.text.lines[self.base.line[ours.start]]) and sorted(a) != sorted(b):
            return
        waiting = defaultdict(list)
        for j in reversed(theirs):
            if self.origin[j] == NONE:
                waiting[self.side.keys[j]].append(j)
        for i in ours:
            if self.to[i] == NONE and waiting[self.base.keys[i]]:
                self._link(i, waiting[self.base.keys[i]].pop())

    def _find_moved(self) -> None:
        links = [(i, j) for i, j in enumerate(self.to) if j != NONE]
        if any(first[1] > second[1] for first, second in pairwise(links)):
            # What was left out of the texts stays where it is, however short its stand-in.
            ours, theirs = (list(accumulate(key == b"\0" for key in t.keys)) for t in (self.base, self.side))
            staying = increasing([(i, j) for i, j in links if ours[i] == theirs[j]])
            self.moved = {i for i, _ in links} - {i for i, _ in staying}
        for i in [i for i in self.moved if self.base.keys[i] != self.side.keys[self.to[i]]]:
            self.moved.remove(i)
            self._unlink(i)

    def _link_reordered_items(self) -> None:
        """An item that changed places in its list is the same item, however the list was wrapped or extended."""
        items = list(reordered_items(self.base, self.side, self.to)) if self.base.text.grammar else []
        for ours, theirs in items:
            for i in (*ours, *self.origin[theirs.start : theirs.stop]):
                if i != NONE:
                    self._unlink(i)
            self._link(ours.start, theirs.start, len(ours))
        if items:
            self.moved = set()
            self._find_moved()
