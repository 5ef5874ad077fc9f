"""Ruby."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tessera.merge.languages.model import (
    Language,
    Order,
    conditions,
    each,
    kinds,
    named_by,
    select,
    spelled,
    text,
    text_of,
    texts_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARATION = re.compile(
    rb"(require|require_relative|autoload|gem|\w+\.add_\w*dependency|attr_\w+|it|should|test|describe|context|task|"
    rb"scenario|let|has_many|has_one|belongs_to|scope|validates\w*|enum|delegate)[ (]\s*(:\w+|\"[^\"]*\"|'[^']*')"
)


def _declaration(node: Node) -> bytes | None:
    match = _DECLARATION.match(text(node))
    if not match:
        return None
    return (b"import " if match[1].startswith(b"require") else b"declare %s " % match[1]) + match[2].strip(b"\"'")


def _patterns(node: Node) -> bytes | None:
    """Without a value, the patterns are tests that are tried in order; so are regular expressions."""
    patterns = text_of(node, "pattern")
    return patterns + b"*" * (b"/" in patterns) if node.parent and select(node.parent, "value") else None


def _keys(node: Node) -> list[bytes]:
    """`:a => 1` and `a: 1` set one key."""
    return [key.removeprefix(b":") for key in texts_of(node, "pair", "key")]


def _body(node: Node) -> Order:
    is_class = node.parent and node.parent.type in ("class", "module", "singleton_class")
    return Order.MEMBERS if is_class else Order.STATEMENTS


def _arguments(node: Node) -> Order:
    return Order.SET if node.parent and text_of(node.parent, "method").startswith(b"attr_") else Order.ARGUMENTS


RUBY = Language(
    name="ruby",
    grammar="ruby",
    containers={
        **each("program hash", Order.MEMBERS),
        **each("then else do begin block_body", Order.STATEMENTS),
        **each("array string_array symbol_array", Order.LIST),
        "body_statement": _body,
        "case": Order.CASES,
        "method_parameters": Order.PARAMETERS,
        "argument_list": _arguments,
    },
    commas=kinds("hash array method_parameters argument_list"),
    names={
        **named_by("name", "method singleton_method class module optional_parameter keyword_parameter"),
        "assignment": "left",
    },
    keys={"pair": "key"},
    labels={"call": _declaration, "when": _patterns},
    distinct={
        "if": conditions,
        "begin": spelled("rescue", "exceptions", "*"),
        **dict.fromkeys(("method", "singleton_method", "do_block"), spelled("body", "rescue", "exceptions", "*")),
        **dict.fromkeys(("hash", "argument_list"), _keys),
    },
    qualifier=lambda node, prefix: text_of(node, "object"),
    strings=kinds("string heredoc_body regex"),
    inline=kinds("body_statement"),
    functions=kinds("method singleton_method"),
    types=kinds("class module"),
    assignments=kinds("assignment"),
    open_import=rb"require(?:_relative)?[ (]([^#\n]+)",
    cases_fall_through=False,
    either_quote=True,
)
