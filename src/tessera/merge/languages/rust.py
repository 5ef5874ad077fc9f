"""Rust."""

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
    opening_with,
    select,
    spelled,
    text,
    text_of,
)
from tessera.merge.text import squeezed

if TYPE_CHECKING:
    from tree_sitter import Node

_CFG = re.compile(rb"#\[cfg\(.*?\)\]", re.DOTALL)
_TYPES = "struct_item enum_item union_item trait_item type_item mod_item associated_type"
_FUNCTIONS = "function_item function_signature_item macro_definition"


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    space = b"type" if node.type in _TYPES.split() else b"macro" if node.type == "macro_definition" else b""
    return space + squeezed(b"".join(_CFG.findall(prefix)))


def _imported(node: Node) -> list[Node]:
    """`use a::{self}` brings in `a`."""
    members = [member for names in select(node, "list") for member in select(names, "*")]
    return [m for member in members for m in (select(node, "path") if member.type == "self" else [member])]


def _use(node: Node) -> bytes:
    return (
        b"import "
        + text_of(node, "visibility_modifier")
        + (text_of(node, "argument", "path") or text_of(node, "argument"))
    )


def _impl(node: Node) -> bytes:
    trait, name = text_of(node, "trait"), text_of(node, "type")
    return b"<%s as %s>" % (name, trait) if trait else name


def _variants(node: Node) -> Order:
    numbered = any(select(variant, "value") for variant in select(node, "enum_variant"))
    attribute = node.parent.prev_sibling if node.parent else None
    while attribute and attribute.type == "attribute_item" and not numbered:
        numbered, attribute = b"repr" in text(attribute), attribute.prev_sibling
    return Order.NUMBERED if numbered else Order.MEMBERS


def _is_formatted(path: list[Node], name: bytes) -> bool:
    """`println!("{name}")` reads a variable."""
    is_in_macro = len(path) > 3 and path[-1].type == "string_content" and path[-3].type == "token_tree"
    return is_in_macro and bool(re.search(rb"(?<!\{)\{%s[:}]" % name, text(path[-1])))


def _tokens(node: Node) -> Order:
    return (
        Order.SET
        if node.parent and text_of(node.parent, "0") in (b"derive", b"allow", b"warn", b"deny")
        else Order.FIXED
    )


RUST = Language(
    name="rust",
    grammar="rust",
    containers={
        **each("source_file declaration_list field_declaration_list field_initializer_list", Order.MEMBERS),
        **each("use_list struct_pattern", Order.SET),
        "enum_variant_list": _variants,
        "token_tree": _tokens,
        "block": Order.STATEMENTS,
        "match_block": Order.CASES,
        "array_expression": Order.LIST,
        "parameters": Order.PARAMETERS,
        "arguments": Order.ARGUMENTS,
    },
    commas=kinds(
        "field_declaration_list field_initializer_list use_list struct_pattern enum_variant_list token_tree "
        "array_expression parameters arguments"
    ),
    names={
        **named_by("name", f"{_TYPES} {_FUNCTIONS} const_item static_item field_declaration enum_variant"),
        **named_by("pattern", "let_declaration parameter"),
        "use_declaration": "argument",
        "extern_crate_declaration": "alias|name",
    },
    keys={"field_initializer": "field", "shorthand_field_initializer": "."},
    parts={
        "scoped_identifier": "name",
        "scoped_use_list": _imported,
        "use_as_clause": "alias",
        **named_by("*", "use_list tuple_pattern"),
    },
    labels={"use_declaration": _use, "impl_item": _impl, "match_arm": lambda node: text_of(node, "pattern")},
    distinct={
        "if_expression": conditions,
        "call_expression": spelled(
            "arguments", "array_expression", "tuple_expression", "0", after=rb"[\w:]*Map::from\("
        ),
    },
    qualifier=_qualifier,
    uses_in_text=_is_formatted,
    open_import=rb"use ([\w:]+)::\*",
    section=opening_with("source_file", "inner_attribute_item"),
    comments=kinds("line_comment block_comment"),
    attached=kinds("attribute_item"),
    strings=kinds("string_literal raw_string_literal"),
    terminators={"match_arm": b","},
    cases_fall_through=False,
    inline=kinds("scoped_use_list scoped_identifier"),
    imports=kinds("use_declaration extern_crate_declaration"),
    functions=kinds(f"{_FUNCTIONS} closure_expression"),
    types=kinds(f"{_TYPES} impl_item"),
    assignments=kinds("let_declaration"),
    reopened=kinds("impl_item"),
)
