"""Constants that are told apart by their numbers, such as error codes, opcodes and flags."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tessera.merge.changes import Change
from tessera.merge.items import Item
from tessera.merge.languages.model import Order
from tessera.merge.syntax import Syntax

_NUMBER = re.compile(
    rb"(?:[^(\n]*?[=:]>?|\s*#\s*define\s+\w+\s)\s*+\(?(1[uUlL]*\s*<<\s*|BIT\()?"
    rb"(-?(?:0[xX][\da-fA-F]{1,16}|0b[01]{1,64}|\d{1,20}))[uUlL]*\)?[;,]?\s*+(?:(?:/[/*]|#).*)?$"
)
_PART = re.compile(rb"[A-Z\d]+(?![a-z])|[A-Z]?[a-z\d]+")
_CONSTANT = re.compile(rb"\b(?:const|constexpr|define|final|static let)\b")


class _Constant(NamedTuple):
    name: bytes
    number: int
    families: list[tuple[int, bytes]]  # the first and the last part of its name
    is_new: tuple[bool, ...]  # to left, and to right


def shared_number(merged: Syntax, containers: list[Item], changes: list[Change]) -> tuple[bytes, bytes] | None:
    """Two constants of one family, one from each side, with a number that none of its older members has."""
    if not all(any(map(_NUMBER.match, change.added_lines())) for change in changes):
        return None
    for container in containers:
        constants = list(_constants(container, changes))
        sizes = Counter(family for each in constants for family in each.families)
        sharing: dict[tuple[int, tuple[int, bytes]], list[_Constant]] = {}
        for each in constants:
            for family in each.families:
                sharing.setdefault((each.number, family), []).append(each)
        for (_, family), found in sharing.items():
            if sorted(each.is_new for each in found) == [(False, True), (True, False)]:
                merged.require_whole()
                if sizes[family] > len(found):
                    return found[0].name, found[1].name
    return None


def _constants(container: Item, changes: list[Change]) -> Iterator[_Constant]:
    for item in container.children:
        is_code = item.syntax.language.functions and item.order in (Order.MEMBERS, Order.STATEMENTS)
        if is_code and not item.is_definition and (match := _NUMBER.match(item.body)) and len(item.bare_names) == 1:
            name, digits = item.bare_names[0], match[2]
            is_constant = name[:1].isupper() or _CONSTANT.search(item.body) or item.kind == "const_spec"
            if is_constant and (parts := _PART.findall(name)):
                number = int(digits) if digits.lstrip(b"-").isdigit() else int(digits, 0)
                yield _Constant(
                    name,
                    1 << min(abs(number), 128) if match[1] else number,
                    [(0, parts[0]), (-1, parts[-1])],
                    tuple(change.origin(item.end - 1) < 0 for change in changes),
                )
