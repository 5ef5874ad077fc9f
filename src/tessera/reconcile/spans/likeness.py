"""Whether two lines that differ are one line that was changed, or two that happen to look alike."""

from collections import Counter

from tessera.reconcile.spans.imports import imported_from, is_import
from tessera.reconcile.spans.text import Text, Tokens, block_name, defined_name, key_of, telling_words

_BY_CHANCE = 5  # words that two definitions may share in lines which no third one has


def is_same_line(base: Tokens, i: int, side: Tokens, j: int, shared: set[bytes], near: bool) -> bool:
    """`shared` are the words that they have in common, and `near` says that they are in one hunk."""
    a, b = base.text, side.text
    old, new = telling_words(a.lines[i]), telling_words(b.lines[j])
    if is_import(a.lines[i]) and is_import(b.lines[j]):
        same_source = imported_from(base, i) == imported_from(side, j)
        return same_source or (2 * len(shared) > len(old) and a.singles_out(shared) and b.singles_out(shared))
    if opens_another_block(a, i, b, j):
        return False
    if block_name(a.lines[i]) != block_name(b.lines[j]) and a.opens_block(i) and not has_same_body(a, i, b, j):
        return False
    name, other = defined_name(base, base.of_line(i)), defined_name(side, side.of_line(j))
    if name and other and name != other:
        return 2 * len(shared) > len(old) and a.singles_out(shared) and b.singles_out(shared)
    mostly = len(shared) > 1 and 3 * len(shared) >= 2 * min(len(old), len(new))
    one_block = a.paths[i] == b.paths[j]
    if near and one_block and a.keys[i] != b.keys[j] and (mostly or (name is not None and name == other)):
        return True
    return (one_block or len(shared) > 1) and a.singles_out(shared) and b.singles_out(shared)


def opens_another_block(base: Text, i: int, side: Text, j: int) -> bool:
    """Whether two like lines, such as `if ready:`, open unnamed blocks that differ in their place and their body."""
    elsewhere = base.opens_block(i) and side.opens_block(j) and base.paths[i] != side.paths[j]
    return elsewhere and not _defines(base, i) and not has_same_body(base, i, side, j)


def has_same_body(base: Text, i: int, side: Text, j: int) -> bool:
    """Two definitions of different names must have more in common than two other blocks."""
    a, b = base.body(i), side.body(j)
    if not a and not b:
        return True
    shared = Counter(map(key_of, a)) & Counter(map(key_of, b))
    rare = [line for line in a if key_of(line) in shared and base.has_once(line) and side.has_once(line)]
    evidence, smaller = len(telling_words(b"".join(rare))), min(len(a), len(b))
    # One has all of the other, or half of it and much that is nowhere else.
    if (shared.total() == smaller and evidence > 1) or (2 * shared.total() >= smaller and evidence > _BY_CHANCE):
        return True
    lines = shared.total() / max(len(a), len(b))
    if not (_defines(base, i) and _defines(side, j)):
        return lines > 0.5
    old, new = telling_words(b"".join(a)), telling_words(b"".join(b))
    return lines > 0.7 or (lines > 0.3 and len(old & new) > max(4, 0.7 * len(old), 0.7 * len(new)))


def _defines(text: Text, line: int) -> bool:
    tokens = Tokens(Text(text.lines[line], text.grammar))
    return defined_name(tokens, tokens.of_line(0)) is not None
