"""Which token of one text is which of another, though lines were moved, wrapped again or changed.

Lines are paired on evidence that could not be chance, and only then by their place. Two lines that merely look
alike, such as two calls of one function, stay unpaired: one was removed and the other added.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from tessera.merge.diff import Hunk, matching_blocks
from tessera.reconcile.spans.imports import is_import
from tessera.reconcile.spans.likeness import has_same_body, is_same_line, opens_another_block
from tessera.reconcile.spans.links import NONE, Links
from tessera.reconcile.spans.nesting import continues
from tessera.reconcile.spans.rewrapped import same_lines, same_words
from tessera.reconcile.spans.text import Tokens, defined_name, spelling, telling_words

# Lines are not compared through a word, or an opening, that more lines than this share.
_CROWD = 24
_DEEPEST = 8


class Alignment(Links):
    def __init__(self, base: Tokens, side: Tokens, changed: Sequence[Hunk]) -> None:
        super().__init__(base, side)
        if base is side:
            self._link(0, 0, len(base))
            return
        self._link(0, 0)
        self._link(len(base) - 1, len(side) - 1)
        self._pairs: dict[int, int] = {}
        self._link_unchanged(changed)
        # The lines that have tokens and no partner yet, each with the number of its hunk.
        self._ours = {i: n for n, h in enumerate(changed) for i in range(h.a_start, h.a_end) if base.of_line(i)}
        self._theirs = {j: n for n, h in enumerate(changed) for j in range(h.b_start, h.b_end) if side.of_line(j)}
        if self._ours and self._theirs:
            self._in_hunks = set(self._theirs)
            self._link_same_lines()
            self._link_similar_lines()
            self._link_parents()
            self._link_renamed_blocks()
            self._unlink_orphans()
            self._link_children()
            self._find_moved()
            self._link_leftovers()
            self._link_reordered_items()

    def _link_lines(self, ours: range, theirs: range) -> None:
        a, b = self.base.starts, self.side.starts
        self._link_runs(range(a[ours.start], a[ours.stop]), range(b[theirs.start], b[theirs.stop]))
        self._pairs[ours.start] = theirs.start
        for lines, free in ((ours, self._ours), (theirs, self._theirs)):
            for line in lines:
                free.pop(line, None)

    def _link_line(self, i: int, j: int) -> None:
        self._link_lines(range(i, i + 1), range(j, j + 1))

    def _link_unchanged(self, changed: Sequence[Hunk]) -> None:
        a, b = self.base.starts, self.side.starts
        i = j = 0
        for hunk in (*changed, Hunk(len(a) - 1, len(a) - 1, len(b) - 1, len(b) - 1)):
            if self.base.keys[a[i] : a[hunk.a_start]] == self.side.keys[b[j] : b[hunk.b_start]]:
                self._link(a[i], b[j], a[hunk.a_start] - a[i])
            else:
                for k in range(hunk.a_start - i):
                    self._link_runs(self.base.of_line(i + k), self.side.of_line(j + k))
            self._pairs.update((i + k, j + k) for k in range(hunk.a_start - i) if a[i + k] < a[i + k + 1])
            i, j = hunk.a_end, hunk.b_end

    def _link_same_lines(self) -> None:
        """Link lines that were moved, joined or split."""
        base, side, ours, theirs = self.base, self.side, self._ours, self._theirs
        for a, b in same_lines(base, ours, side, theirs):
            if not opens_another_block(base.text, a.start, side.text, b.start):
                self._link_lines(a, b)
        if not base.text.grammar:
            return
        for a, b in same_words(base, ours, side, theirs) + [(a, b) for b, a in same_words(side, theirs, base, ours)]:
            runs = ((a, ours, base), (b, theirs, side))
            is_free = all(line in free or not tokens.of_line(line) for lines, free, tokens in runs for line in lines)
            if is_free and not opens_another_block(base.text, a.start, side.text, b.start):
                self._link_lines(a, b)

    def _link_similar_lines(self) -> None:
        """Link lines that share words which no other line has together."""
        base, side = self.base.text, self.side.text
        their_words = {line: telling_words(side.lines[line]) for line in self._theirs}
        holding = defaultdict(list)
        for line, words in their_words.items():
            for word in words:
                holding[word].append(line)
        pairs = []
        for i, hunk in self._ours.items():
            words = telling_words(base.lines[i])
            for j in {j for word in words if len(holding.get(word, ())) <= _CROWD for j in holding.get(word, ())}:
                common = words & their_words[j]
                score = 2 * len(common) / (len(words) + len(their_words[j]))
                near = hunk == self._theirs[j]
                imports = is_import(base.lines[i]) and is_import(side.lines[j])
                same_start = self.base.keys[self.base.starts[i]] == self.side.keys[self.side.starts[j]]
                alike = same_start and (score > 0.6 or self._set_one_name(i, j))
                if imports or alike or (near and (same_start or score >= 0.5)):
                    pairs.append((not (near or imports), -score, i, j, common))
        for _, _, i, j, common in sorted(pairs, key=lambda pair: pair[:4]):
            if i in self._ours and j in self._theirs and self._identifies(common, i, j):
                self._link_line(i, j)
                self._link_sorted(self.base.of_line(i), self.side.of_line(j))

    def _set_one_name(self, i: int, j: int) -> bool:
        base, side = self.base, self.side
        name = defined_name(base, base.of_line(i)) if base.text.paths[i] == side.text.paths[j] else None
        return name is not None and name == defined_name(side, side.of_line(j))

    def _identifies(self, words: set[bytes], i: int, j: int) -> bool:
        return is_same_line(self.base, i, self.side, j, words, near=self._ours[i] == self._theirs.get(j))

    def _link_parents(self) -> None:
        """The lines that open the blocks of linked lines belong together, if they are the same or most lines agree."""
        base, side = self.base.text, self.side.text
        for _ in range(_DEEPEST):
            votes = Counter((base.parents[i], side.parents[j]) for i, j in self._pairs.items() if base.is_unique(i))
            before = len(self._pairs)
            for (i, j), _ in votes.most_common():
                if (
                    i in self._ours
                    and j in self._theirs
                    and (base.keys[i] == side.keys[j] or has_same_body(base, i, side, j))
                    and not opens_another_block(base, i, side, j)
                ):
                    self._link_line(i, j)
            if len(self._pairs) == before:
                return

    def _link_renamed_blocks(self) -> None:
        base, side = self.base, self.side
        openings = defaultdict(list)
        for j, hunk in self._theirs.items():
            if side.text.opens_block(j):
                openings[hunk].append(j)
        for i, hunk in list(self._ours.items()):
            if base.text.opens_block(i) and base.text.keys[i] not in side.text.key_set:
                others = (
                    j
                    for j in openings[hunk][:_CROWD]
                    if j in self._theirs and side.text.keys[j] not in base.text.key_set
                )
                if (same := next((j for j in others if has_same_body(base.text, i, side.text, j)), None)) is not None:
                    self._link_line(i, same)

    def _unlink_orphans(self) -> None:
        """Lines of two definitions that have little else in common are the same by chance."""
        base, side = self.base, self.side
        orphaned: set[int] = set()
        for i, j in sorted(self._pairs.items()):
            ours, theirs = base.text.parents[i], side.text.parents[j]
            if j not in self._in_hunks or ours not in self._ours or theirs not in self._theirs:
                continue
            if ours in orphaned or continues(base.text.keys[i]) or self._is_in_lost_definition(ours):
                for k in base.of_line(i):
                    self._unlink(k)
                orphaned.add(i)
                self._ours[i], self._theirs[j] = self._ours[ours], self._theirs[theirs]
                del self._pairs[i]

    def _is_in_lost_definition(self, line: int) -> bool:
        while line in self._ours and not defined_name(self.base, self.base.of_line(line)):
            line = self.base.text.parents[line]
        return line in self._ours

    def _link_children(self) -> None:
        """Within blocks that belong together, link repeated lines by their order."""
        base, side = self.base, self.side

        def partner(line: int) -> int:
            linked = [self.to[i] for i in base.of_line(line) if self.to[i] != NONE] if line != NONE else [0]
            return side.line[linked[0]] if linked else -2

        for _ in range(_DEEPEST):
            ours: dict[int, list[int]] = defaultdict(list)
            theirs: dict[int, list[int]] = defaultdict(list)
            for i in self._ours:
                ours[partner(base.text.parents[i])].append(i)
            for j in self._theirs:
                theirs[side.text.parents[j]].append(j)
            before = len(self._pairs)
            for parent, lines in ours.items():
                self._link_in_place(sorted(lines), sorted(theirs.get(parent, [])), whole_block=parent in self._in_hunks)
            if len(self._pairs) == before:
                return

    def _link_in_place(self, ours: list[int], theirs: list[int], whole_block: bool) -> None:
        def names(tokens: Tokens, lines: list[int], free: dict[int, int]) -> list[tuple[bytes, int]]:
            return [(tokens.text.keys[line], 0 if whole_block else free[line]) for line in lines]

        for block in matching_blocks(names(self.base, ours, self._ours), names(self.side, theirs, self._theirs)):
            for k in range(block.size):
                self._link_line(ours[block.a + k], theirs[block.b + k])

    def _link_leftovers(self) -> None:
        """Match what is left token by token, as where a line was both changed and wrapped."""
        base, side = self.base, self.side
        if not base.text.grammar:
            return
        for (i, j), (next_i, next_j) in pairwise(self.in_order()):
            ours, theirs = range(i + 1, next_i), range(j + 1, next_j)
            if (
                not ours
                or not theirs
                or max(self.to[i + 1 : next_i]) != NONE
                or max(self.origin[j + 1 : next_j]) != NONE
            ):
                continue
            self._link_runs(ours, theirs)
            if (words := spelling(base.source(ours.start, ours.stop))) and words == spelling(
                side.source(theirs.start, theirs.stop)
            ):
                continue  # it was only laid out again
            for line in sorted({base.line[k] for k in ours}):
                if line in self._ours and self._by_chance(line):
                    for k in base.of_line(line):
                        self._unlink(k)
            for line in {side.line[k] for k in theirs if side.line[k] in self._theirs}:
                linked = [self.origin[k] for k in side.of_line(line) if self.origin[k] != NONE]
                if linked and self._strays(line, linked):
                    for k in linked:
                        self._unlink(k)

    def _by_chance(self, line: int) -> bool:
        base, side = self.base, self.side
        linked = [i for i in base.of_line(line) if self.to[i] != NONE]
        if not linked:
            return False
        parent = base.text.parents[line]
        if parent in self._ours and max(self.to[i] for i in base.of_line(parent)) == NONE:
            return True  # its block is gone
        kept = telling_words(b" ".join(base.keys[i] for i in linked))
        first, last = self.to[linked[0]], self.to[linked[-1]]
        later = (k for k in range(first + 1, last + 1) if side.begins_line(k))
        if any(side.indent(k) <= side.indent(first) and not continues(side.line_key(k)) for k in later):
            return True  # it is strewn over several statements
        if kept and self._identifies(kept, line, side.line[first]):
            return False
        if len(linked) < len(base.of_line(line)) or is_import(base.text.lines[line]):
            return True
        # It is all there: as part of a line that was joined, or as a line that grew within the same block.
        theirs = side.line[self.to[linked[0]]]
        parent_became = side.line[self.to[base.starts[parent]]] if parent != NONE else NONE
        return parent_became not in (theirs, side.text.parents[theirs])

    def _strays(self, line: int, linked: list[int]) -> bool:
        """Whether a new line only borrows a bracket or a common word from the line above or below it."""
        base, side = self.base, self.side
        whole = len(linked) == len(side.of_line(line)) or base.line[linked[0]] in self._ours
        return not whole and not telling_words(b" ".join(base.keys[i] for i in linked))
