"""The line diff that `git merge-file` uses, tie for tie.

Where lines repeat, several diffs are equally short, and which one is taken decides what a merge yields.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, repeat
from operator import not_

from tessera.merge.diff import Hunk, common_ends, hunks

# Past this many rounds git turns to heuristics too, and the C-backed diff takes over.
_MAX_ROUNDS = 256
_UNMATCHED, _MATCHED, _COMMON = range(3)
_FROM_UNMATCHED = re.compile(rb"\x00[^\x01]*")


def line_hunks(a: Sequence[bytes], b: Sequence[bytes]) -> list[Hunk]:
    prefix, suffix = common_ends(a, b)
    # One spare cell ends every run of changes.
    changed_a, changed_b = bytearray(len(a) + 1), bytearray(len(b) + 1)
    kept_a = _worth_matching(a, b, prefix, suffix, changed_a)
    kept_b = _worth_matching(b, a, prefix, suffix, changed_b)
    for hunk in _myers([a[i] for i in kept_a], [b[j] for j in kept_b]):
        for i in kept_a[hunk.a_start : hunk.a_end]:
            changed_a[i] = 1
        for j in kept_b[hunk.b_start : hunk.b_end]:
            changed_b[j] = 1
    _slide(a, changed_a, changed_b)
    _slide(b, changed_b, changed_a)
    runs_a, runs_b = _runs(changed_a), _runs(changed_b)
    found = []
    gone = added = 0
    for kept in sorted(runs_a.keys() | runs_b.keys()):
        start_a, start_b = kept + gone, kept + added
        gone += runs_a.get(kept, 0)
        added += runs_b.get(kept, 0)
        found.append(Hunk(start_a, kept + gone, start_b, kept + added))
    return found


def _worth_matching(
    lines: Sequence[bytes], other: Sequence[bytes], prefix: int, suffix: int, changed: bytearray
) -> list[int]:
    """Mark as changed the lines that `other` lacks, and very common lines amid those; return the rest."""
    middle = lines[prefix : len(lines) - suffix]
    if not middle:
        return []
    counts = Counter(other)
    many = min(1 << (len(lines).bit_length() + 1) // 2, 1024)
    kind_of = dict.fromkeys(counts, _MATCHED) | dict.fromkeys(
        compress(counts, map(many.__le__, counts.values())), _COMMON
    )
    kinds = bytes(map(kind_of.get, middle, repeat(_UNMATCHED)))
    for run in _FROM_UNMATCHED.finditer(kinds):
        for i in range(*run.span()):
            changed[prefix + i] = kinds[i] == _UNMATCHED or _amid_unmatched(kinds, i)
    return list(compress(range(prefix, prefix + len(middle)), map(not_, changed[prefix:])))


def _amid_unmatched(kinds: bytes, at: int) -> bool:
    before = kinds[max(0, at - 100) : at].rpartition(b"\1")[2]
    if _UNMATCHED not in before:
        return False
    after = kinds[at + 1 : at + 101].partition(b"\1")[0]
    return _UNMATCHED in after and 3 * (2 + (before + after).count(_COMMON)) < (before + after).count(_UNMATCHED)


def _myers(a: list[bytes], b: list[bytes]) -> Iterator[Hunk]:
    boxes = [(0, 0, a, b)]
    while boxes:
        i, j, x, y = boxes.pop()
        prefix, suffix = common_ends(x, y)
        i, j, x, y = i + prefix, j + prefix, x[prefix : len(x) - suffix], y[prefix : len(y) - suffix]
        if not x or not y:
            yield Hunk(i, i + len(x), j, j + len(y))
        elif middle := _middle(x, y):
            cut_x, cut_y = middle
            boxes += [(i, j, x[:cut_x], y[:cut_y]), (i + cut_x, j + cut_y, x[cut_x:], y[cut_y:])]
        else:
            yield from (Hunk(i + h.a_start, i + h.a_end, j + h.b_start, j + h.b_end) for h in hunks(x, y))


def _middle(x: list[bytes], y: list[bytes]) -> tuple[int, int] | None:
    """Where shortest edit paths from both corners meet (Myers 1986, section 4b); None if that is too far."""
    n, m = len(x), len(y)
    if abs(n - m) > 2 * _MAX_ROUNDS:
        return None
    odd = (n - m) & 1
    # Indexed by diagonal; negative ones wrap around.
    forward, backward = [-1] * (n + m + 3), [n + m + 2] * (n + m + 3)
    forward[0], backward[n - m] = 0, n
    f_low = f_high = 0
    b_low = b_high = n - m
    for _ in range(_MAX_ROUNDS):
        f_low += -1 if f_low > -m else 1
        f_high += 1 if f_high < n else -1
        for d in range(f_high, f_low - 1, -2):
            i = forward[d - 1] + 1 if forward[d - 1] >= forward[d + 1] else forward[d + 1]
            while i < n and i - d < m and x[i] == y[i - d]:
                i += 1
            forward[d] = i
            if odd and b_low <= d <= b_high and backward[d] <= i:
                return i, i - d
        b_low += -1 if b_low > -m else 1
        b_high += 1 if b_high < n else -1
        for d in range(b_high, b_low - 1, -2):
            i = backward[d - 1] if backward[d - 1] < backward[d + 1] else backward[d + 1] - 1
            while i > 0 and i > d and x[i - 1] == y[i - d - 1]:
                i -= 1
            backward[d] = i
            if not odd and f_low <= d <= f_high and i <= forward[d]:
                return i, i - d
    return None


def _runs(changed: bytearray) -> dict[int, int]:
    """The length of each run of changed lines, by the number of unchanged lines before it."""
    runs = {}
    end = total = 0
    while (start := changed.find(1, end)) >= 0:
        end = changed.find(0, start)
        runs[start - total] = end - start
        total += end - start
    return runs


def _slide(lines: Sequence[bytes], changed: bytearray, other: bytearray) -> None:
    """Move each run down as far as it goes, joining those it meets, or else level with a run in `other`."""
    facing = _runs(other)
    end = total = 0
    while (start := changed.find(1, end)) >= 0:
        end = changed.find(0, start)
        kept = start - total
        size = 0
        while size != end - start:
            size = end - start
            while start and lines[start - 1] == lines[end - 1]:
                changed[start - 1], changed[end - 1] = 1, 0
                start, end, kept = changed.rfind(0, 0, start) + 1, end - 1, kept - 1
            level = kept if kept in facing else None
            while end < len(lines) and lines[start] == lines[end]:
                changed[start], changed[end] = 0, 1
                start, end, kept = start + 1, changed.find(0, end), kept + 1
                level = kept if kept in facing else level
        while level is not None and kept > level:
            changed[start - 1], changed[end - 1] = 1, 0
            start, end, kept = start - 1, end - 1, kept - 1
        total = end - kept
