"""A list that only one side wrapped, or joined, is laid out in one way from its first item to its last."""

from collections.abc import Sequence

from tessera.reconcile.spans.links import NONE
from tessera.reconcile.spans.nesting import CLOSERS, OPENERS
from tessera.reconcile.spans.text import Tokens, words_of

# Each side, with the places that the result's tokens have in it.
Sides = Sequence[tuple[Tokens, Sequence[int]]]

_COMMENTS = frozenset((b"#", b"/"))


def even_out(keys: Sequence[bytes], gaps: list[bytes], sides: Sides) -> None:
    """`gaps[n]` precedes the result's token `keys[n]`."""
    unclosed: list[tuple[int, list[int]]] = []
    for n, key in enumerate(keys):
        if key in CLOSERS and unclosed:
            opener, commas = unclosed.pop()
            if commas and _COMMENTS.isdisjoint(keys[opener:n]):
                _even_out(opener, commas, n, gaps, sides)
        elif unclosed and b"," in gaps[n]:
            unclosed[-1][1].append(n)
        if key in OPENERS:
            unclosed.append((n, []))
        elif key == b"import" and not unclosed and keys[n + 1] not in OPENERS:
            _join_names(n + 1, keys, gaps, sides)


def _join_names(first: int, keys: Sequence[bytes], gaps: list[bytes], sides: Sides) -> None:
    """Names without brackets end with their line, whichever of them was the last before."""
    end = first + 1
    while end < len(keys) - 1 and not all(side.begins_line(at[end]) for side, at in sides if at[end] != NONE):
        end += 1
    if (
        end >= len(keys)
        or not all(words_of(key) or key == b"." for key in keys[first:end])
        or b"from" in keys[first:end]
    ):
        return
    gaps[first + 1 : end] = [b", " if b"\n" in gap else gap for gap in gaps[first + 1 : end]]
    gaps[end] = gaps[end].replace(b",", b"")


def _even_out(opener: int, commas: list[int], closer: int, gaps: list[bytes], sides: Sides) -> None:
    if any(NONE in (places[opener], places[closer]) for _, places in sides):
        return
    is_wrapped = b"\n" in gaps[opener + 1]
    alike = [(side, places) for side, places in sides if (b"\n" in side.gaps[places[opener] + 1]) == is_wrapped]
    if len(alike) != 1:
        return
    ((model, places),) = alike
    for n in commas:
        if NONE in (places[n - 1], places[n]) or places[n] != places[n - 1] + 1:
            gaps[n] = b"," + (gaps[opener + 1] if is_wrapped else b" ")
    gaps[closer] = model.gaps[places[closer]]
