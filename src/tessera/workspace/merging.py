"""Three-way merges of one path as this repository's attributes and settings want them."""

from typing import Literal, NamedTuple

from tessera import globs
from tessera.content import GITLINK, SYMLINK, Entry
from tessera.merge import MergeResult, merge_file
from tessera.state.blobs import SMALL
from tessera.workspace.workspace import Workspace

Favor = Literal["left", "right"] | None
LARGEST_MERGED = 8 * SMALL


class Merged(NamedTuple):
    entry: Entry | None
    clean: bool
    where: str = ""


def merge_text(
    ws: Workspace,
    path: str,
    base: bytes,
    left: bytes,
    right: bytes,
    favor: Favor = None,
    labels: tuple[str, str, str] = ("left", "base", "right"),
) -> MergeResult:
    attributes = ws.repo.rules.attributes(path)
    driver = attributes.get("merge", "set")
    if driver in ("unset", "binary", "lfs") and len({base, left, right}) == 3:
        return MergeResult(right if favor == "right" else left, clean=False)
    if driver == "union":
        return MergeResult(merge_file(path, base, left, right, structural=False, favor="union").content, clean=True)
    structural = driver != "text" and not any(globs.matches(glob, path) for glob in ws.settings.merge.lines_only)
    size = attributes.get("conflict-marker-size", "")
    marker_size = int(size) if size.isdecimal() else 7
    return merge_file(
        path, base, left, right, structural=structural, favor=favor, labels=labels, marker_size=marker_size
    )


def merge_entries(
    ws: Workspace,
    path: str,
    base: Entry | None,
    left: Entry | None,
    right: Entry | None,
    favor: Favor = "left",
    labels: tuple[str, str, str] = ("left", "base", "right"),
    *,
    save: bool = True,
) -> Merged:
    """Where they conflict the result follows `favor`; with None it holds markers, if the file is text.

    Without `save` the result may name content that is stored nowhere.
    """
    if right in (base, left):
        return Merged(left, True)
    if left == base:
        return Merged(right, True)
    favoured = right if favor == "right" else left
    if left is None or right is None:
        return Merged(favoured, False, "deleted on one side and changed on the other")
    entries = [entry for entry in (base, left, right) if entry]
    if any(entry.mode in (SYMLINK, GITLINK) for entry in entries):
        return Merged(favoured, False, "a symlink or submodule")
    mode = right.mode if base and left.mode == base.mode else left.mode
    if len(oids := {entry.oid for entry in entries}) < len(entries):
        return Merged(Entry(mode, right.oid if base and left.oid == base.oid else left.oid), True)
    if max(map(ws.blobs.size, oids)) > LARGEST_MERGED:
        return Merged(favoured, False, "too large to merge")
    base_text, left_text, right_text = (ws.blobs.get(entry.oid) if entry else b"" for entry in (base, left, right))
    result = merge_text(ws, path, base_text, left_text, right_text, favor, labels)
    where = ", ".join(dict.fromkeys(region.where or f"line {region.start}" for region in result.conflicts))
    oid = ws.blobs.put(result.content) if save else ws.blobs.id_of(result.content)
    return Merged(Entry(mode, oid), result.clean, where)
