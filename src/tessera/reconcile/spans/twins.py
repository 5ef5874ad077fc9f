"""Where two sides add the same thing, or one adds more of it, so that it must be added only once."""

from collections import defaultdict

from tessera.reconcile.spans.changes import Change, Side, Where
from tessera.reconcile.spans.nesting import CLOSERS, OPENERS
from tessera.reconcile.spans.text import COMMON_WORDS
from tessera.reconcile.spans.touch import is_list_item


def twins(ours: Side, theirs: Side, known: frozenset[bytes]) -> list[tuple[Change, Change]]:
    """Pairs of changes, of which the second has all that the first adds. `known` are the words of the base."""

    def is_novel(change: Change) -> bool:
        return not known.issuperset(set(theirs.new_words(change)) - COMMON_WORDS)

    our_slots, their_slots = _by_slot(ours), _by_slot(theirs)
    alike = defaultdict(list)
    for change in _additions(ours):
        alike[tuple(ours.new_keys(change))].append(change)
    found: dict[Change, Change] = {}
    taken: set[Change] = set()
    for change in _additions(theirs):
        keys = theirs.new_keys(change)
        options = [*our_slots[change.old.start], *our_slots[change.old.stop]]
        if is_novel(change):
            options += [mine for mine in alike[tuple(keys)] if _in_one_block(ours, mine, theirs, change)]
        for mine in sorted(options, key=lambda mine: ours.new_keys(mine) != keys):
            if mine not in taken and (_within(theirs, change, ours, mine) or _within(ours, mine, theirs, change)):
                found[change] = mine
                taken.add(mine)
                break
    # A line such as `}` or `save()` may end two different additions.
    return [
        (change, mine) if _within(theirs, change, ours, mine) else (mine, change)
        for change, mine in found.items()
        if is_novel(change)
        or (change.old and change.old == mine.old)
        or taken.issuperset(our_slots[mine.old.start])
        or found.keys() >= set(their_slots[change.old.start])
    ]


def _additions(side: Side) -> list[Change]:
    return [change for change in side.changes if change.new and not change.arrived]


def _by_slot(side: Side) -> dict[int, list[Change]]:
    slots = defaultdict(list)
    for change in _additions(side):
        for at in {change.old.start, change.old.stop}:
            slots[at].append(change)
    return slots


def _in_one_block(ours: Side, mine: Change, theirs: Side, other: Change) -> bool:
    base = ours.base
    start, end = sorted((mine.old.start, other.old.start))
    if mine.where is not Where.LINES or other.where is not Where.LINES:
        one_list = {*OPENERS, *CLOSERS}.isdisjoint(base.keys[start:end]) and base.line[start - 1] == base.line[end - 1]
        return one_list and is_list_item(ours, mine)
    indent = min(ours.side.indent(mine.new.start), theirs.side.indent(other.new.start))
    return all(base.indent(i) >= indent for i in range(start, end)) if indent else True


def _within(lesser: Side, small: Change, greater: Side, large: Change) -> bool:
    """Whether one addition is the other, perhaps with more lines in its block or more items in its list."""
    a, b = lesser.new_keys(small), greater.new_keys(large)
    if a == b:
        return True
    if small.old or large.old or small.where is not large.where or len(a) >= len(b):
        return False
    if small.where is Where.LINES:
        few, many = _lines(lesser, small), _lines(greater, large)
        rest = iter(many)
        return len(few) > 1 and few[0] == many[0] and all(line in rest for line in few)
    separation = greater.side.separation
    return (a == b[: len(a)] and separation(large.new.start + len(a)) == 2) or (
        a == b[-len(a) :] and separation(large.new.stop - len(a)) == 2
    )


def _lines(side: Side, change: Change) -> list[bytes]:
    tokens = side.side
    return [
        key for key in tokens.text.keys[tokens.line[change.new.start] : tokens.line[change.new.stop - 1] + 1] if key
    ]
