"""Kotlin."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tessera.merge.languages.model import (
    Language,
    Order,
    each,
    kinds,
    modifiers,
    named_by,
    opening_with,
    select,
    spelled,
    text,
    text_of,
)
from tessera.merge.text import squeezed

if TYPE_CHECKING:
    from tree_sitter import Node


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    if node.type == "import":
        return squeezed(text(node)) if text(node).rstrip().endswith(b"*") else b""
    if node.type not in ("function_declaration", "secondary_constructor"):
        return b""
    parameters = text_of(node, "function_value_parameters", "parameter")
    return _receiver(node) + b"(%s)" % re.sub(rb"\w+:", b"", parameters)


def _entries(node: Node) -> Order:
    is_numbered = re.match(rb"\d+(,|$)", text_of(node, "enum_entry", "value_arguments", "0"))
    return Order.NUMBERED if is_numbered else Order.MEMBERS


def _condition(node: Node) -> bytes | None:
    """Without a subject, the conditions are tests that are tried in order."""
    return text_of(node, "condition") if node.parent and select(node.parent, "when_subject") else None


def _is_interpolated(path: list[Node], name: bytes) -> bool:
    strings = (node for node in path[-3:] if node.type.endswith("string_literal"))
    return any(re.search(rb"(?<!\\)\$%s\b" % name, text(string)) for string in strings)


def _receiver(node: Node) -> bytes:
    dot = next((child for child in node.children if child.type == "."), None)
    return text(dot.prev_sibling) if dot else b""


KOTLIN = Language(
    name="kotlin",
    grammar="kotlin",
    containers={
        **each("source_file class_body", Order.MEMBERS),
        "enum_class_body": _entries,
        "when_expression": Order.CASES,
        **each("block lambda_literal", Order.STATEMENTS),
        **each("function_value_parameters class_parameters", Order.PARAMETERS),
        "delegation_specifiers": Order.SET,
        "value_arguments": Order.ARGUMENTS,
    },
    commas=kinds("function_value_parameters class_parameters delegation_specifiers value_arguments"),
    names={
        **named_by("name", "class_declaration object_declaration function_declaration"),
        **named_by("identifier", "variable_declaration enum_entry type_alias"),
        **named_by(lambda node: select(node, "identifier")[:1], "parameter class_parameter"),
        "property_declaration": "variable_declaration",
        "secondary_constructor": lambda node: [child for child in node.children if child.type == "constructor"],
        "assignment": "left",
        "import": lambda node: (
            select(node, "identifier")
            or [last for path in select(node, "qualified_identifier") for last in select(path, "*")[-1:]]
        ),
    },
    keys={"value_argument": lambda node: select(node, "0") if any(c.type == "=" for c in node.children) else []},
    labels={"import": lambda node: b" ".join(text(node).split()), "when_entry": _condition},
    distinct={
        "try_expression": spelled("catch_block", "user_type"),
        "modifiers": modifiers("*"),
        "call_expression": spelled("value_arguments", "*", "infix_expression", "0", after=rb"\w*[mM]apOf\b"),
    },
    qualifier=_qualifier,
    open_import=rb"import ([\w.]+)\.\*",
    uses_in_text=_is_interpolated,
    claim=lambda node, source: b"a superclass" * (node.type == "delegation_specifier" and source.endswith(b")")),
    cases_fall_through=False,
    section=opening_with("source_file", "file_annotation package_header import"),
    comments=kinds("line_comment block_comment"),
    strings=kinds("string_literal multiline_string_literal"),
    attached=kinds("parameter_modifiers"),
    imports=kinds("import"),
    functions=kinds("function_declaration secondary_constructor"),
    types=kinds("class_declaration object_declaration"),
    assignments=kinds("assignment"),
)
