"""Elixir, where every definition is a call of a macro."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tessera.merge.languages.model import Language, Order, each, kinds, select, spelled, text, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTIONS = (b"def", b"defp", b"defmacro", b"defmacrop", b"defguard", b"defdelegate")
_MODULES = (b"defmodule", b"defprotocol")
_DECLARATIONS = (b"test", b"describe", b"field", b"belongs_to", b"has_many", b"has_one")
_ABOUT_NEXT = (b"@doc", b"@spec", b"@impl", b"@tag", b"@typedoc", b"@deprecated")


def _macro(node: Node | None) -> bytes:
    return text(node.child_by_field_name("target")) if node else b""


def _head(node: Node) -> list[Node]:
    """The `f(a, b)` of `def f(a, b) when a > b`."""
    heads = [head for arguments in select(node, "arguments") for head in select(arguments, "0")]
    return [inner for head in heads for inner in (select(head, "left") if head.type == "binary_operator" else [head])]


def _defined(node: Node) -> list[Node]:
    if _macro(node) == b"alias":
        return [
            n
            for head in _head(node)
            for group in select(head, "right") or [head]
            for n in select(group, "*") or [group]
        ]
    if _macro(node) not in (*_FUNCTIONS, *_MODULES):
        return []
    return [name for head in _head(node) for name in select(head, "target") or [head]]


def _label(node: Node) -> bytes | None:
    macro = _macro(node)
    if macro in (b"alias", b"import", b"require", b"use"):
        return b"import " + macro + text_of(node, "arguments", "0").partition(b"{")[0]
    return b"declare " + text_of(node, "arguments", "0") if macro in _DECLARATIONS else None


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    """Clauses of one function differ in their patterns and guards; plain variables are all alike."""
    if _macro(node) not in _FUNCTIONS:
        return b""
    return re.sub(rb"(?<=[(,])[a-z_]\w*(?=[,)])", b"_", text_of(node, "arguments", "0"))


def _function(node: Node) -> bytes | None:
    """The name and arity. The first clause that matches wins, so clauses have an order."""
    if _macro(node) not in _FUNCTIONS:
        return None
    arity = sum(len(select(arguments, "*")) for head in _head(node) for arguments in select(head, "arguments"))
    return b"%s/%d" % (b"".join(map(text, _defined(node))), arity)


def _kind(node: Node) -> str:
    if node.type == "unary_operator" and text(node).startswith(_ABOUT_NEXT):
        return "annotation"
    if node.type == "call" and (macro := _macro(node)) in (*_FUNCTIONS, *_MODULES):
        return "function" if macro in _FUNCTIONS else "module"
    return node.type


def _block(node: Node) -> Order:
    return Order.MEMBERS if _macro(node.parent) in (*_MODULES, b"defimpl", b"describe") else Order.STATEMENTS


def _arguments(node: Node) -> Order:
    outer = node.parent.parent if node.parent else None
    if outer and outer.type == "binary_operator":
        outer = outer.parent
    is_head = outer and outer.type == "arguments" and _macro(outer.parent) in _FUNCTIONS
    return Order.PARAMETERS if is_head else Order.ARGUMENTS


ELIXIR = Language(
    name="elixir",
    grammar="elixir",
    containers={
        **each("source keywords map_content", Order.MEMBERS),
        "do_block": _block,
        "list": lambda node: Order.SET if node.parent and _macro(node.parent.parent) == b"defstruct" else Order.LIST,
        "tuple": lambda node: Order.SET if node.parent and node.parent.type == "dot" else Order.FIXED,
        "arguments": _arguments,
    },
    commas=kinds("keywords map_content list tuple arguments"),
    names={
        "call": _defined,
        "binary_operator": lambda node: (
            select(node, "left") if text(node.child_by_field_name("operator")) in (b"=", b"=>", b"\\\\") else []
        ),
        "unary_operator": lambda node: (
            [n for call in select(node, "call") for n in select(call, "target")]
            if _kind(node) != "annotation" and text(node).startswith(b"@")
            else []
        ),
    },
    keys={"pair": "key"},
    labels={"call": _label},
    distinct={
        **dict.fromkeys(
            ("do_block", "else_block", "rescue_block", "catch_block", "anonymous_function"),
            spelled("stab_clause", "left"),
        ),
    },
    qualifier=_qualifier,
    kind=_kind,
    open_import=rb"import ([\w.]+)",
    clause_of=_function,
    attached=kinds("annotation"),
    strings=kinds("string charlist sigil"),
    functions=kinds("function"),
    types=kinds("module"),
    assignments=kinds("binary_operator"),
)
