"""Where two versions of a file differ, in bytes."""

from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate

from tessera.merge.diff import hunks
from tessera.merge.lines import lines_of
from tessera.merge.text import WORD, words


class Spans(list[tuple[int, int]]):
    """Byte ranges, in order and apart."""

    def touch(self, start: int, end: int) -> bool:
        at = bisect_left(self, start, key=lambda span: span[1])
        return at < len(self) and self[at][0] <= end


class Change:
    """The whole lines that `before` lost (`old`) and `after` gained (`new`), hunk by hunk."""

    def __init__(self, before: bytes, after: bytes) -> None:
        self.before, self.after = before, after
        lines = lines_of(before), lines_of(after)
        old_at, new_at = ([0, *accumulate(map(len, side))] for side in lines)
        found = hunks(*lines)
        self.old = Spans((old_at[hunk.a_start], old_at[hunk.a_end]) for hunk in found)
        self.new = Spans((new_at[hunk.b_start], new_at[hunk.b_end]) for hunk in found)

    def origin(self, offset: int) -> int:
        """Where a byte of `after` was in `before`; -1 if it is new."""
        hunk = bisect_right(self.new, offset, key=lambda span: span[0]) - 1
        if hunk < 0:
            return offset
        return offset - self.new[hunk][1] + self.old[hunk][1] if offset >= self.new[hunk][1] else -1

    def removed_lines(self) -> set[bytes]:
        return {line for start, end in self.old for line in self.before[start:end].splitlines() if WORD.search(line)}

    def added_lines(self) -> set[bytes]:
        return {line for start, end in self.new for line in self.after[start:end].splitlines() if WORD.search(line)}

    def removed_words(self) -> Counter[bytes]:
        return Counter(words(b" ".join(self.before[start:end] for start, end in self.old)))

    def added_words(self) -> Counter[bytes]:
        return Counter(words(b" ".join(self.after[start:end] for start, end in self.new)))
