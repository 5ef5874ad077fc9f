"""The items of bracketed lists, such as parameters, which may change places within their list."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tessera.reconcile.spans.nesting import CLOSERS, OPENERS
from tessera.reconcile.spans.text import COMMON_WORDS, Tokens

_LONGEST_ITEM = 64  # tokens; a longer one has lines of its own to be found by


def reordered_items(base: Tokens, side: Tokens, to: list[int]) -> Iterator[tuple[range, range]]:
    """The items that two lists have once each but in another order, where `to` links their opening brackets."""
    theirs = _lists(side)
    for opener, items in _lists(base).items():
        if others := theirs.get(to[opener]):
            old, new = _by_keys(base, items), _by_keys(side, others)
            common = [keys for keys in old if keys in new]
            if common != [keys for keys in new if keys in old]:
                yield from ((old[keys], new[keys]) for keys in common)


def _lists(tokens: Tokens) -> dict[int, list[range]]:
    """The items after each opening bracket that has several."""
    found: dict[int, list[range]] = defaultdict(list)
    unclosed: list[tuple[int, int]] = []  # each bracket, and where its current item starts
    for i, key in enumerate(tokens.keys):
        if unclosed and (key in CLOSERS or b"," in tokens.gaps[i]):
            opener, start = unclosed.pop()
            if key not in CLOSERS:
                unclosed.append((opener, i))
            if key not in CLOSERS or opener in found:
                found[opener].append(range(start, i))
        if key in OPENERS:
            unclosed.append((i, i + 1))
    return found


def _by_keys(tokens: Tokens, items: list[range]) -> dict[tuple[bytes, ...], range]:
    """The items that can be told from the others by their tokens."""
    keyed = [
        (tuple(tokens.keys[item.start : item.stop]), item)
        for item in items
        if len(item) <= _LONGEST_ITEM and not COMMON_WORDS.issuperset(tokens.words(item.start, item.stop))
    ]
    times = Counter(keys for keys, _ in keyed)
    return {keys: item for keys, item in keyed if times[keys] == 1}
