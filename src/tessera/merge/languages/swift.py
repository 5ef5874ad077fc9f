"""Swift."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tessera.merge.languages.model import Language, Order, each, kinds, modifiers, named_by, select, text, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = "function_declaration protocol_function_declaration init_declaration"


def _name(node: Node) -> list[Node]:
    """The grammar also calls a return type "name"."""
    return node.children_by_field_name("name")[:1]


def _is_extension(node: Node) -> bool:
    return text(node.child_by_field_name("declaration_kind")) == b"extension"


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    if _is_extension(node):
        return None
    if node.type not in _FUNCTIONS.split():
        return b""
    returns = b"".join(map(text, node.children_by_field_name("name")[1:]))
    return text_of(node, "parameter") + returns + b"static" * (b"static" in text_of(node, "modifiers"))


def _cases(node: Node) -> Order:
    return (
        Order.NUMBERED
        if node.parent and re.match(rb"U?Int", text_of(node.parent, "inheritance_specifier"))
        else Order.MEMBERS
    )


SWIFT = Language(
    name="swift",
    grammar="swift",
    containers={
        **each("source_file class_body protocol_body", Order.MEMBERS),
        **each(_FUNCTIONS, Order.PARAMETERS),
        "enum_class_body": _cases,
        "statements": Order.STATEMENTS,
        "array_literal": Order.LIST,
        "dictionary_literal": Order.SET,
        "switch_statement": Order.CASES,
        "value_arguments": Order.ARGUMENTS,
    },
    commas=kinds(f"{_FUNCTIONS} array_literal dictionary_literal value_arguments"),
    names={
        **named_by(_name, f"{_FUNCTIONS} class_declaration protocol_declaration typealias_declaration parameter"),
        **named_by(_name, "property_declaration protocol_property_declaration"),
        "enum_entry": "name",
        "assignment": "target",
    },
    labels={
        "import_declaration": lambda node: b"import " + text_of(node, "identifier"),
        "switch_entry": lambda node: b"" if select(node, "where_keyword") else text_of(node, "switch_pattern"),
        "class_declaration": lambda node: text(node).partition(b"{")[0].strip() if _is_extension(node) else None,
    },
    distinct={
        "do_statement": lambda node: [
            text_of(each, "error where_clause") or b"catch" for each in select(node, "catch_block")
        ],
        "modifiers": modifiers("*"),
    },
    qualifier=_qualifier,
    open_import=rb"(?:@\w+ )?import ([\w.]+)",
    pairs=kinds("dictionary_literal"),
    reopened=kinds("class_declaration"),
    cases_fall_through=False,
    comments=kinds("comment multiline_comment"),
    strings=kinds("line_string_literal multi_line_string_literal raw_string_literal"),
    inline=kinds("statements"),
    imports=kinds("import_declaration"),
    functions=kinds(_FUNCTIONS),
    types=kinds("class_declaration protocol_declaration"),
    assignments=kinds("assignment"),
)
