"""A syntax tree as the merge sees it: items that own their comments, decorators and separators.

The children of an item cover its bytes exactly: each is `lead` (whitespace), `text`, `separator`, `remark`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tessera.merge.grouping import group, lay_out
from tessera.merge.languages.model import Order
from tessera.merge.memory import remembered
from tessera.merge.syntax import Syntax
from tessera.merge.text import BOM, indent_at, squeezed

if TYPE_CHECKING:
    from tree_sitter import Node

END = "<end>"
_SELF_NAMED = (Order.SET, Order.PARAMETERS, Order.NUMBERED)
_IMPORT_LIST = re.compile("import|use_|export")
# Grammars agree closely enough on these names.
_FORMULA = re.compile(
    r"^(?:binary|unary|comparison|boolean|not|ternary|conditional|range|slice|parenthesized|prefix|additive|"
    r"multiplicative|equality|conjunction|disjunction)(?:_expression|_operator)?$|"
    r"^(?:scoped_(?:type_)?identifier|qualified_(?:identifier|name)|scope_resolution)$"
)
_SPACE = b" \t\r\n"


class Item:
    __slots__ = (
        "_children",
        "_key",
        "_names",
        "container",
        "end",
        "is_named",
        "kind",
        "lead",
        "node",
        "order",
        "prefix",
        "remark",
        "separator",
        "start",
        "suffix",
        "syntax",
        "text",
    )  # fmt: skip

    def __init__(self, syntax: Syntax, node: Node, start: int, end: int, container: Node, order: Order | None) -> None:
        self.syntax, self.node, self.start, self.end = syntax, node, start, end
        self.container, self.order = container, order
        self.kind = syntax.language.kind(node)
        self.is_named: bool = node.is_named
        self.text = syntax.content[start:end]
        self.lead = self.separator = self.remark = b""
        self.prefix: tuple[Item, ...] = ()
        self.suffix: tuple[Item, ...] = ()
        self._children: list[Item] | None = None
        self._names: tuple[bytes, ...] | None = None
        self._key: bytes | None = None
        if self.kind in syntax.language.wrappers:
            self.kind = self.core.type

    @property
    def core(self) -> Node:
        """The node without wrappers such as `export`."""
        node = self.node
        while node.type in self.syntax.language.wrappers and (inner := _wrapped(self.syntax, node)):
            node = inner
        return node

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end

    @property
    def body(self) -> bytes:
        """The text without the comments and decorators above it."""
        return self.syntax.content[max(self.start, self.node.start_byte) : self.end]

    @property
    def essence(self) -> bytes:
        """The text without anything that a formatter may change."""
        return self.text.translate(None, b" \t\r\n,;'\"")

    @property
    def indent(self) -> bytes:
        return indent_at(self.syntax.content, self.start)

    @property
    def is_comment(self) -> bool:
        return self.kind in self.syntax.language.comments

    @property
    def is_prose(self) -> bool:
        is_docstring = (
            self.container.type == "expression_statement" and self.kind == "string" and self.text.endswith(b'"""')
        )
        return self.is_comment or is_docstring or self.kind in self.syntax.language.prose

    @property
    def is_formula(self) -> bool:
        """An operation or a qualified name, on one line."""
        return bool(_FORMULA.search(self.kind)) and b"\n" not in self.text

    @property
    def is_import(self) -> bool:
        imports = self.syntax.language.imports
        return (self.is_named and self.kind in imports) or self.key.startswith(b"import ")

    @property
    def is_imported(self) -> bool:
        """An import, or one of the names in it."""
        return self.is_import or (self.order is Order.SET and bool(_IMPORT_LIST.search(self.container.type)))

    @property
    def is_definition(self) -> bool:
        language = self.syntax.language
        return (self.kind in language.functions or self.kind in language.types or self.is_labelled) and bool(
            self.key or self.bare_names
        )

    @property
    def reassigns(self) -> bool:
        """Whether it is normal for the same name to be set again further down."""
        return self.order is Order.STATEMENTS and self.kind in self.syntax.language.assignments and not self.is_labelled

    @property
    def is_labelled(self) -> bool:
        """A call that only declares something, such as a test."""
        return self.key.startswith(b"declare ")

    @property
    def bare_names(self) -> list[bytes]:
        nodes = self.syntax.language.name_nodes(self.node)
        if not nodes and self.order in _SELF_NAMED and self.is_named and not self.is_comment:
            if name := self.syntax.language.set_member(self.node):
                return [name]
            nodes = [self.node]
        return [_spelling(self.syntax.content[node.start_byte : node.end_byte]) for node in nodes]

    @property
    def names(self) -> tuple[bytes, ...]:
        """What this defines, qualified so that two equal names in one container are a fault."""
        if self._names is None:
            self._names = ()
            if names := self.bare_names:
                core = self.core
                qualifier = self.syntax.language.qualifier(core, self.syntax.content[self.start : core.start_byte])
                if qualifier is not None:
                    self._names = tuple(name + b"\0" + qualifier for name in names if name != b"_")
        return self._names

    @property
    def key(self) -> bytes:
        """What identifies this among its siblings in every version; empty if only its place and text do."""
        if self._key is None:
            label = self.syntax.language.labels.get(self.kind) if self.is_named else None
            self._key = (label and label(self.core)) or b",".join(self.names)
        return self._key

    @property
    def children(self) -> list[Item]:
        """Empty for a leaf."""
        if self._children is None:
            self._children = _children(self)
        return self._children

    @property
    def parts(self) -> list[Item]:
        return self.children or [Item(self.syntax, self.node, self.start, self.end, self.node, None)]


def root_item(syntax: Syntax) -> Item:
    """Items are shared between merges: do not change them."""
    return _root_item(syntax, syntax.content)


@remembered(16)
def _root_item(syntax: Syntax, content: bytes) -> Item:
    root = syntax.tree.root_node
    start = len(BOM) if content.startswith(BOM) else 0
    return Item(syntax, root, start, syntax.end, root, None)


def alike(a: Item, b: Item) -> bool:
    """Whether two items differ at most in layout: whitespace, quotes and optional separators."""
    if a.text == b.text:
        return True
    if a.kind != b.kind or a.essence != b.essence:
        return False
    if a.is_prose:
        return squeezed(a.text) == squeezed(b.text) if a.is_comment else a.text.split() == b.text.split()
    if not a.children or not b.children:
        requoted = a.text[1:-1] == b.text[1:-1] and {a.text[0], b.text[0]} == set(b"'\"")
        return requoted and a.syntax.language.either_quote and not re.search(rb"[\\$]|#\{", a.text)
    ours, theirs = (item.children[: -1 if item.children[-1].kind == ";" else None] for item in (a, b))
    return len(ours) == len(theirs) and all(
        alike(x, y) and x.remark.split() == y.remark.split() for x, y in zip(ours, theirs, strict=True)
    )


def _spelling(name: bytes) -> bytes:
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] and name[0] in b"'\"" else squeezed(name)


def _wrapped(syntax: Syntax, wrapper: Node) -> Node | None:
    last = wrapper.named_children[-1] if wrapper.named_child_count else None
    return last if last and last.type in syntax.language.names else None


def _children(item: Item) -> list[Item]:
    syntax, node = item.syntax, item.node
    is_root = node == item.container and node == syntax.tree.root_node
    for region in syntax.embedded:
        if region.start == node.start_byte and region.end == node.end_byte and not is_root:
            syntax, node = region, region.tree.root_node
    body_start = item.prefix[-1].end + len(item.prefix[-1].remark) if item.prefix else item.start
    body_end = item.suffix[0].start - len(item.suffix[0].lead) if item.suffix else item.end
    inner = [] if _is_leaf(syntax, node) else list(_flattened(syntax, node, item.core, body_end))
    if is_root:
        closing = Item(syntax, node, item.end, item.end, node, None)
        closing.kind, closing.is_named, closing._children = END, False, []
        inner.append(closing)
    if not inner or not lay_out(inner, body_start, body_end):
        if not item.prefix and not item.suffix:
            return []
        inner = [Item(item.syntax, item.node, *_trimmed(syntax.content, body_start, body_end), item.node, None)]
        lay_out(inner, body_start, body_end)
    return [*item.prefix, *group(inner), *item.suffix]


def _is_leaf(syntax: Syntax, node: Node) -> bool:
    language, kind = syntax.language, node.type
    if kind in language.strings or kind in language.comments or kind in language.prose or node.is_error:
        return True
    return node.has_error and not language.has_macros and any(c.is_error or c.is_missing for c in node.children)


def _flattened(syntax: Syntax, node: Node, core: Node, limit: int) -> Iterator[Item]:
    language, content = syntax.language, syntax.content
    is_function = node.type in language.functions
    order = None if is_function else language.order(node)
    unwrap = node.type in language.wrappers and node != core and _wrapped(syntax, node)
    for child in node.children:
        start, end = child.byte_range
        if is_function and child.type in ("(", ")"):
            # Swift has no node for a list of parameters: only what is between the brackets is one.
            order = language.order(node) if child.type == "(" else None
        if start >= limit:
            return
        kind = child.type
        if (kind in language.inline or child == unwrap) and child.child_count and not _is_leaf(syntax, child):
            yield from _flattened(syntax, child, core, limit)
            continue
        strays = _stray_comments(syntax, child) if kind in language.trailing_comments else []
        start, end = _trimmed(content, start, min(strays[0].start_byte if strays else end, limit))
        if start < end:
            yield Item(syntax, child, start, end, node, order)
        for stray in strays:
            if stray.start_byte < limit:
                yield Item(syntax, stray, *_trimmed(content, *stray.byte_range), node, order)


def _stray_comments(syntax: Syntax, node: Node) -> list[Node]:
    """Comments that the grammar puts at the end of `node`, though they stand before what follows."""
    column = node.start_point.column
    strays: list[Node] = []
    while node.child_count:
        for child in reversed(node.children):
            if child.type not in syntax.language.comments:
                node = child
                break
            if not child.start_point.column == len(indent_at(syntax.content, child.start_byte)) <= column:
                return strays[::-1]
            strays.append(child)
        else:
            break
    return strays[::-1]


def _trimmed(content: bytes, start: int, end: int) -> tuple[int, int]:
    while start < end and content[end - 1] in _SPACE:
        end -= 1
    while start < end and content[start] in _SPACE:
        start += 1
    return start, end
