"""Names that the merge leaves in use with nothing to define them, or defined with no use."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from tessera.merge import signatures
from tessera.merge.changes import Change
from tessera.merge.languages.model import Language, Order, select
from tessera.merge.syntax import Syntax
from tessera.merge.text import BOM, WORD, words

if TYPE_CHECKING:
    from tree_sitter import Node

_MEMBER_ACCESS = re.compile(rb"(?:(self|this|cls|Self|static)|(?<![.\s])|\n\s*)(?:\.|->|::)$")
_IDENTIFIER = re.compile(
    r"identifier|^(?:name|constant|word|variable_name|variable|alias|alias_name|instance_variable)$"
)
_STYLE_VARIABLE = re.compile(rb"((?:\$|--)[\w-]+)\s*:")
_LOOP = re.compile(r"(?:for|(?:for|for_in|foreach|enhanced_for)_statement|for_expression|range_clause)$")
# Go names an import for the end of its path, without the version.
_NO_MORE = re.compile(rb"(?:[./]v\d+)?[^\w\x80-\xff]*")
_DIRECTIVE = (b":", b"@", b"v-", b"#", b"use:", b"bind:", b"{", b"transition:", b"in:", b"out:")
# A member as short as `get` or `add` is too likely to be another type's.
_DISTINCTIVE = 5


class _Binding(NamedTuple):
    at: int
    scope: tuple[int, int]
    is_member: bool
    is_hoisted: bool
    must_be_used: bool


class _Use(NamedTuple):
    at: int
    is_member: bool
    scope: tuple[int, int]


def dangling_name(merged: Syntax, changes: list[Change], sides: Callable[[int], Syntax]) -> bytes | None:
    """`changes[i]` leads from `sides(i)` to `merged`."""
    for index, (change, other) in enumerate((changes, changes[::-1])):
        # What this side wrote is what the other side lacks.
        written = other.added_words()
        checked = set()
        for name, at in _removed(change):
            wanted = name in written or (merged.embedded and _kebab(name) in other.after)
            if not wanted or name in checked or not isinstance(lost := _mention(sides(index), at, name), _Binding):
                continue
            checked.add(name)
            if _is_unbound(merged, name, lost) and not any(_is_unbound(sides(i), name, lost) for i in (0, 1)):
                return name
    return None


def unused_name(merged: Syntax, changes: list[Change], sides: Callable[[int], Syntax]) -> bytes | None:
    """An import or variable that the language wants used, and whose uses the two sides removed between them."""
    if not merged.language.must_be_used:
        return None
    removed_by_left = {name for name, _ in _removed(changes[1])}
    candidates = ((name, at) for name, at in _removed(changes[0]) if name in removed_by_left)
    for name in sorted({name for name, at in candidates if isinstance(_mention(sides(0), at, name), _Use)}):
        if (count := _count_unused(merged, name)) and all(count > _count_unused(sides(i), name) for i in (0, 1)):
            return name
    return None


def _count_unused(syntax: Syntax, name: bytes) -> int:
    mentions = _mentions(syntax, name)
    uses = [*(each.at for each in mentions if isinstance(each, _Use) and not each.is_member), len(syntax.content)]
    bindings = (each for each in mentions if isinstance(each, _Binding) and each.must_be_used)
    return sum(uses[bisect_left(uses, each.at)] >= each.scope[1] for each in bindings)


def dangling_variable(merged: Syntax, changes: list[Change]) -> bytes | None:
    """A variable of a style sheet, `$gap` or `--gap`, that one side removed and the other uses."""
    if not any(region.language.name in ("css", "scss") for region in merged.regions):
        return None

    def is_dangling(name: bytes, text: bytes) -> bool:
        uses = re.findall(rb"(?<![\w.-])%s(?![\w-])(\s*:)?" % re.escape(name), text)
        return bool(uses) and not any(uses)

    for change in changes:
        for name in sorted(set(_STYLE_VARIABLE.findall(b"\n".join(change.removed_lines())))):
            merged.require_whole()
            if is_dangling(name, merged.content) and not any(is_dangling(name, each.before) for each in changes):
                return bytes(name)
    return None


def _removed(change: Change) -> Iterator[tuple[bytes, int]]:
    for (start, end), new in zip(change.old, change.new, strict=True):
        if start < end:
            found = list(WORD.finditer(change.before, start or len(BOM) * change.before.startswith(BOM), end))
            fewer = Counter(match[0] for match in found) - Counter(words(change.after[slice(*new)]))
            yield from ((match[0], match.start()) for match in found if match[0] in fewer)


def _kebab(name: bytes) -> bytes:
    """How a template may spell a component: `<faq-list` for FaqList."""
    return b"<" + re.sub(rb"(?<=[a-z0-9])(?=[A-Z])", b"-", name).lower() if name[:1].isupper() else b"\0"


def is_only_used(syntax: Syntax, name: bytes, as_member: bool) -> bool:
    """Whether code uses the name and nothing in the file defines it."""
    mentions = _mentions(syntax, name)
    is_used = any(isinstance(each, _Use) and (as_member or not each.is_member) for each in mentions)
    return is_used and not any(isinstance(each, _Binding) for each in mentions)


def _mentions(syntax: Syntax, name: bytes) -> list[_Binding | _Use | None]:
    syntax.require_whole()
    pattern = rb"%s(?:(?<![\w\x80-\xff]%s)|(?<=\A%s%s))(?![\w\x80-\xff])" % (name, name, BOM, name)
    return [_mention(syntax, match.start(), name) for match in re.finditer(pattern, syntax.content)]


def _is_unbound(syntax: Syntax, name: bytes, lost: _Binding) -> bool:
    mentions = _mentions(syntax, name)
    bindings = [mention for mention in mentions if isinstance(mention, _Binding)]
    if (
        syntax.embedded
        and b"-" in _kebab(name)
        and not bindings
        and re.search(_kebab(name) + rb"[\s/>]", syntax.content)
    ):
        return True
    scopes: dict[tuple[int, int], int] = {}
    for binding in reversed(bindings):
        scopes[binding.scope] = -1 if binding.is_hoisted else min(binding.at, scopes.get(binding.scope, binding.at))
    for use in (mention for mention in mentions if isinstance(mention, _Use)):
        if use.is_member:
            if lost.is_member and not bindings:
                return True
        elif not any(
            # A use inside a nested function runs later, so it may stand above the definition.
            scope[0] <= use.at < scope[1] and (at < use.at or scope != use.scope)
            for scope, at in scopes.items()
        ):
            return True
    return False


def _mention(syntax: Syntax, at: int, name: bytes) -> _Binding | _Use | None:
    region = syntax.region_at(at)
    language, end = region.language, at + len(name)
    path = region.path_to(at, end)
    if language.embedded:
        return _Use(at, False, (at, at)) if _is_template_code(syntax, path, at) else None
    if any(node.type in language.comments for node in path[-3:]):
        return None
    if language.uses_in_text(path, name):
        return _Use(at, False, (at, at))
    access = _MEMBER_ACCESS.search(syntax.content, max(0, at - 40), at)
    for depth in range(len(path) - 1, max(0, len(path) - 8), -1):
        node = path[depth]
        is_parameter = language.order(path[depth - 1]) is Order.PARAMETERS and signatures.is_parameter(node)
        if node.type in language.names or node.type in language.keys or is_parameter:
            spelled = language.name_nodes(node) or ([node] if is_parameter else [])
            if any(
                n.start_byte <= at < n.end_byte and _NO_MORE.fullmatch(syntax.content, end, n.end_byte) for n in spelled
            ):
                if node.type in language.keys and not is_parameter and spelled != [node]:
                    return None
                if node.type not in language.keys or is_parameter:
                    return _binding(syntax, language, path[:depth], node, at, bool(access))
        if (
            _LOOP.match(node.type)
            and not access
            and any(n.start_byte <= at < n.end_byte for n in _loop_variables(node))
        ):
            return _binding(syntax, language, path[:depth], node, at, dotted=False)
    if not _IDENTIFIER.search(path[-1].type) or any(node.type in language.imports for node in path):
        return None
    if access and not access[1] and len(name) < _DISTINCTIVE:
        return None
    functions = [node.byte_range for node in path if language.kind(node) in language.functions]
    runs_later = functions and not language.declares_before_use
    return _Use(at, bool(access), functions[-1] if runs_later else (0, len(syntax.content)))


def _loop_variables(loop: Node) -> list[Node]:
    return select(loop, "left|pattern|name|item|variable|variable_declaration")


def _binding(syntax: Syntax, language: Language, outer: list[Node], node: Node, at: int, dotted: bool) -> _Binding:
    owners = [n for n in outer if language.kind(n) in language.functions or language.kind(n) in language.types]
    # The declarator of a C function lies inside the function that it names.
    owners = [n for n in owners if not any(name.start_byte <= at < name.end_byte for name in language.name_nodes(n))]
    is_import = any(n.type in language.imports for n in (*outer, node))
    in_function = bool(owners) and language.kind(owners[-1]) in language.functions
    is_member = not is_import and (dotted or "method" in node.type or (bool(owners) and not in_function))
    is_local = in_function or (bool(owners) and language.defines_before_use)
    scope = owners[-1].byte_range if is_local and not dotted else (0, len(syntax.content))
    in_order = in_function or ((language.defines_before_use or language.declares_before_use) and not owners)
    is_hoisted = not in_order or is_import or dotted or node.type == "function_declaration"
    return _Binding(at, scope, is_member, is_hoisted, node.type in language.must_be_used and (is_import or is_local))


def _is_template_code(syntax: Syntax, path: list[Node], at: int) -> bool:
    content, leaf = syntax.content, path[-1]
    if syntax.language.name == "html" or content[at - 1 : at] in (b".", b"-", b"'"):
        return False
    if leaf.type == "text":
        return content.rfind(b"{{", leaf.start_byte, at) > content.rfind(b"}}", leaf.start_byte, at)
    if leaf.type == "tag_name":
        return content[at : at + 1].isupper()
    attribute = next((node for node in path if node.type == "attribute"), None)
    return leaf.type == "svelte_raw_text" or bool(
        attribute and leaf.type != "attribute_name" and content.startswith(_DIRECTIVE, attribute.start_byte)
    )
