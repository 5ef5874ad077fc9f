"""Parameters and the calls that fill them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tessera.merge.languages.model import Language, Order, text
from tessera.merge.syntax import Syntax
from tessera.merge.text import squeezed, words

if TYPE_CHECKING:
    from tree_sitter import Node

REQUIRED, OPTIONAL, REST, KEYWORD, LAST = range(5)
_CALLEE = re.compile(rb"([\w\x80-\xff]+)[!?]?\s*(?:<[^()]*>)?\s*$")
_OPENING = re.compile(rb"\(")
_RECEIVERS = {b"self", b"cls", b"this"}
_RECEIVER = re.compile(rb"(?:&(?:'\w+ )?)?(?:mut )?(?:self|cls|this)\b(?!\.)")
_CONSTRUCTORS = {b"__init__", b"constructor", b"__construct", b"initialize", b"init"}


class Parameter(NamedTuple):
    name: bytes
    rank: int


class Call(NamedTuple):
    """Which parameter each positional argument fills, and whether the call fits the signature."""

    filled: frozenset[tuple[bytes, bytes]]
    fits: bool


def parameter_rank(node: Node) -> int:
    kind, spelled = node.type, text(node)
    if spelled.startswith(b"**") or kind == "block_parameter":
        return LAST
    if kind == "keyword_parameter":
        return KEYWORD
    head = re.split(rb"=(?!>)|\\\\", spelled, maxsplit=1)
    if spelled.startswith((b"*", b"params ", b"vararg ")) or b"..." in head[0]:
        return REST
    following = node.next_sibling
    has_default = len(head) > 1 and not spelled.startswith(b"@")
    return OPTIONAL if has_default or "optional" in kind or (following and following.type == "=") else REQUIRED


def is_receiver(spelled: bytes) -> bool:
    return bool(_RECEIVER.match(spelled))


def misplaced_parameters(nodes: list[Node], defaults_go_last: bool) -> Iterator[Node]:
    """A second list of remaining arguments, or a required parameter where the language allows none."""
    seen = set()
    for node in nodes:
        rank = parameter_rank(node)
        if (rank == REST and REST in seen) or (rank == REQUIRED and OPTIONAL in seen and defaults_go_last):
            yield node
        seen.add(rank)


def called_name(syntax: Syntax, container: Node) -> bytes:
    """The name that a list of parameters or arguments belongs to; for a constructor, that of its class."""
    region, start = syntax.region_at(container.start_byte), container.start_byte
    if region.language.order(container) is Order.PARAMETERS:
        for node in reversed(region.path_to(start, container.end_byte)):
            names = [text(name) for name in region.language.name_nodes(node)]
            if names and names[0] not in _CONSTRUCTORS and node.start_byte <= start:
                return (words(names[0]) or [b""])[-1]
        return b""
    match = _CALLEE.search(syntax.content, max(0, start - 100), start)
    return match[1] if match else b""


def parameter_lists(syntax: Syntax, spans: list[tuple[int, int]]) -> list[Node]:
    """The lists that are open at the start of a span, or open before its end."""
    near: dict[Node | None, Language] = {}
    for start, end in spans:
        region = syntax.region_at(start)
        if region.language.functions:
            brackets = (match.span() for match in _OPENING.finditer(syntax.content, start, end))
            nodes = (region.tree.root_node.named_descendant_for_byte_range(*span) for span in brackets)
            near |= dict.fromkeys((*region.path_to(start, start), *nodes), region.language)
    return [node for node, language in near.items() if node and language.order(node) is Order.PARAMETERS]


def signatures(syntax: Syntax, name: bytes) -> list[list[Parameter]]:
    lists = {
        node.id: (region, node)
        for spelling in (name, *_CONSTRUCTORS)
        for region, node in _lists_after(syntax, spelling, Order.PARAMETERS)
        if called_name(syntax, node) == name
    }
    # A prototype and its definition are one signature.
    distinct = {squeezed(text(node)): (region, node) for region, node in lists.values()}
    is_declared_apart = syntax.language.name in ("c", "cpp")
    return [_parameters(region, node) for region, node in (distinct if is_declared_apart else lists).values()]


def calls(syntax: Syntax, name: bytes, parameters: list[Parameter]) -> Iterator[Call]:
    positional = [parameter for parameter in parameters if parameter.rank <= OPTIONAL]
    has_rest = any(parameter.rank == REST and parameter.name for parameter in parameters)
    for region, node in _lists_after(syntax, name, Order.ARGUMENTS):
        arguments = [child for child in node.named_children if not child.is_extra]
        keys = [words(b" ".join(map(text, _key_nodes(region, child)))) for child in arguments]
        values = [squeezed(text(child)) for child, key in zip(arguments, keys, strict=True) if not key]
        named = {word for key in keys for word in key}
        spread = any(value.startswith((b"*", b"...")) or value.endswith(b"...") for value in values)
        missing = any(p.rank == REQUIRED and p.name not in named for p in positional[len(values) :])
        twice = any(p.name in named for p in positional[: len(values)])
        filled = zip([*(p.name for p in positional), *[b"..."] * len(values)], values, strict=False)
        yield Call(
            frozenset(filled), spread or not (missing or twice or (len(values) > len(positional) and not has_rest))
        )


def _key_nodes(region: Syntax, argument: Node) -> list[Node]:
    return region.language.name_nodes(argument) if argument.type in region.language.keys else []


def _lists_after(syntax: Syntax, name: bytes, order: Order) -> Iterator[tuple[Syntax, Node]]:
    syntax.require_whole()
    if not name or name not in syntax.content:
        return
    opening = rb"(?:\.new|\s*=\s*(?:async\s*)?(?:function\s*)?)?\s*(?:<[^()\n]*>)?\("
    for match in re.finditer(re.escape(name) + rb"(?<!\w%s)" % re.escape(name) + opening, syntax.content):
        region = syntax.region_at(match.end() - 1)
        bracket = region.tree.root_node.descendant_for_byte_range(match.end() - 1, match.end())
        if bracket and (node := bracket.parent) and region.language.order(node) is order:
            yield region, node


def _parameters(region: Syntax, node: Node) -> list[Parameter]:
    found: list[Parameter] = []
    for child in node.named_children:
        if child.is_extra or child.type == "positional_separator" or not is_parameter(child):
            continue
        rank = KEYWORD if found and found[-1].rank >= REST else parameter_rank(child)
        for spelled in region.language.name_nodes(child) or [child]:
            name = (words(text(spelled)) or [b""])[-1]
            if (found or name not in _RECEIVERS) and text(child) != b"void":
                found.append(Parameter(name, rank))
    return found


def is_parameter(child: Node) -> bool:
    """Some grammars put default values, and even the function's name and body, beside the parameters."""
    previous = child.prev_sibling
    while previous and previous.is_named:
        previous = previous.prev_sibling
    return (not previous or previous.type in ("(", ",")) and "modifiers" not in child.type
