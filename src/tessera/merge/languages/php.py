"""PHP."""

from __future__ import annotations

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
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_TYPES = "class_declaration interface_declaration trait_declaration enum_declaration"


def _array(node: Node) -> Order:
    return Order.MEMBERS if any(map(_array_key, select(node, "*"))) else Order.LIST


def _array_key(node: Node) -> list[Node]:
    return select(node, "0") if any(child.type == "=>" for child in node.children) else []


PHP = Language(
    name="php",
    grammar="php.language_php",
    containers={
        **each("program declaration_list", Order.MEMBERS),
        "enum_declaration_list": lambda node: Order.NUMBERED if text_of(node, "enum_case", "value") else Order.MEMBERS,
        **each("compound_statement case_statement default_statement", Order.STATEMENTS),
        **each("namespace_use_group class_interface_clause", Order.SET),
        "array_creation_expression": _array,
        **each("switch_block match_block", Order.CASES),
        "formal_parameters": Order.PARAMETERS,
        "arguments": Order.ARGUMENTS,
    },
    commas=kinds(
        "match_block namespace_use_group class_interface_clause array_creation_expression formal_parameters arguments"
    ),
    names={
        **named_by("name", f"{_TYPES} function_definition method_declaration property_element enum_case"),
        **named_by("name", "simple_parameter variadic_parameter property_promotion_parameter"),
        "property_declaration": "property_element",
        "const_declaration": "const_element",
        "const_element": "0",
        "namespace_use_declaration": "namespace_use_clause body",
        "namespace_use_clause": "alias|0",
        "expression_statement": lambda node: [
            a for a in select(node, "assignment_expression") if not text_of(a, "left").endswith(b"[]")
        ],
    },
    keys={
        "array_element_initializer": _array_key,
        "argument": lambda node: node.children_by_field_name("name"),
        "use_declaration": "*",
    },
    parts={"namespace_use_group": "*", "qualified_name": "name", "assignment_expression": "left"},
    labels={
        "namespace_use_declaration": lambda node: b"import " + text_of(node, "namespace_name|*"),
        "match_conditional_expression": lambda node: text_of(node, "conditional_expressions"),
        "case_statement": lambda node: text_of(node, "value"),
    },
    distinct={
        "if_statement": conditions,
        "try_statement": spelled("catch_clause", "type", "*"),
        **dict.fromkeys(
            ("class_declaration", "method_declaration", "property_declaration", "const_declaration"),
            modifiers("visibility_modifier static_modifier abstract_modifier final_modifier readonly_modifier"),
        ),
    },
    strings=kinds("string encapsed_string heredoc nowdoc text"),
    imports=kinds("namespace_use_declaration"),
    functions=kinds("function_definition method_declaration anonymous_function"),
    types=kinds(_TYPES),
    assignments=kinds("expression_statement"),
    open_import=rb"(?:require|include)(?:_once)?\b([^;\n]+)",
    defaults_go_last=True,
    either_quote=True,
)
