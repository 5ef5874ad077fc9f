"""What the merge needs to know about a language. docs/adding-a-language.md explains each field."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from operator import attrgetter
from typing import TYPE_CHECKING

from tessera.merge.text import squeezed

if TYPE_CHECKING:
    from tree_sitter import Node


class Order(Enum):
    """What happens when both sides add children at the same place in a container."""

    FIXED = auto()  # they conflict
    LIST = auto()  # they conflict, unless every version is sorted
    STATEMENTS = auto()  # they merge if neither can affect the other
    MEMBERS = auto()  # those with names merge
    SET = auto()  # all merge, and each is its own name
    SIBLINGS = auto()  # all merge, and may repeat
    NUMBERED = auto()  # those that state different values merge
    CASES = auto()  # those with different labels merge, unless they fall through
    CASCADE = auto()  # those that set different properties, or select different things, merge
    PARAMETERS = auto()  # all merge, required ones first
    ARGUMENTS = auto()  # named ones merge; positional ones follow the callee's parameters


# Fields or child types, separated by spaces. "a|b" is b only without a;
# "*" is every named child, "0" the first, "." the node.
Selector = str | Callable[["Node"], list["Node"]]
Spellings = Callable[["Node"], list[bytes]]
_EXCLUSIVE = {
    **dict.fromkeys(b"public protected private internal fileprivate".split(), b"a visibility"),
    **dict.fromkeys(b"abstract final open virtual".split(), b"a rule for overriding"),
    **dict.fromkeys(b"static extern".split(), b"a storage class"),
}


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    grammar: str
    containers: Mapping[str, Order | Callable[[Node], Order]]
    names: Mapping[str, Selector] = field(default_factory=dict)
    keys: Mapping[str, Selector] = field(default_factory=dict)
    parts: Mapping[str, Selector] = field(default_factory=dict)
    labels: Mapping[str, Callable[[Node], bytes | None]] = field(default_factory=dict)
    set_member: Callable[[Node], bytes | None] = lambda node: None
    qualifier: Callable[[Node, bytes], bytes | None] = lambda node, prefix: b""
    kind: Callable[[Node], str] = attrgetter("type")
    section: Callable[[Node], int | None] = lambda node: None
    rejects: Callable[[Node], bool] = lambda node: False
    clause_of: Callable[[Node], bytes | None] = lambda node: None
    claim: Callable[[Node, bytes], bytes | None] = lambda node, source: None
    distinct: Mapping[str, Spellings] = field(default_factory=dict)
    uses_in_text: Callable[[list[Node], bytes], bool] = lambda path, name: False
    open_import: bytes = b""
    pairs: frozenset[str] = frozenset()
    terminators: Mapping[str, bytes] = field(default_factory=dict)
    comments: frozenset[str] = frozenset({"comment"})
    attached: frozenset[str] = frozenset()
    commas: frozenset[str] = frozenset()
    strings: frozenset[str] = frozenset({"string"})
    prose: frozenset[str] = frozenset()
    inline: frozenset[str] = frozenset()
    indented: frozenset[str] = frozenset()
    wrappers: frozenset[str] = frozenset()
    imports: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    types: frozenset[str] = frozenset()
    assignments: frozenset[str] = frozenset()
    must_be_used: frozenset[str] = frozenset()
    reopened: frozenset[str] = frozenset()
    trailing_comments: frozenset[str] = frozenset()
    defines_before_use: bool = False
    declares_before_use: bool = False
    defaults_go_last: bool = False
    has_macros: bool = False
    cases_fall_through: bool = True
    either_quote: bool = False
    mask: Callable[[bytes], bytes] | None = None
    embedded: Callable[[Node], list[tuple[Node, str]]] | None = None
    validate: Callable[[bytes], bool] | None = None

    def order(self, container: Node) -> Order | None:
        rule = self.containers.get(container.type)
        return rule(container) if callable(rule) else rule

    def name_nodes(self, node: Node) -> list[Node]:
        """The nodes that spell what `node` defines, or the key that it sets."""
        selector = self.names.get(node.type) or self.keys.get(node.type)
        # A keyword may have the same type as the node that it opens.
        return self._expand(node, selector) if selector and node.is_named else []

    def _expand(self, node: Node, selector: Selector) -> list[Node]:
        found = []
        for child in select(node, selector):
            inner = child != node and (self.parts.get(child.type) or self.names.get(child.type))
            found += self._expand(child, inner) if inner else [child]
        return found


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


def each(names: str, value: Order) -> dict[str, Order]:
    return dict.fromkeys(names.split(), value)


def named_by(selector: Selector, names: str) -> dict[str, Selector]:
    return dict.fromkeys(names.split(), selector)


def opening_with(root: str, preamble: str) -> Callable[[Node], int | None]:
    """A `section` for files that must begin with these kinds of node, in this order."""
    order = preamble.split()

    def section(node: Node) -> int | None:
        if not node.parent or node.parent.type != root:
            return None
        return order.index(node.type) - len(order) if node.type in order else 0

    return section


def first_match(pattern: bytes) -> Callable[[Node, bytes], bytes | None]:
    """A `claim` that is whichever group matches at the start of an item."""
    compiled = re.compile(pattern)

    def claim(node: Node, source: bytes) -> bytes | None:
        match = compiled.match(source)
        return match[match.lastindex or 0] if match else None

    return claim


def spelled(*path: str, after: bytes = b"") -> Spellings:
    """For `distinct`: what a chain of selectors leads to, in a node whose text begins with the pattern `after`."""
    return lambda node: texts_of(node, *path) if re.match(after, text(node)) else []


def modifiers(selector: Selector) -> Spellings:
    """For `distinct`: modifiers, with those that exclude each other spelled alike."""
    return lambda node: [_EXCLUSIVE.get(text(each), text(each)) for each in select(node, selector)]


def conditions(node: Node) -> list[bytes]:
    """For `distinct`: the conditions of an `if` and of each `else if` after it."""
    if node.parent and (node.parent.type == "else_clause" or node in select(node.parent, "alternative")):
        return []
    links = [node]
    for link in links:
        links += select(link, node.type if link.type == "else_clause" else "alternative")
    return [text_of(link, "initializer condition") for link in links if select(link, "condition")]


def select(node: Node, selector: Selector) -> list[Node]:
    if callable(selector):
        return selector(node)
    for choice in selector.split("|"):
        if found := [child for step in choice.split() for child in _step(node, step) if child.is_named]:
            return found
    return []


def _step(node: Node, step: str) -> list[Node]:
    if step == ".":
        return [node]
    if step in ("*", "0"):
        return [child for child in node.named_children if not child.is_extra][: 1 if step == "0" else None]
    return node.children_by_field_name(step) or [child for child in node.named_children if child.type == step]


def text(node: Node | None) -> bytes:
    return (node and node.text) or b""


def text_of(node: Node, *path: str) -> bytes:
    return b",".join(texts_of(node, *path))


def texts_of(node: Node, *path: str) -> list[bytes]:
    """The text, without whitespace, of what a chain of selectors leads to."""
    nodes = [node]
    for selector in path:
        nodes = [child for parent in nodes for child in select(parent, selector)]
    return [squeezed(text(found)) for found in nodes]
