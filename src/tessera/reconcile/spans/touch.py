"""How our changes touch one of theirs: beside it, inside it, or in its place."""

from dataclasses import dataclass

from tessera.reconcile.spans.changes import Change, Side, Where
from tessera.reconcile.spans.links import NONE
from tessera.reconcile.spans.nesting import CLOSERS, OPENERS
from tessera.reconcile.spans.text import COMMON_WORDS, Tokens, decorates, defined_name, opening_of, spelling, words_of

# What formatters add and remove, besides layout.
COSMETIC = frozenset((b"(", b")", b'"', b"/", b"\\", b"|"))


@dataclass
class Touch:
    """Our changes to the base tokens `span`, which their side does not have."""

    span: range
    changes: list[Change]
    adds: bool  # they bring in something, and do more than remove or reformat
    removes: bool  # they take words out of the span


def touch(ours: Side, span: range) -> Touch | None:
    changes = list(dict.fromkeys(ours.removing[i] for i in span if i in ours.removing))
    for at in range(span.start, span.stop + 1):
        changes += [c for c in ours.inserting.get(at, ()) if not c.arrived and _inside(ours, c, span)]
    if not changes:
        return None
    real = [change for change in changes if not _respells(ours, change)]
    adds = any(not COSMETIC.issuperset(ours.new_keys(change)) for change in real)
    removes = any(ours.removing.get(i) in real and words_of(ours.base.texts[i]) for i in span)
    return Touch(span, changes, adds, removes)


def _respells(ours: Side, change: Change) -> bool:
    """Whether a change only writes a number another way, such as `1.50` as `1.5`."""
    if change.where is Where.LINES or len(change.old) > 2 or len(change.new) > 2:
        return False
    i, j = change.old.start - 1, change.old.stop
    while not ours.base.gaps[i] and i and (ours.to[i] == NONE or change.old.start - i < 3):
        i -= 1
    while j < len(ours.base) - 1 and ours.to[j] == NONE:
        j += 1
    if NONE in (ours.to[i], ours.to[j]) or not 0 < ours.to[j] - ours.to[i] < 9:
        return False
    old, new = ours.base.source(i, j + 1), ours.side.source(ours.to[i], ours.to[j] + 1)
    return words_of(old) != words_of(new) and spelling(old) == spelling(new)


def _inside(ours: Side, change: Change, span: range) -> bool:
    """Whether an insertion would make no sense without the span."""
    base, side, at = ours.base, ours.side, change.old.start
    if base.text.grammar and base.depth(span.start, at) > 0 and base.depth(at, span.stop) < 0:
        return True
    if not base.text.grammar or (change.travels and at == span.start):
        return False
    whole_lines = base.begins_line(span.start) and base.begins_line(span.stop)
    if whole_lines and change.where is Where.LINES:
        if at == span.start:
            return decorates(side.line_key(change.new.stop - 1)) and _is_one_line(side, change.new)
        deeper = side.indent(change.new.start) > _indent_after(ours, span.start)
        return deeper and base.indent(span.stop) <= base.indent(span.start)
    if not whole_lines and COSMETIC.issuperset(ours.new_keys(change)):
        return span.start < at < span.stop
    firmness = _firmness(base, span)
    loose_before = at > span.start and side.separation(change.new.start) < firmness
    loose_after = at < span.stop and side.separation(change.new.stop) < firmness
    return loose_before or loose_after


def _is_one_line(tokens: Tokens, span: range) -> bool:
    return tokens.line[span.start] == tokens.line[span.stop - 1]


def _indent_after(ours: Side, i: int) -> int:
    """The indentation of base token `i`'s line, once our side has laid it out."""
    return ours.base.indent(i) if ours.to[i] == NONE else ours.side.indent(ours.to[i])


def _firmness(tokens: Tokens, span: range) -> int:
    """How firmly a span is set off from its neighbours. Next to a bracket, it is an item of a list."""
    before, after = tokens.separation(span.start), tokens.separation(span.stop)
    if tokens.keys[span.start - 1] in (*OPENERS, b"import"):
        before = max(before, 2)
    if tokens.keys[span.stop] in CLOSERS:
        after = max(after, 2)
    return min(before, after)


def is_list_item(side: Side, change: Change) -> bool:
    return not change.old and _firmness(side.side, change.new) >= 2


def swaps_items(ours: Side, met: Touch) -> bool:
    """Whether the span is items of a list, and we only put whole items in the place of some."""
    base, span = ours.base, met.span
    return all(
        mine.old and _firmness(base, mine.old) == 2 and not base.depth(span.start, mine.old.start)
        for mine in met.changes
    )


def replaces(ours: Side, met: Touch, stood_for: list[bytes], known: frozenset[bytes], seen: bool) -> bool:
    """Whether we put something else in the span's place, rather than changed something inside it.

    `known` are the words of their side. Unless `seen`, the writer may never have seen the span, and what its own text
    shares with it may be chance.
    """
    base = ours.base
    words = [word for word in base.words(met.span.start, met.span.stop) if word not in stood_for]
    words = [word for word in words if word not in COMMON_WORDS] or words  # all of it may be a `not` or a `null`
    written = {word for change in met.changes for word in ours.new_words(change)}
    written.update(words_of(b" ".join(base.texts[i] for i in met.span if ours.to[i] != NONE)))
    kept = [word for word in words if word in written]
    if not met.removes or not kept:
        return met.removes or all(i in ours.removing for i in met.span)
    lost = [word for word in words if word not in written]
    own_kept = {word for word in kept if word not in known}
    if not lost:
        return False
    if stood_for:
        prose = all(words_of(base.texts[i]) == [base.texts[i]] for i in met.span)
        if not own_kept or (prose and len(kept) <= len(lost)):
            return True
    name = defined_name(base, met.span)
    if seen or name in kept:
        return False
    opening = opening_of(base, met.span)
    first_line = base.words(opening.start, opening.stop)
    renamed = not set(first_line).isdisjoint(lost)
    return renamed and (len(own_kept) <= len(set(lost)) or (name in lost and len(own_kept) <= 4 * len(set(lost))))
