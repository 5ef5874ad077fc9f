"""Go."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

from tessera.merge.languages.model import (
    Language,
    Order,
    conditions,
    each,
    first_match,
    kinds,
    named_by,
    opening_with,
    select,
    text,
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node


def _receiver(node: Node) -> bytes:
    return text_of(node, "receiver", "parameter_declaration", "type").lstrip(b"*").partition(b"[")[0]


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    return None if node.type == "function_declaration" and text_of(node, "name") == b"init" else _receiver(node)


def _constants(node: Node) -> Order:
    implicit = b"iota" in text(node) or not all(select(spec, "value") for spec in select(node, "const_spec"))
    values = [text_of(spec, "value") for spec in select(node, "const_spec")]
    counts_up = (
        len(values) > 1
        and all(value.isdigit() and len(value) < 20 for value in values)
        and {int(b) - int(a) for a, b in pairwise(values)} == {1}
    )
    return Order.NUMBERED if implicit or counts_up else Order.MEMBERS


def _literal(node: Node) -> Order:
    return Order.MEMBERS if select(node, "keyed_element") else Order.LIST


GO = Language(
    name="go",
    grammar="go",
    containers={
        **each("source_file field_declaration_list interface_type var_spec_list type_declaration", Order.MEMBERS),
        **each("expression_switch_statement type_switch_statement", Order.CASES),
        "import_spec_list": Order.SET,
        "const_declaration": _constants,
        "literal_value": _literal,
        "statement_list": Order.STATEMENTS,
        "parameter_list": Order.PARAMETERS,
        "argument_list": Order.ARGUMENTS,
    },
    commas=kinds("literal_value parameter_list argument_list"),
    names={
        **named_by(
            "name", "function_declaration method_declaration type_spec type_alias const_spec var_spec method_elem"
        ),
        **named_by("name|type", "field_declaration parameter_declaration variadic_parameter_declaration"),
        **named_by("*", "import_declaration const_declaration var_declaration type_declaration"),
        **named_by("left", "short_var_declaration assignment_statement"),
        "import_spec": lambda node: select(node, "path" if text_of(node, "name") in (b"", b"_", b".") else "name"),
    },
    keys={"keyed_element": "key"},
    parts=named_by("*", "import_spec_list var_spec_list expression_list"),
    labels={
        "import_declaration": lambda node: b"import ",
        "method_declaration": lambda node: _receiver(node) + b"." + text_of(node, "name"),
        "expression_case": lambda node: (
            b"=" + text_of(node, "value") if node.parent and select(node.parent, "value") else None
        ),
        "type_case": lambda node: b"=" + text_of(node, "type").replace(b"*", b"^"),
    },
    distinct={
        "if_statement": conditions,
    },
    qualifier=_qualifier,
    claim=first_match(rb"(?://.*\n\s*)*+([a-zA-Z]\w*) :="),
    kind=lambda node: "assignment_statement" if node.type == "short_var_declaration" else node.type,
    section=opening_with("source_file", "package_clause import_declaration"),
    strings=kinds("interpreted_string_literal raw_string_literal"),
    cases_fall_through=False,
    inline=kinds("statement_list"),
    imports=kinds("import_declaration import_spec"),
    functions=kinds("function_declaration method_declaration func_literal"),
    types=kinds("type_spec"),
    must_be_used=kinds("import_spec short_var_declaration var_spec range_clause"),
    assignments=kinds("assignment_statement"),
)
