"""Bash."""

from __future__ import annotations

import re

from tessera.merge.languages.model import Language, Order, each, first_match, kinds, named_by, text, text_of

BASH = Language(
    name="bash",
    grammar="bash",
    containers={
        **each("program compound_statement do_group if_statement else_clause elif_clause", Order.STATEMENTS),
        "case_statement": Order.CASES,
        "array": Order.LIST,
    },
    names={
        **named_by("name", "function_definition variable_assignment"),
        "declaration_command": "variable_assignment",
    },
    labels={"case_item": lambda node: b"=" + text_of(node, "value")},
    distinct={
        "array": lambda node: re.findall(rb"[(\s](\[[^]\n]+\])=", text(node)),
    },
    qualifier=lambda node, prefix: b"()" if node.type == "function_definition" else b"",
    open_import=rb"(?:source|\.) ([^#\n]+)",
    claim=first_match(rb"(?:#.*\n\s*)*+(?:export |readonly )?([A-Z]\w*)=(?!.*\$\{?\1)"),
    strings=kinds("string raw_string heredoc_redirect heredoc_body"),
    functions=kinds("function_definition"),
    assignments=kinds("variable_assignment declaration_command"),
    cases_fall_through=False,
    defines_before_use=True,
)
