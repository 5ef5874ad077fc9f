"""JavaScript, TypeScript and their JSX dialects."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from tessera.merge.languages.model import (
    Language,
    Order,
    conditions,
    each,
    first_match,
    kinds,
    named_by,
    select,
    spelled,
    text,
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(rb"(?:describe|it|test|context|suite|bench)(?:\.\w+)?\(\s*(['\"`])(.*?)\1\s*,")
_REQUIRE = re.compile(rb"(?:const|let|var)\s[^=]*=\s*require\(\s*['\"]([^'\"]*)['\"]\s*\)[\w.]*;?$")
_STATEMENTS = ("export_statement", "lexical_declaration", "expression_statement")
_ONCE = first_match(rb"(export default)\b|(?:const [^=]*= )?(?:withDefaults\(\s*)?(define(?:Props|Emits|Expose))\b")
_MODIFIERS = ("get", "set", "static")


def _import(node: Node) -> bytes | None:
    source = text_of(node, "source")[1:-1]
    is_type = any(child.type == "type" for child in node.children)
    return b"import " + source + b" type" * is_type + b" export" * (node.type == "export_statement") if source else None


def _require(node: Node) -> bytes | None:
    match = _REQUIRE.match(text(node))
    return b"import " + match[1] if match else None


def _test(node: Node) -> bytes | None:
    match = _TEST.match(text(node))
    return b"declare " + match[2] if match else None


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    if node.type in ("function_signature", "method_signature", "abstract_method_signature"):
        return text_of(node, "parameters")
    if node.type in ("interface_declaration", "type_alias_declaration"):
        return b"type"
    if node.type in ("internal_module", "export_statement"):
        return node.type.encode()
    if node.type in ("method_definition", "field_definition", "public_field_definition"):
        return b" ".join(child.type.encode() for child in node.children if child.type in _MODIFIERS)
    return b""


def _claim(node: Node, source: bytes) -> bytes | None:
    if node.type == "rest_pattern":
        return b"..."
    return _ONCE(node, text(node)) if node.type in _STATEMENTS else None


def _section(node: Node) -> int | None:
    """Directives such as "use client" count only at the top."""
    is_directive = node.type == "expression_statement" and node.children[0].type == "string"
    return -2 if node.type == "hash_bang_line" else -1 if is_directive else 0


def _is_bare_constant(node: Node) -> bool:
    is_constant = node.type == "lexical_declaration" and node.children[0].type == "const"
    return is_constant and not all(select(declarator, "value") for declarator in select(node, "variable_declarator"))


def _block(node: Node) -> Order:
    return Order.MEMBERS if node.parent and node.parent.type in ("internal_module", "module") else Order.STATEMENTS


def _array(node: Node) -> Order:
    """The names of a component's props or events, a module's declarations and a hook's dependencies are sets."""
    owner = node.parent
    if owner and owner.type == "arguments" and owner.parent:
        callee = text_of(owner.parent, "function")
        is_set = re.fullmatch(rb"define(Props|Emits)|(React\.)?use(\w*Effect|Memo|Callback)", callee)
    else:
        is_set = owner and re.fullmatch(rb"props|emits|declarations|exports", text_of(owner, "key"))
    return Order.SET if is_set else Order.LIST


_DECLARATIONS = "function_declaration generator_function_declaration function_signature method_definition"
_TYPES = (
    "class_declaration abstract_class_declaration interface_declaration type_alias_declaration enum_declaration "
    "internal_module"
)

JAVASCRIPT = Language(
    name="javascript",
    grammar="javascript",
    containers={
        **each("program class_body object interface_body object_type", Order.MEMBERS),
        **each("jsx_opening_element jsx_self_closing_element", Order.MEMBERS),
        **each(
            "named_imports export_clause object_pattern implements_clause extends_type_clause union_type", Order.SET
        ),
        **each("switch_case switch_default", Order.STATEMENTS),
        **each("lexical_declaration variable_declaration", Order.STATEMENTS),
        "statement_block": _block,
        "array": _array,
        "enum_body": Order.NUMBERED,
        "switch_body": Order.CASES,
        "jsx_element": Order.SIBLINGS,
        "formal_parameters": Order.PARAMETERS,
        "arguments": Order.ARGUMENTS,
    },
    commas=kinds(
        "object named_imports export_clause object_pattern implements_clause extends_type_clause array enum_body "
        "formal_parameters arguments lexical_declaration variable_declaration"
    ),
    names={
        **named_by("name", f"{_DECLARATIONS} {_TYPES} variable_declarator public_field_definition enum_assignment"),
        **named_by("name", "property_signature method_signature abstract_method_signature"),
        **named_by("variable_declarator", "lexical_declaration variable_declaration"),
        **named_by("pattern", "required_parameter optional_parameter"),
        "field_definition": "property",
        "export_statement": "declaration",
        "import_statement": "import_clause",
        "import_specifier": "alias|name",
        "expression_statement": "assignment_expression internal_module",
        "assignment_pattern": "left",
        "labeled_statement": "expression_statement",
    },
    keys={
        "pair": "key",
        "shorthand_property_identifier": ".",
        "jsx_attribute": "0",
        "pair_pattern": "key",
        "object_assignment_pattern": "left",
    },
    parts={
        **named_by("*", "import_clause named_imports namespace_import object_pattern array_pattern rest_pattern"),
        **named_by("left", "assignment_expression object_assignment_pattern"),
        "pair_pattern": "value",
    },
    labels={
        "import_statement": _import,
        "export_statement": _import,
        "lexical_declaration": _require,
        "expression_statement": _test,
        "switch_default": lambda node: b"default",
        "call_signature": lambda node: text_of(node, "parameters"),
        "switch_case": lambda node: text_of(node, "value"),
    },
    distinct={
        "if_statement": conditions,
        "new_expression": spelled("arguments", "array", "array", "0", after=rb"new Map\b"),
    },
    qualifier=_qualifier,
    claim=_claim,
    kind=lambda node: "lexical_declaration" if node.type == "variable_declaration" else node.type,
    section=_section,
    rejects=_is_bare_constant,
    attached=kinds("decorator |"),
    inline=kinds("union_type"),
    strings=kinds("string template_string regex"),
    prose=kinds("jsx_text"),
    wrappers=kinds("export_statement"),
    imports=kinds("import_statement"),
    functions=kinds(f"{_DECLARATIONS} arrow_function function_expression"),
    types=kinds(_TYPES),
    assignments=kinds("expression_statement"),
    either_quote=True,
    defines_before_use=True,
)
TYPESCRIPT = replace(JAVASCRIPT, name="typescript", grammar="typescript.language_typescript", defaults_go_last=True)
TSX = replace(TYPESCRIPT, name="tsx", grammar="typescript.language_tsx")
