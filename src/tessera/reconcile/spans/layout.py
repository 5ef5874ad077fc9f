"""The spaces, commas and semicolons between tokens that come from three texts."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from tessera.reconcile.spans.changes import Side, Where
from tessera.reconcile.spans.links import NONE
from tessera.reconcile.spans.lists import even_out
from tessera.reconcile.spans.nesting import CLOSERS, OPENERS
from tessera.reconcile.spans.text import Tokens

_NARROWEST, _WIDEST = 80, 120


class Token(NamedTuple):
    """A token of the result, by its place in each text that has it."""

    base: int
    ours: int
    theirs: int


class Gap(NamedTuple):
    marks: bytes
    space: bytes

    @staticmethod
    def of(gap: bytes) -> "Gap":
        marks = gap.rstrip(b" \t\r\n\f")
        return Gap(marks, gap[len(marks) :])

    @property
    def comma(self) -> bool:
        return b"," in self.marks

    @property
    def breaks(self) -> int:
        return self.space.count(b"\n")

    def with_comma(self, wanted: bool) -> "Gap":
        if wanted == self.comma:
            return self
        return Gap(self.marks + b"," if wanted else self.marks.replace(b",", b"").rstrip(), self.space)


class Layout:
    """Each gap is merged three ways. Where both sides changed it, ours wins."""

    def __init__(self, ours: Side, theirs: Side) -> None:
        self.base, self.ours, self.theirs = ours.base, ours, theirs
        self.doubtful = False  # some separator was a guess

    def content(self, tokens: list[Token]) -> bytes:
        gaps = [b"", *(b"".join(self._gap(p, q)) for p, q in pairwise(tokens))]
        self._unwrap(tokens, gaps)
        self._indent(tokens, gaps)
        if self.base.text.grammar:
            sides = [(self.ours.side, [t.ours for t in tokens]), (self.theirs.side, [t.theirs for t in tokens])]
            even_out(list(map(self._text, tokens)), gaps, sides)
        return b"".join(gap + self._text(token) for gap, token in zip(gaps, tokens, strict=True))

    def _text(self, token: Token) -> bytes:
        base = self.base.texts[token.base] if token.base != NONE else None
        if token.ours != NONE and self.ours.side.texts[token.ours] != base:
            return self.ours.side.texts[token.ours]
        return self.theirs.side.texts[token.theirs] if token.theirs != NONE else base or b""

    def _gap(self, p: Token, q: Token) -> tuple[bytes, ...]:
        texts = (self.base, self.ours.side, self.theirs.side)
        base, ours, theirs = (
            t.gaps[j] if i != NONE and j == i + 1 else None for t, i, j in zip(texts, p, q, strict=True)
        )
        if base is not None:
            if ours is None:
                return self._laid_out(Gap.of(base if theirs is None else theirs), p, q, self.ours, bridged=True)
            if theirs is None:
                return self._laid_out(Gap.of(ours), p, q, self.theirs, bridged=True)
            if base in (ours, theirs):
                return (theirs if ours == base else ours,)
            return tuple(o if o != b else t for b, o, t in zip(Gap.of(base), Gap.of(ours), Gap.of(theirs), strict=True))
        if theirs is not None:
            return self._laid_out(Gap.of(theirs), p, q, self.ours) if ours is None else (theirs,)
        if ours is not None:
            return self._laid_out(Gap.of(ours), p, q, self.theirs)
        after = next(Gap.of(t.gaps[i + 1]) for t, i in _by_preference(texts, p))
        before = next(Gap.of(t.gaps[i]) for t, i in _by_preference(texts, q))
        gap = self._bridge(after, before, p, q)
        return self._laid_out(gap, p, q, self.theirs, bridged=True)

    def _laid_out(self, gap: Gap, p: Token, q: Token, other: Side, bridged: bool = False) -> Gap:
        """A gap that one side made, with what the other side's formatter did on either side of it."""
        opens, closes = self._key(p) in OPENERS, self._key(q) in CLOSERS
        if opens and closes and not gap.breaks:
            return gap
        gaps = other.side.gaps
        if p.base != NONE and (at := other.to[p.base]) != NONE:
            old, new = Gap.of(self.base.gaps[p.base + 1]), Gap.of(gaps[at + 1])
            if (
                old.marks != new.marks
                and gap.marks == old.marks
                and {old.marks, new.marks} == {b"", b";"}
                and min(gap.breaks, old.breaks, new.breaks)
            ):
                gap = Gap(new.marks, gap.space)
            if (
                opens
                and other.side.keys[at + 1] not in CLOSERS
                and bool(old.breaks) != bool(new.breaks)
                and old.space == gap.space
            ):
                gap = Gap(gap.marks, new.space)
        if gap.comma and not closes:
            gap = self._wrapped_like(gap, other, p if p.base != NONE else q)
        if q.base != NONE and (at := other.to[q.base]) != NONE:
            old, new = Gap.of(self.base.gaps[q.base]), Gap.of(gaps[at])
            neighbours = other.origin[at - 1] == q.base - 1
            if closes and old.comma != new.comma and (neighbours or old.comma == gap.comma) and not bridged:
                gap = gap.with_comma(new.comma)
            if old.breaks and new.breaks and gap.breaks and _margin(old.space) == _margin(gap.space):
                gap = Gap(gap.marks, gap.space[: len(gap.space) - len(_margin(gap.space))] + _margin(new.space))
            elif old.space == gap.space and neighbours and closes:
                gap = Gap(gap.marks, new.space)
        return gap

    def _wrapped_like(self, gap: Gap, other: Side, item: Token) -> Gap:
        """Between two items of a list that the other side wrapped or joined."""
        if item.base == NONE or other.to[item.base] == NONE:
            return gap
        spaces = []
        for tokens, at in ((self.base, item.base), (other.side, other.to[item.base])):
            depth = tokens.depth(at, at + 1)
            while at > 1 and (depth < 0 or not (tokens.gaps[at].strip(b" ") or tokens.keys[at - 1] in OPENERS)):
                at -= 1
                depth += tokens.depth(at, at + 1)
            spaces.append(
                Gap.of(tokens.gaps[at]).space if tokens.keys[at - 1] in OPENERS or b"," in tokens.gaps[at] else b""
            )
        old, new = (b"\n" in space for space in spaces)
        if old != new and old == bool(gap.breaks):
            return Gap(gap.marks, spaces[1] if new else b" ")
        return gap

    def _bridge(self, after: Gap, before: Gap, p: Token, q: Token) -> Gap:
        """A gap between tokens that were neighbours in no text, from the one after the first and before the second."""
        if self._key(p) == b"import" and not after.breaks:
            return after
        if not self._key(p) or (self._key(p) in OPENERS and self._key(q) not in CLOSERS):
            lead = after.space[: after.space.rfind(b"\n") + 1]
            indent = before.space[before.space.rfind(b"\n") + 1 :]
            return Gap(after.marks, lead + indent if before.breaks and (lead or not self._key(p)) else after.space)
        if not self._key(q) or self._key(q) in CLOSERS:
            space = after.space if after.breaks and not before.breaks and self._key(q) else before.space
            return Gap(after.marks, space).with_comma(before.comma and self._key(p) not in OPENERS)
        if leading := [gap for gap in (before, after) if b"\n" in gap.marks]:
            return leading[0]  # a list whose lines begin with their comma
        if before.comma and not before.breaks and after.breaks and not after.comma and self._key(p, 1) not in CLOSERS:
            return before  # the last item of a list without brackets is no longer the last
        comma = self._needs_comma(after, before, p, q)
        breaks = self._breaks_without_foreign(p, q) or self._breaks_between_additions(after, before, p, q)
        if breaks and after.breaks and before.breaks:
            return Gap(after.marks, b"\n" * breaks + _margin(before.space)).with_comma(comma)
        moved = any(token.base in side.moved for token in (p, q) for side in (self.ours, self.theirs))
        if moved and after.breaks and before.breaks:
            space = b"\n" * min(after.breaks, before.breaks) + _margin(before.space)
        elif after.breaks > before.breaks:
            lead = after.space[: after.space.rfind(b"\n") + 1]
            space = lead + before.space[before.space.rfind(b"\n") + 1 :] if before.breaks else after.space
            if not before.breaks and q.base == NONE and self._begins_line(q):
                space = lead + before.space
        else:
            space = before.space or after.space or (b" " if comma or self._key(p).isalnum() else b"")
            if not before.breaks and self._begins_line(q):
                space = b"\n" + before.space
        return Gap(after.marks, space).with_comma(comma)

    def _breaks_without_foreign(self, p: Token, q: Token) -> int:
        """Where all that stood between them is one run that their side lacks, it takes its blank lines along."""
        base, ours, theirs = self.base, self.ours, self.theirs
        if NONE in (p.ours, q.ours):
            return 0
        start, end = ours.origin[p.ours + 1], ours.origin[q.ours - 1] + 1
        if not 0 < start < end or theirs.to[start - 1] == NONE or theirs.to[end] != theirs.to[start - 1] + 1:
            return 0
        around = [ours.side.gaps[at].count(b"\n") for at in (p.ours + 1, q.ours)]
        brought = (base.gaps[start] + base.gaps[end]).count(b"\n") - theirs.side.gaps[theirs.to[end]].count(b"\n")
        return max(min(around), min(sum(around) - brought, max(around)))

    def _breaks_between_additions(self, after: Gap, before: Gap, p: Token, q: Token) -> int:
        """Blank lines that were at the place already are around both sides' additions, and so not between them."""
        if p.base != NONE or q.base != NONE:
            return 0
        side, at = (self.ours, q.ours) if q.ours != NONE else (self.theirs, q.theirs)
        if side.origin[at - 1] == NONE:
            return 0
        there = self.base.gaps[side.origin[at - 1] + 1].count(b"\n")
        fewer, more = sorted((after.breaks, before.breaks))
        return max(fewer, min(fewer + more - there, more))

    def _needs_comma(self, after: Gap, before: Gap, p: Token, q: Token) -> bool:
        """A gap at either end of a list says nothing about what separates its items."""
        was_last, was_first = self._key(p, 1) in CLOSERS, self._key(q, -1) in OPENERS
        both_new = p.base == q.base == NONE
        self.doubtful |= after.comma != before.comma or (was_last and was_first)
        if was_last and was_first and not after.marks:
            return not before.breaks or self._key(q, -1) != b"{" or self._key(q) == b'"' or self._key(q, 1) == b":"
        if was_last or was_first or both_new:
            return after.comma or before.comma
        return after.comma and (before.comma or (min(after.breaks, before.breaks) > 0 and b";" not in before.marks))

    def _key(self, token: Token, offset: int = 0) -> bytes:
        texts = (self.base, self.ours.side, self.theirs.side)
        return next(tokens.keys[i + offset] for tokens, i in _by_preference(texts, token))

    def _begins_line(self, token: Token) -> bool:
        texts = (self.base, self.ours.side, self.theirs.side)
        return next(tokens.begins_line(i) for tokens, i in _by_preference(texts, token))

    def _indent(self, tokens: list[Token], gaps: list[bytes]) -> None:
        """Shift the lines that one side added as the other side shifted their neighbours."""
        lines = [n for n in range(1, len(tokens) - 1) if n == 1 or b"\n" in gaps[n]]
        for field, side in ((1, self.ours), (2, self.theirs)):
            shifts = []
            for n in lines:
                j = tokens[n][field]
                if j != NONE and (j == 1 or b"\n" in side.side.gaps[j]):
                    shifts.append((n, _margin(side.side.gaps[j]), _margin(gaps[n]), self._is_guide(tokens[n])))
            if all(was == now for n, was, now, is_guide in shifts if is_guide or tokens[n].base == NONE):
                continue
            above: dict[bytes, bytes] = {}
            linked = [(was, now) for _, was, now, is_guide in shifts if is_guide]
            # Where the other side opened a block, only a line between two that it wrapped goes in too.
            wrappers = {_margin(gaps[n]) for n in lines if tokens[n].base == NONE == tokens[n][field]}
            passed = 0
            for n, was, now, is_guide in shifts:
                if is_guide:
                    above.pop(was, None)
                    above[was] = now
                    passed += 1
                    continue
                neighbours = linked[max(passed - 1, 0) : passed + 1]
                if was not in wrappers or sum(old != new for old, new in neighbours) == 2:
                    margin = _shifted(was, neighbours, above)
                    gaps[n] = gaps[n][: len(gaps[n]) - len(now)] + margin

    def _is_guide(self, token: Token) -> bool:
        """Whether a line shows how its neighbours were shifted. Not if both sides changed its indentation."""
        if NONE in token:
            return token.base != NONE
        old, ours, theirs = (
            t.indent(i) for t, i in zip((self.base, self.ours.side, self.theirs.side), token, strict=True)
        )
        return old in (ours, theirs)

    def _unwrap(self, tokens: list[Token], gaps: list[bytes]) -> None:
        """A line that we wrapped may have been too long only because of text that is now gone."""
        base, side = self.base, self.ours.side
        shortened = {
            base.line[c.old.start] for c in self.theirs.changes if c.where is Where.TAIL and len(c.old) > len(c.new)
        }
        if not shortened:
            return
        places = {token.base: n for n, token in enumerate(tokens)}
        width = min(max(_NARROWEST, *(len(line) - 1 for line in side.text.lines)), _WIDEST)
        for line in shortened:
            span = base.of_line(line)
            first, last = places.get(span[0], 0), places.get(span[-1], 0)
            inner = range(first + 1, last + 1)
            if not first or base.text.lines[line].count(b"\n") > 1 or not any(b"\n" in gaps[n] for n in inner):
                continue
            if any(
                tokens[n].base not in span for n in inner if tokens[n].base != NONE or self._key(tokens[n]) in b"#/"
            ):
                continue
            joined = [self._joined(tokens[n - 1], tokens[n], gaps[n]) for n in inner]
            length = sum(map(len, joined)) + sum(len(self._text(token)) for token in tokens[first : last + 1])
            if len(_margin(gaps[first])) + length < width and not any(b"\n" in gap for gap in joined):
                gaps[first + 1 : last + 1] = joined

    def _joined(self, p: Token, q: Token, gap: bytes) -> bytes:
        """The gap on one line, if some text has had it so."""
        if b"\n" not in gap:
            return gap
        if self._key(p) in OPENERS and p.theirs != NONE:
            return self.theirs.side.gaps[p.theirs + 1]
        if q.theirs != NONE and (self._key(q) in CLOSERS or q.theirs == p.theirs + 1):
            return self.theirs.side.gaps[q.theirs]
        return b", " if b"," in gap else gap


def _by_preference(texts: tuple[Tokens, Tokens, Tokens], token: Token) -> Iterable[tuple[Tokens, int]]:
    return ((texts[field], token[field]) for field in (1, 2, 0) if token[field] != NONE)


def _margin(gap: bytes) -> bytes:
    return gap[len(gap.rstrip(b" \t")) :]


def _shifted(margin: bytes, neighbours: list[tuple[bytes, bytes]], above: dict[bytes, bytes]) -> bytes:
    """What a margin becomes, going by what the neighbouring lines' did, or else the latest line that it is under."""
    for was, now in neighbours:
        if was == margin:
            return now
    scales = {len(now) / len(was) for was, now in above.items() if was and not (was + now).strip(b" ")}
    if len(scales) == 1 and sum(map(bool, above)) > 1 and not margin.strip(b" "):
        return b" " * round(len(margin) * scales.pop())  # a formatter changed the width of a level
    return next((now + margin[len(was) :] for was, now in reversed(above.items()) if margin.startswith(was)), margin)
