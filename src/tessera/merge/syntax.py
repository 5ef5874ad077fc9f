"""Parsing: a file's syntax tree, and those of the scripts and styles inside it."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from tessera.merge.languages import language_for
from tessera.merge.languages.model import Language
from tessera.merge.memory import remembered
from tessera.merge.text import is_binary

if TYPE_CHECKING:
    import tree_sitter
    from tree_sitter import Node, Tree

MAX_BYTES = 8 << 20
PARSE_SECONDS = 3.0
_SMALL = 8 << 10
_READ_SIZE = 1024
_NON_ASCII_AS_X = bytes(range(128)) + b"x" * 128


class LimitError(Exception):
    """The file is past a limit of size, depth or time. The message says which."""


class ExcerptError(Exception):
    """The question is about the whole file."""


@dataclass(frozen=True, eq=False)
class Syntax:
    """`content[start:end]` parsed as `language`. Offsets in `tree` are offsets in `content`.

    Slice `content` for a node's text: bytes that the grammar cannot read are masked in `node.text`.
    """

    language: Language
    content: bytes
    tree: Tree
    start: int
    end: int
    embedded: tuple[Syntax, ...] = ()
    is_excerpt: bool = False

    def require_whole(self) -> None:
        """To be called before a search that must miss nothing."""
        if self.is_excerpt:
            raise ExcerptError

    @property
    def regions(self) -> tuple[Syntax, ...]:
        return (self, *self.embedded)

    def region_at(self, offset: int) -> Syntax:
        return next((region for region in self.embedded if region.start <= offset < region.end), self)

    def path_to(self, start: int, end: int) -> list[Node]:
        """The nodes that hold these bytes, from the root down."""
        path = [self.tree.root_node]
        target = path[0].descendant_for_byte_range(start, end)
        while target and path[-1] != target and (child := path[-1].child_with_descendant(target)):
            path.append(child)
        return path

    def errors(self) -> Iterator[Node]:
        pending = [region.tree.root_node for region in self.regions if region.tree.root_node.has_error]
        while pending:
            node = pending.pop()
            inside = [] if node.is_error else [child for child in node.children if child.has_error]
            pending += inside
            if not inside:
                yield node

    def is_valid(self) -> bool:
        """Whether the language's own parser, where Python ships one, accepts the file."""
        return not self.language.validate or self.language.validate(self.content)


def parse_file(path: str, content: bytes) -> Syntax | None:
    """None without a grammar, for binary content, and past the limits. Trees are shared: do not edit them."""
    language = language_for(path)
    try:
        return parse(language, content) if language and not is_binary(content) else None
    except LimitError:
        return None


def parses(path: str, content: bytes) -> bool | None:
    """Whether the file is free of syntax errors; None if there is no telling."""
    syntax = parse_file(path, content)
    return not any(syntax.errors()) and syntax.is_valid() if syntax else None


def refuse_nesting(pattern: re.Pattern[bytes], content: bytes) -> bytes:
    """For grammars whose scanners keep their state in a fixed buffer, and overrun it."""
    if pattern.search(content):
        raise LimitError("nested too deeply")
    return content


@remembered(32)
def parse(language: Language, content: bytes) -> Syntax:
    if len(content) > MAX_BYTES:
        raise LimitError(f"larger than {MAX_BYTES >> 20} MB")
    readable = content
    try:
        content.decode()
    except UnicodeDecodeError:
        readable = content.translate(_NON_ASCII_AS_X)
    tree = _tree(language, language.mask(readable) if language.mask else readable)
    embedded = []
    for node, suffix in language.embedded(tree.root_node) if language.embedded else ():
        start, end = node.byte_range
        if (inner := language_for(suffix)) and start < end:
            source = readable[:start] + inner.mask(readable[start:end]) if inner.mask else readable
            embedded.append(Syntax(inner, content, _tree(inner, source, node), start, end))
    return Syntax(language, content, tree, 0, len(content), tuple(embedded))


def _tree(language: Language, content: bytes, within: Node | None = None) -> Tree:
    from tree_sitter import Parser

    parser = Parser(_grammar(language.grammar), included_ranges=[within.range] if within else [])
    if len(content) <= _SMALL:
        return parser.parse(content)
    # Recovery from errors can take quadratic time, and only a parse that reads piecemeal can be cut short.
    deadline = time.thread_time() + PARSE_SECONDS

    def read(offset: int, _: object) -> bytes:
        return content[offset : offset + _READ_SIZE] if time.thread_time() < deadline else b""

    tree = parser.parse(read)
    if time.thread_time() >= deadline:
        raise LimitError(f"parsing took over {PARSE_SECONDS:g} s")
    # This reuses every node, and gives a tree whose `text` needs no callback.
    return parser.parse(content, tree)


@cache
def _grammar(name: str) -> tree_sitter.Language:
    from tree_sitter import Language as Grammar

    module, _, function = name.partition(".")
    return Grammar(getattr(import_module(f"tree_sitter_{module}"), function or "language")())
