"""C#."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tessera.merge.languages.model import (
    Language,
    Order,
    conditions,
    each,
    kinds,
    modifiers,
    named_by,
    select,
    spelled,
    text,
    text_of,
)
from tessera.merge.text import squeezed

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = (
    "class_declaration struct_declaration interface_declaration enum_declaration record_declaration "
    "delegate_declaration"
)
_METHODS = "method_declaration constructor_declaration local_function_statement property_declaration"
_KEYS = ("initializer_expression", "initializer_expression", "0")


def _caught(node: Node) -> list[bytes]:
    clauses = select(node, "catch_clause")
    return [
        text_of(each, "catch_declaration", "type") + text_of(each, "catch_filter_clause") or b"catch"
        for each in clauses
    ]


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    if b"partial" in text_of(node, "modifier"):
        return None
    parameters = [text_of(p, "modifier type") for group in select(node, "parameters") for p in select(group, "*")]
    return text_of(node, "explicit_interface_specifier type_parameter_list") + b",".join(parameters)


def _is_base_class(node: Node) -> bool:
    """Going by the custom that an interface's name begins with I."""
    holder = node.parent if node.type in ("identifier", "generic_name", "qualified_name") else None
    return holder is not None and holder.type == "base_list" and not re.match(rb"(?:\w+\.)*I[A-Z]", text(node))


def _section(node: Node) -> int | None:
    return -1 if node.type == "using_directive" or _is_base_class(node) else 0 if node.type in _TYPES.split() else None


def _initializer(node: Node) -> Order:
    return Order.MEMBERS if select(node, "assignment_expression") else Order.LIST


CSHARP = Language(
    name="csharp",
    grammar="c_sharp",
    containers={
        **each("compilation_unit declaration_list file_scoped_namespace_declaration", Order.MEMBERS),
        **each("block switch_section", Order.STATEMENTS),
        "base_list": Order.SET,
        "initializer_expression": _initializer,
        "enum_member_declaration_list": Order.NUMBERED,
        **each("switch_body switch_expression", Order.CASES),
        "parameter_list": Order.PARAMETERS,
        "argument_list": Order.ARGUMENTS,
    },
    commas=kinds(
        "base_list switch_expression initializer_expression enum_member_declaration_list parameter_list argument_list"
    ),
    names={
        **named_by(
            "name", f"{_TYPES} {_METHODS} variable_declarator enum_member_declaration parameter event_declaration"
        ),
        **named_by("variable_declaration", "field_declaration event_field_declaration local_declaration_statement"),
        "using_directive": "name",
        "expression_statement": "assignment_expression",
    },
    keys={"argument": "name", "assignment_expression": "left"},
    parts={"variable_declaration": "variable_declarator", "assignment_expression": "left"},
    labels={
        "using_directive": lambda node: b"import " + squeezed(text(node)).rstrip(b";"),
        "namespace_declaration": lambda node: text_of(node, "name"),
        "file_scoped_namespace_declaration": lambda node: text_of(node, "name"),
        "switch_expression_arm": lambda node: b"" if select(node, "when_clause") else text_of(node, "constant_pattern"),
        "switch_section": lambda node: text_of(node, "constant_pattern"),
    },
    distinct={
        "if_statement": conditions,
        "try_statement": _caught,
        **dict.fromkeys(f"{_TYPES} {_METHODS} field_declaration".split(), modifiers("modifier")),
        "object_creation_expression": spelled(*_KEYS, after=rb"new [\w.]*Dictionary\b"),
        "implicit_object_creation_expression": spelled(*_KEYS),
    },
    qualifier=_qualifier,
    open_import=rb"(?:global )?using (?:static )?([\w.]+);",
    section=_section,
    claim=lambda node, source: b"a base class" * _is_base_class(node),
    defaults_go_last=True,
    comments=kinds("comment documentation_comment"),
    strings=kinds("string_literal verbatim_string_literal raw_string_literal interpolated_string_expression"),
    imports=kinds("using_directive"),
    functions=kinds(f"{_METHODS} lambda_expression"),
    types=kinds(f"{_TYPES} namespace_declaration"),
    assignments=kinds("expression_statement"),
    has_macros=True,
)
