"""Java."""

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
    opening_with,
    select,
    spelled,
    text,
    text_of,
    texts_of,
)
from tessera.merge.text import squeezed

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = "class_declaration interface_declaration enum_declaration record_declaration annotation_type_declaration"
_METHODS = "method_declaration constructor_declaration annotation_type_element_declaration"


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    if node.type == "import_declaration":
        return squeezed(text(node)) if select(node, "asterisk") or b" static " in text(node) else b""
    return b"(%s)" % text_of(node, "parameters", "*", "type|0") if select(node, "parameters") else b""


def _map_keys(node: Node) -> list[bytes]:
    if not re.match(rb"[\w.]*Map\.(?:<[^()]*>)?of", text(node)):
        return []
    if text_of(node, "name") == b"ofEntries":
        return texts_of(node, "arguments", "method_invocation", "arguments", "0")
    return texts_of(node, "arguments", "*")[::2]


def _constants(node: Node) -> Order:
    is_numbered = re.match(rb"\d+(,|$)", text_of(node, "enum_constant", "arguments", "0"))
    return Order.NUMBERED if is_numbered else Order.MEMBERS


JAVA = Language(
    name="java",
    grammar="java",
    containers={
        **each("program class_body interface_body enum_body_declarations annotation_type_body", Order.MEMBERS),
        **each("block constructor_body switch_block_statement_group", Order.STATEMENTS),
        **each("type_list throws catch_type", Order.SET),
        "annotation_argument_list": Order.MEMBERS,
        "enum_body": _constants,
        "switch_block": Order.CASES,
        "array_initializer": Order.LIST,
        "formal_parameters": Order.PARAMETERS,
        "argument_list": Order.ARGUMENTS,
    },
    commas=kinds(
        "enum_body type_list throws annotation_argument_list array_initializer formal_parameters argument_list"
    ),
    names={
        **named_by("name", f"{_TYPES} {_METHODS} variable_declarator enum_constant formal_parameter"),
        **named_by("declarator", "field_declaration constant_declaration local_variable_declaration"),
        "import_declaration": "scoped_identifier",
        "expression_statement": "assignment_expression",
    },
    keys={"element_value_pair": "key"},
    parts={"scoped_identifier": "name", "assignment_expression": "left"},
    labels={
        "import_declaration": lambda node: b" ".join(text(node).split()),
        **dict.fromkeys(
            ("switch_block_statement_group", "switch_rule"), lambda node: b"=" + text_of(node, "switch_label", "*")
        ),
    },
    distinct={
        "if_statement": conditions,
        **dict.fromkeys(
            ("try_statement", "try_with_resources_statement"),
            spelled("catch_clause", "catch_formal_parameter", "catch_type", "*"),
        ),
        "modifiers": modifiers(lambda node: [child for child in node.children if not child.is_extra]),
        "method_invocation": _map_keys,
    },
    qualifier=_qualifier,
    open_import=rb"import (?:static )?([\w.]+)\.\*",
    section=opening_with("program", "package_declaration import_declaration"),
    comments=kinds("line_comment block_comment"),
    strings=kinds("string_literal"),
    imports=kinds("import_declaration"),
    functions=kinds(f"{_METHODS} lambda_expression"),
    types=kinds(_TYPES),
    assignments=kinds("expression_statement"),
)
