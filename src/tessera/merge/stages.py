"""Lines first, then structure, and nothing is clean until it has passed the gate."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from tessera.merge import markers
from tessera.merge.definitions import enclosing
from tessera.merge.diff import split_lines
from tessera.merge.gate import Fault, Inputs, breaks_syntax, find_doubt, find_fault, lost_or_repeated
from tessera.merge.languages import language_for
from tessera.merge.linelists import KeyOf, key_for, list_fault, merge_list
from tessera.merge.lines import BASE, LEFT, RIGHT, Chunk, is_clean, joined, merge_lines, pick
from tessera.merge.lockfiles import merge_lockfile
from tessera.merge.result import Favor, MergeResult, Region
from tessera.merge.syntax import LimitError, Syntax, parse
from tessera.merge.text import BOM, squeezed


class _Outcome(NamedTuple):
    chunks: list[Chunk]
    fault: Fault | None = None
    note: str = ""


def merge_texts(
    path: str, texts: list[bytes], structural: bool, favor: Favor | None, style: tuple[Sequence[str], int, bool]
) -> MergeResult:
    base, left, right = texts
    labels, marker_size, diff3 = style
    locked = merge_lockfile(path, base, left, right) if structural else None
    if locked and locked.clean:
        return locked
    outcome = _Outcome(merge_lines(*texts))
    language = language_for(path) if structural and not locked else None
    inputs = Inputs(language, texts) if language else None
    if locked:
        fault = Fault(locked.note)
        outcome = _Outcome(_blamed(outcome.chunks, fault), fault, locked.note)
    elif structural and (key_of := key_for(path)):
        outcome = _merge_list(key_of, texts, outcome.chunks)
    elif inputs:
        try:
            outcome = _merge_code(inputs, outcome.chunks, diff3)
        except (LimitError, RecursionError) as limit:
            why = limit if isinstance(limit, LimitError) else "nested too deeply"
            outcome, inputs = outcome._replace(note=f"merged by lines: {why}"), None
    if is_clean(outcome.chunks):
        return MergeResult(joined(outcome.chunks), True, note=outcome.note)
    chunks = outcome.chunks if diff3 else markers.narrowed(outcome.chunks)
    if favor is None:
        content = markers.with_markers(chunks, labels, marker_size, diff3)
    elif favor == "union":
        content = markers.union(chunks)
    else:
        side = LEFT if favor == "left" else RIGHT
        # A mix of two lockfiles is no lockfile.
        content = texts[side] if locked else _favoured(chunks, side, inputs)
    regions = _regions(chunks, left, _left_syntax(inputs), outcome.fault)
    return MergeResult(content, False, regions, outcome.note)


def _merge_list(key_of: KeyOf, texts: list[bytes], by_lines: list[Chunk]) -> _Outcome:
    fault = list_fault(key_of, texts, joined(by_lines)) if is_clean(by_lines) else None
    if is_clean(by_lines) and not fault:
        return _Outcome(by_lines)
    bom, texts = _in_one_style(texts)
    chunks = merge_list(key_of, texts)
    if is_clean(chunks) and (fault := list_fault(key_of, texts, joined(chunks))):
        return _Outcome(_blamed(by_lines, fault), fault)
    return _Outcome([Chunk(bom, bom, bom, bom), *chunks])


def _merge_code(inputs: Inputs, by_lines: list[Chunk], diff3: bool) -> _Outcome:
    fault = find_fault(inputs, joined(by_lines), by_lines) if is_clean(by_lines) else None
    if is_clean(by_lines) and not fault:
        return _Outcome(by_lines)
    from tessera.merge.structure import TreeMerge

    bom, texts = _in_one_style(inputs.texts)
    unconverted = by_lines if texts == inputs.texts else None
    inputs = inputs if unconverted else Inputs(inputs.language, texts)
    files = [inputs.syntax(side) for side in (BASE, LEFT, RIGHT)]
    merge = TreeMerge(files)
    content = merge.run(LEFT)
    resolved = merge.after_moves() if merge.conflicts else content
    if resolved is not None:
        found = lost_or_repeated(inputs, resolved) or find_fault(inputs, resolved, unconverted)
        if found and found.is_about_order and resolved is content:
            merge = TreeMerge(files, goes_first=RIGHT)
            resolved = merge.run(LEFT)
            found = found if merge.conflicts else lost_or_repeated(inputs, resolved) or find_fault(inputs, resolved)
        if not found and not is_clean(by_lines):
            found = find_doubt(inputs, resolved)
        if not found:
            return _Outcome([Chunk(b"", b"", b"", bom + resolved)])
        return _Outcome(_blamed(by_lines, fault or found), fault or found)
    other = merge.run(RIGHT)
    by_tree = markers.between(bom + (merge.run(BASE) if diff3 else content), bom + content, bom + other)
    by_lines = _blamed(by_lines, fault) if fault else by_lines
    is_better = not is_clean(by_tree) and _size(by_tree) < _size(by_lines)
    if is_better and not any(breaks_syntax(inputs, parse(inputs.language, text)) for text in (content, other)):
        return _Outcome(by_tree, fault)
    return _Outcome(by_lines, fault)


def _in_one_style(texts: list[bytes]) -> tuple[bytes, list[bytes]]:
    """The merged byte order mark, and the texts without theirs, in the line endings that a side converted to."""
    bom = pick(*(BOM if text.startswith(BOM) else b"" for text in texts)) or b""
    texts = [text.removeprefix(BOM) for text in texts]
    shares = [text.count(b"\r\n") / max(1, text.count(b"\n")) for text in texts]
    if set(shares) == {0, 1} and all(b"\n" in text for text in texts):
        eol = b"\r\n" if pick(*shares) else b"\n"
        texts = [text.replace(b"\r\n", b"\n").replace(b"\n", eol) for text in texts]
    return bom, texts


def _size(chunks: list[Chunk]) -> int:
    return sum(len(chunk.left) + len(chunk.right) for chunk in markers.narrowed(chunks) if chunk.merged is None)


def _blamed(chunks: list[Chunk], fault: Fault) -> list[Chunk]:
    """Turn the changes that led to a fault into conflicts: those that mention its name, or else all."""
    changed = [chunk for chunk in chunks if chunk.left != chunk.right]
    guilty = {chunk for chunk in changed if fault.name and fault.name in squeezed(chunk.left + chunk.right)}
    if not guilty and is_clean(chunks):
        guilty = set(changed)
    return [chunk._replace(merged=None) if chunk in guilty else chunk for chunk in chunks]


def _favoured(chunks: list[Chunk], side: int, inputs: Inputs | None) -> bytes:
    content = joined(chunks, side)
    with suppress(LimitError, RecursionError):
        if inputs and find_fault(inputs, content):
            return inputs.texts[side]
    return content


def _left_syntax(inputs: Inputs | None) -> Syntax | None:
    with suppress(LimitError):
        return inputs.syntax(LEFT) if inputs else None
    return None


def _regions(chunks: list[Chunk], left: bytes, syntax: Syntax | None, fault: Fault | None) -> tuple[Region, ...]:
    spans = markers.spans_in_left(chunks, left)
    if fault or not syntax or not left:
        return tuple(Region(start, end, fault.reason if fault else "") for start, end in spans)
    lines = split_lines(left)
    ends = [0, *accumulate(map(len, lines))]
    return tuple(
        Region(start, end, enclosing(syntax, ends[start] - len(lines[start - 1].lstrip()))) for start, end in spans
    )
