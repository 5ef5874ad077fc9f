"""Which line lies in the block of which: by indentation, and by brackets where they are sure."""

from collections.abc import Sequence
from dataclasses import dataclass

OPENERS = (b"(", b"[", b"{")
CLOSERS = (b")", b"]", b"}")
_CONTINUING = (*CLOSERS, b"</", b"><", b"/>", b"else", b"elif", b"except", b"finally")
_BRACELESS = (b"if(", b"else", b"for", b"while(", b"using(", b"lock(")


@dataclass(slots=True)
class _Open:
    line: int
    indent: int
    key: bytes
    in_brackets: bool = False


def indent_of(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))


def continues(key: bytes) -> bool:
    """Whether a line with this key goes on with, or closes, what an earlier line began."""
    return key.startswith(_CONTINUING) or key in (b"end", b">")


def parents_of(lines: Sequence[bytes], keys: Sequence[bytes], grammar: bool) -> list[int]:
    """For each line, the line that opens its block, or that it closes; -1 at the top.

    Brackets outrank indentation, which is uneven where only one of two branches ran a formatter.
    """
    by_brackets = grammar and _brackets_pair_up(keys)
    parents = []
    opened = [_Open(-1, -1, b"", in_brackets=True)]
    for number, (line, key) in enumerate(zip(lines, keys, strict=True)):
        if not key:
            parents.append(opened[-1].line)
            continue
        indent, last = indent_of(line), opened[-1]
        if by_brackets and key.startswith(CLOSERS):
            while not opened[-1].in_brackets:
                opened.pop()
            opened[-1].in_brackets = False
            indent = opened[-1].indent
        else:
            if by_brackets and key[:1].isalpha() and not continues(key) and _ends_statement(opened):
                indent = -1
            closes = continues(key) and (last.indent > indent or _opens(last.key, key))
            while not opened[-1].in_brackets and opened[-1].indent >= indent + closes:
                opened.pop()
            indent = indent_of(line)
        parents.append(opened[-1].line)
        opened.append(_Open(number, indent, key, by_brackets and key.endswith(OPENERS)))
    return parents


def _opens(key: bytes, closing: bytes) -> bool:
    is_tag = closing.startswith(b"</") and key.startswith(b"<" + closing[2:-1]) and not key.endswith((closing, b"/>"))
    return is_tag or key.endswith(OPENERS)


def _ends_statement(opened: list[_Open]) -> bool:
    """Whether the last line ends a call or a block between braces."""
    last = opened[-1].key
    if not last.endswith((b")", b"}")) or last.startswith(_BRACELESS):
        return False
    around = next(each.key for each in reversed(opened) if each.in_brackets)
    return around.endswith(b"{") and not any(each.key.endswith(b":") for each in opened)


def _brackets_pair_up(keys: Sequence[bytes]) -> bool:
    """Whether each bracket that ends a line is closed by one that begins a line."""
    awaited: list[bytes] = []
    for key in keys:
        if key.startswith(CLOSERS) and (not awaited or awaited.pop() != key[:1]):
            return False
        if key.endswith(OPENERS):
            awaited.append(CLOSERS[OPENERS.index(key[-1:])])
    return not awaited
