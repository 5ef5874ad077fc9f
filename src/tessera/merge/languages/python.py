"""Python."""

from __future__ import annotations

import re
import symtable
import warnings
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
from tessera.merge.text import squeezed

if TYPE_CHECKING:
    from tree_sitter import Node


_FILE_NAME = "<tessera-merge>"
_SETS = (b"__all__", b"__slots__", b"INSTALLED_APPS")
_ROUTE = re.compile(rb"""path\(\s*["'](([\w-]+)/[^"']*)""")
_VARIANT = re.compile(rb"^\s*@\S*?(overload|setter|getter|deleter|register|expression)\b", re.MULTILINE)
warnings.filterwarnings("ignore", module=_FILE_NAME)


def _block(node: Node) -> Order:
    owner = node.parent
    if owner and owner.type == "match_statement":
        return Order.CASES
    if not owner or owner.type != "class_definition":
        return Order.STATEMENTS
    return Order.NUMBERED if re.search(rb"(Enum|Flag)\b", text_of(owner, "superclasses")) else Order.MEMBERS


def _list(node: Node) -> Order:
    name = text_of(node.parent, "left") if node.parent else b""
    return Order.MEMBERS if name == b"urlpatterns" else Order.SET if name in _SETS else Order.LIST


def _route(node: Node) -> re.Match[bytes] | None:
    """A Django route whose first segment is fixed. It cannot overlap with one that starts differently."""
    match = _ROUTE.match(text(node)) if node.type == "call" else None
    return match if match and node.parent and _list(node.parent) is Order.MEMBERS else None


def _qualifier(node: Node, prefix: bytes) -> bytes | None:
    if node.type == "import_statement" and b"." in text(node):
        return squeezed(text(node))
    variant = _VARIANT.search(prefix)
    if not variant:
        return b""
    return variant[1] + (prefix + text_of(node, "parameters") if variant[1] in (b"overload", b"register") else b"")


def _case(node: Node) -> bytes:
    """A `*` marks what may overlap with other cases."""
    pattern = text_of(node, "case_pattern guard")
    return pattern + b"*" * bool(select(node, "guard") or re.search(rb"[(\[{,]", pattern))


def _caught(node: Node) -> list[bytes]:
    values = (text(value) for clause in select(node, "except_clause") for value in select(clause, "value"))
    return [name for value in values for name in re.findall(rb"[\w.]+", value.partition(b" as ")[0])]


def _is_quoted_name(path: list[Node], name: bytes) -> bool:
    """In `__all__`, or as an annotation."""
    if len(path) < 5 or path[-1].type != "string_content":
        return False
    annotation = next((node for node in path if node.type == "type"), None)
    is_annotation = annotation is not None and not re.search(rb"Literal|Annotated", text(annotation))
    return is_annotation or text(path[1]).startswith(b"__all__")


def _takes_fields_in_order(body: Node | None) -> bool:
    owner = body.parent if body else None
    if not owner or owner.type != "class_definition" or not owner.parent:
        return False
    heading = text_of(owner, "superclasses") + text_of(owner.parent, "decorator")
    return bool(re.search(rb"dataclass|NamedTuple", heading)) and b"kw_only" not in heading


def _section(node: Node) -> int | None:
    annotation = text_of(node, "assignment", "type") if node.type == "expression_statement" else b""
    if annotation and _takes_fields_in_order(node.parent):
        value = text_of(node, "assignment", "right")
        return None if value.startswith(b"field(") or b"ClassVar" in annotation else int(bool(value))
    if node.type.endswith("_definition") and _takes_fields_in_order(node.parent):
        return None
    if node.type == "if_statement":
        return 1 if text_of(node, "condition").startswith(b"__name__==") else None
    if node.type == "expression_statement" and node.children[0].type == "string":
        return -1
    return None if node.type == "expression_statement" and not select(node, "assignment") else 0


def _compiles(content: bytes) -> bool:
    try:
        symtable.symtable(content, _FILE_NAME, "exec")  # type: ignore[arg-type, unused-ignore]
    except (SyntaxError, ValueError, MemoryError, RecursionError):
        return False
    return True


PYTHON = Language(
    name="python",
    grammar="python",
    containers={
        **each("module dictionary", Order.MEMBERS),
        **each("import_from_statement future_import_statement set", Order.SET),
        "block": _block,
        "list": _list,
        "tuple": _list,
        "parameters": Order.PARAMETERS,
        "argument_list": Order.ARGUMENTS,
    },
    commas=kinds("dictionary import_from_statement future_import_statement set list tuple parameters argument_list"),
    names={
        **named_by("name", "function_definition class_definition default_parameter typed_default_parameter"),
        **named_by("name", "import_statement import_from_statement future_import_statement"),
        **named_by("left", "assignment type_alias_statement for_in_clause"),
        "decorated_definition": "definition",
        "expression_statement": "assignment",
        "aliased_import": "alias",
        "typed_parameter": "0",
        "as_pattern_target": "0",
    },
    keys={"pair": "key", "keyword_argument": "name"},
    parts={"pattern_list": "*", "tuple_pattern": "*", "dotted_name": "0"},
    labels={
        "import_from_statement": lambda node: b"import from " + text_of(node, "module_name"),
        "future_import_statement": lambda node: b"import from __future__",
        "case_clause": _case,
        "call": lambda node: match[1] if (match := _route(node)) else None,
    },
    distinct={
        "if_statement": conditions,
        "try_statement": _caught,
        "decorated_definition": spelled("decorator"),
    },
    qualifier=_qualifier,
    claim=first_match(rb"""(?:[#@].*\n\s*)*?(@\w+\.(?:get|post|put|patch|delete|route)\(["']/[^()\n]*\))"""),
    clause_of=lambda node: match[2] if (match := _route(node)) else None,
    uses_in_text=_is_quoted_name,
    open_import=rb"from (\S+) import \*",
    cases_fall_through=False,
    section=_section,
    inline=kinds("block"),
    indented=kinds("block"),
    wrappers=kinds("decorated_definition"),
    imports=kinds("import_statement import_from_statement future_import_statement"),
    functions=kinds("function_definition lambda"),
    types=kinds("class_definition"),
    assignments=kinds("expression_statement"),
    defines_before_use=True,
    either_quote=True,
    validate=_compiles,
)
