"""Which functions and classes a change touches."""

import functools
import itertools
from collections.abc import Callable

from tessera.content import Entry
from tessera.merge import parse_file
from tessera.merge.definitions import enclosing
from tessera.merge.lines import changed_lines, lines_of
from tessera.state.blobs import BlobStore

_LARGEST_PARSED = 1 << 20


@functools.lru_cache(2048)
def changed_definitions(blobs: BlobStore, path: str, old: Entry | None, new: Entry | None) -> frozenset[str]:
    if not old or not new or max(blobs.size(old.oid), blobs.size(new.oid)) > _LARGEST_PARSED:
        return frozenset()
    contents = blobs.get(old.oid), blobs.get(new.oid)
    before, after = map(lines_of, contents)
    # Changes are named in the committed text, which both sides share, so one parse serves every edit.
    syntax = parse_file(path, contents[0])
    if syntax is None:
        return frozenset()
    starts = [0, *itertools.accumulate(map(len, before))]

    def name_at(line: int) -> str:
        text = before[line] if 0 <= line < len(before) else b""
        return enclosing(syntax, starts[line] + len(text) - len(text.lstrip())) if text.strip() else ""

    names: set[str] = set()
    for hunk in changed_lines(*contents):
        names.update(name_at(line) for line in range(hunk.a_start, min(hunk.a_end, hunk.a_start + 50)))
        if hunk.a_start == hunk.a_end:
            names.add(_around_insertion(before, after[hunk.b_start : hunk.b_end], hunk.a_start, name_at))
    return frozenset(names - {""})


def _around_insertion(lines: list[bytes], added: list[bytes], at: int, name_at: Callable[[int], str]) -> str:
    """New lines belong to the nearest line above that is indented less, unless they are a definition of their own."""
    depth = next((_indent(line) for line in added if line.strip()), 0)
    opener = next((line for line in range(at - 1, -1, -1) if lines[line].strip() and _indent(lines[line]) < depth), -1)
    name = name_at(opener)
    has_members = any(name_at(line).startswith(f"{name}.") for line in range(opener + 1, min(at + 3, opener + 50)))
    return "" if has_members else name


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip())
