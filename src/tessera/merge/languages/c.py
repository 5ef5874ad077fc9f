"""C and C++."""

from __future__ import annotations

import re
from dataclasses import replace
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

_TAGS = "struct_specifier union_specifier enum_specifier class_specifier"
_LINKAGE = re.compile(rb'#\s*if.*__cplusplus\)?\s+(?:extern "C"\s*\{|\}[^\n*]*)\s+#\s*endif')
_STORAGE = modifiers("storage_class_specifier")
_MAP_KEYS = spelled("declarator", "value", "initializer_list", "0", after=rb"[\w\s:]*\b(?:unordered_)?map<")
_CONDITIONALS = "preproc_if preproc_ifdef preproc_else preproc_elif preproc_elifdef"


def _function_declarator(node: Node) -> Node | None:
    while node.type != "function_declarator":
        inner = select(node, "declarator" if node.type != "reference_declarator" else "0")
        if not inner:
            return None
        node = inner[0]
    return node


def _c_qualifier(node: Node, prefix: bytes) -> bytes | None:
    if node.type in _TAGS.split():
        return b"tag" if select(node, "body") else None
    is_declared_only = node.type == "declaration" and (_function_declarator(node) or text(node).startswith(b"extern"))
    return b"declared" if is_declared_only else b""


def _cpp_qualifier(node: Node, prefix: bytes) -> bytes | None:
    kind, function = _c_qualifier(node, prefix), _function_declarator(node)
    if kind is None or not function:
        return kind
    types = [
        text_of(parameter, "type_qualifier type") + re.sub(rb"\w+", b"", text_of(parameter, "declarator"))
        for parameters in select(function, "parameters")
        for parameter in select(parameters, "*")
    ]
    template = (
        prefix[prefix.rfind(b"template") :] if node.parent and node.parent.type == "template_declaration" else b""
    )
    return b"%s(%s)%s" % (
        kind,
        b",".join(types),
        text_of(function, "type_qualifier ref_qualifier") + squeezed(template),
    )


def _conditional(node: Node) -> Order:
    """A preprocessor branch holds whatever the place around it does."""
    outer = node.parent
    while outer and outer.type in _CONDITIONALS.split():
        outer = outer.parent
    return (CPP.order(outer) if outer else None) or Order.FIXED


def _include_guard(node: Node) -> bytes | None:
    name = text_of(node, "name")
    return b"#ifndef " + name if re.match(rb"#ifndef\s+(\w+)\s+#define\s+\1\s*\n", text(node)) else None


def _initializers(node: Node) -> Order:
    is_designated = all(child.type == "initializer_pair" for child in select(node, "*"))
    return Order.MEMBERS if is_designated else Order.FIXED


def _mask_linkage(content: bytes) -> bytes:
    """The braces of a conditional `extern "C"` nest in no tree, so they pass as comments."""
    return _LINKAGE.sub(lambda match: b"/*" + match[0][2:-2] + b"*/", content)


C = Language(
    name="c",
    grammar="c",
    containers={
        **each("translation_unit declaration_list field_declaration_list field_initializer_list", Order.MEMBERS),
        **dict.fromkeys(_CONDITIONALS.split(), _conditional),
        "compound_statement": lambda node: (
            Order.CASES if node.parent and node.parent.type == "switch_statement" else Order.STATEMENTS
        ),
        "case_statement": Order.STATEMENTS,
        "enumerator_list": Order.NUMBERED,
        "initializer_list": _initializers,
        "parameter_list": Order.PARAMETERS,
        "argument_list": Order.ARGUMENTS,
    },
    commas=kinds("field_initializer_list enumerator_list initializer_list parameter_list argument_list"),
    names={
        **named_by("declarator", "function_definition declaration field_declaration type_definition"),
        **named_by("declarator", "parameter_declaration optional_parameter_declaration"),
        **named_by("name", "preproc_def preproc_function_def enumerator alias_declaration concept_definition"),
        **named_by(lambda node: select(node, "name") if select(node, "body") else [], _TAGS),
        "template_declaration": "function_definition declaration class_specifier struct_specifier alias_declaration",
        "expression_statement": "assignment_expression",
    },
    keys={"initializer_pair": "designator", "field_initializer": "0"},
    parts={
        **named_by("declarator", "init_declarator pointer_declarator array_declarator function_declarator"),
        **named_by("0", "reference_declarator parenthesized_declarator"),
        "assignment_expression": "left",
    },
    labels={
        "preproc_include": lambda node: b"import " + text_of(node, "path"),
        "preproc_ifdef": _include_guard,
        "using_declaration": lambda node: squeezed(text(node)),
        "namespace_definition": lambda node: text_of(node, "name"),
        "case_statement": lambda node: text_of(node, "value"),
    },
    distinct={
        "if_statement": conditions,
        "try_statement": spelled("catch_clause", "parameters", "*", "type"),
        "function_definition": _STORAGE,
        "declaration": lambda node: _STORAGE(node) + _MAP_KEYS(node),
    },
    qualifier=_c_qualifier,
    open_import=rb"#\s*include\s*([<\"][^>\"]+)",
    strings=kinds("string_literal raw_string_literal"),
    wrappers=kinds("template_declaration"),
    imports=kinds("preproc_include"),
    functions=kinds("function_definition lambda_expression"),
    types=kinds(f"{_TAGS} namespace_definition"),
    assignments=kinds("expression_statement"),
    uses_in_text=lambda path, name: path[-1].type == "preproc_arg",
    declares_before_use=True,
    has_macros=True,
    mask=_mask_linkage,
)
CPP = replace(C, name="cpp", grammar="cpp", qualifier=_cpp_qualifier, declares_before_use=False, defaults_go_last=True)
