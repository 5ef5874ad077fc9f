"""An alignment as a list of changes, each small enough to keep or leave on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import groupby, pairwise, zip_longest

from tessera.merge.diff import Hunk
from tessera.reconcile.spans.align import Alignment
from tessera.reconcile.spans.links import NONE
from tessera.reconcile.spans.nesting import continues
from tessera.reconcile.spans.text import COMMON_WORDS, Tokens, decorates


class Where(Enum):
    TAIL = "goes on with the line before it"
    LINES = "is made of whole lines"
    HEAD = "begins the line after it"


@dataclass(eq=False, slots=True)
class Change:
    """The base's tokens `old` became the side's tokens `new`. With `arrived`, those came from elsewhere in the base."""

    old: range
    new: range
    where: Where
    arrived: bool = False
    travels: bool = False  # it was added within text that moved


class Side(Alignment):
    """One text as changes to a base."""

    def __init__(self, base: Tokens, side: Tokens, changed: Sequence[Hunk] = ()) -> None:
        super().__init__(base, side, changed)
        self.changes: list[Change] = []
        same = self.in_order()
        for (i, j), (next_i, next_j) in pairwise(same):
            if next_i - i > 1 or next_j - j > 1:
                self._add(range(i + 1, next_i), range(j + 1, next_j))
            if base.keys[next_i] != side.keys[next_j]:
                self.to[next_i] = self.origin[next_j] = NONE
                self.changes.append(Change(range(next_i, next_i + 1), range(next_j, next_j + 1), Where.LINES))
        self.removing = {i: change for change in self.changes for i in change.old}
        self.inserting: dict[int, list[Change]] = {}
        for change in self.changes:
            if not change.old:
                self.inserting.setdefault(change.old.start, []).append(change)

    def is_plain(self) -> bool:
        """Whether it only adds and removes whole statements."""
        return not self.moved and all(
            change.where is Where.LINES and _is_whole(self.base, change.old) and _is_whole(self.side, change.new)
            for change in self.changes
        )

    def old_words(self, change: Change) -> list[bytes]:
        return self.base.words(change.old.start, change.old.stop)

    def new_words(self, change: Change) -> list[bytes]:
        return self.side.words(change.new.start, change.new.stop)

    def new_keys(self, change: Change) -> list[bytes]:
        return self.side.keys[change.new.start : change.new.stop]

    def _add(self, old: range, new: range) -> None:
        gone = [piece for run, linked in _runs(old, self.to) if not linked for piece in pieces(self.base, run)]
        come = [(*piece, linked) for run, linked in _runs(new, self.origin) for piece in pieces(self.side, run)]
        if any(linked for _, _, linked in come) or sum(len(run) for run, _ in gone) < len(old):
            self.changes += [Change(run, new[:0], where) for run, where in gone]
            self.changes += [self._among_moves(old, new, *piece) for piece in come]
            return
        slot = old.start
        for where in Where:
            ours = [run for run, kind in gone if kind is where]
            theirs = [run for run, kind, _ in come if kind is where]
            for removed, added in zip_longest(ours, theirs):
                self.changes.append(Change(removed or range(slot, slot), added or new[:0], where))
                slot = removed.stop if removed else slot

    def _among_moves(self, old: range, new: range, run: range, where: Where, arrived: bool) -> Change:
        side, before, after = self.side, self.origin[run.start - 1], self.origin[run.stop]
        if (
            not arrived
            and before in self.moved
            and (where is Where.TAIL or (where is Where.LINES and after == before + 1))
        ):
            return Change(range(before + 1, before + 1), run, where, travels=True)
        if not arrived and after in self.moved and where is Where.HEAD:
            return Change(range(after, after), run, where)
        if side.line[run.start] == side.line[new.start - 1]:
            return Change(old[:0], run, Where.TAIL, arrived)
        last_line = side.line[run.start] == side.line[new.stop]
        return Change(range(old.stop, old.stop), run, Where.HEAD if last_line else Where.LINES, arrived)


def _is_whole(tokens: Tokens, span: range) -> bool:
    if not span:
        return True
    indent = tokens.indent(span.start)
    deeper_after = tokens.indent(span.stop) > indent
    return not (tokens.depth(span.start, span.stop) or deeper_after or tokens.indent(span.stop - 1) < indent)


def _runs(span: range, links: list[int]) -> list[tuple[range, bool]]:
    groups = ((list(run), linked) for linked, run in groupby(span, lambda i: links[i] != NONE))
    return [(range(run[0], run[-1] + 1), linked) for run, linked in groups]


def pieces(tokens: Tokens, span: range) -> list[tuple[range, Where]]:
    """Cut a run of tokens into the rest of a line, whole statements or blocks, and the start of a line.

    A cut is made only where the run's brackets balance, so that a piece can be left out without breaking the others.
    """
    cuts = [span.start]
    depth = 0
    previous = span.start
    for i in span[1:]:
        if not tokens.begins_line(i):
            continue
        depth += tokens.depth(previous, i)
        decorated = tokens.begins_line(previous) and decorates(tokens.line_key(previous))
        previous = i
        last_line = not tokens.begins_line(span.stop) and tokens.line[i] == tokens.line[span.stop]
        nested = tokens.indent(i) > tokens.indent(cuts[-1]) and tokens.begins_line(cuts[-1])
        if tokens.line[i - 1] == tokens.line[cuts[-1]] and tokens.keys[i - 1] == b")" and tokens.words(i, i + 1):
            nested &= tokens.keys[cuts[-1]] in COMMON_WORDS or b";" not in tokens.gaps[i]
        closing = continues(tokens.line_key(i)) and tokens.indent(i) == tokens.indent(cuts[-1])
        if depth <= 0 and (last_line or not (nested or closing or decorated)):
            cuts.append(i)
            depth = 0
    found = []
    for start, end in pairwise([*cuts, span.stop]):
        if not tokens.begins_line(start):
            found.append((range(start, end), Where.TAIL))
        else:
            found.append((range(start, end), Where.LINES if tokens.begins_line(end) else Where.HEAD))
    return found if span else []
