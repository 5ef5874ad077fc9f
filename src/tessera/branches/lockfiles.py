"""Checking a merged lockfile against the merged package.json files, for the formats that do not record them."""

import posixpath
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from tessera.branches.snapshots import Snapshot, directories_of
from tessera.content import Entry
from tessera.merge.lockfiles import NEEDS_MANIFESTS, lost_requests, merge_lockfile
from tessera.workspace.merging import Merged
from tessera.workspace.workspace import Workspace

_MANIFEST = "package.json"
_LOCKFILES = ("yarn.lock", "package-lock.json", "npm-shrinkwrap.json")


class Trees(NamedTuple):
    base: Snapshot
    ours: Snapshot
    theirs: Snapshot
    merged: Snapshot


def is_checked(path: str) -> bool:
    """Whether the check reads the merged file."""
    return posixpath.basename(path) in (_MANIFEST, *_LOCKFILES)


def checked_lockfiles(
    ws: Workspace, trees: Trees, their_paths: Collection[str], reasons: Mapping[str, str]
) -> Iterator[tuple[str, Merged]]:
    """The lockfiles whose verdict the manifests change. `reasons` says why each path collided."""
    if not any(map(is_checked, their_paths)):
        return
    changed = sorted({*their_paths, *trees.base.changes_to(trees.ours)})
    manifests = [path for path in changed if posixpath.basename(path) == _MANIFEST]

    def read(entry: Entry | None) -> bytes:
        return ws.blobs.get(entry.oid) if entry else b""

    for path in changed:
        if posixpath.basename(path) not in _LOCKFILES or (reason := reasons.get(path)) not in (None, NEEDS_MANIFESTS):
            continue
        base, ours, theirs, entry = (tree.entry(path) for tree in trees)
        if not (ours and theirs and entry) or ours == theirs:
            continue
        own = [each for each in manifests if _lockfile_of(trees.merged, each, posixpath.basename(path)) == path]
        if not own and not reason:
            continue
        sides, content = [read(ours), read(theirs)], read(entry)
        if reason:
            result = merge_lockfile(path, read(base), *sides, manifests_checked=True)
            if not (result and result.clean):
                continue
            content = result.content
        texts = [[read(tree.entry(each)) for tree in trees[1:]] for each in own]
        # A manifest that collided may yet be settled their way.
        texts += [[*versions[:2], versions[1]] for each, versions in zip(own, texts, strict=True) if each in reasons]
        if lost := lost_requests(path, [*sides, content], texts):
            yield path, Merged(ours, False, f"one side removed {', '.join(lost)} and the other began to use it")
        elif reason:
            yield path, Merged(Entry(entry.mode, ws.blobs.put(content)), True)


def _lockfile_of(tree: Snapshot, manifest: str, name: str) -> str | None:
    """The nearest one. Of these formats only Yarn's serves workspaces."""
    directories = [*directories_of(manifest), ""][: None if name == "yarn.lock" else 1]
    return next(filter(tree.entry, (posixpath.join(directory, name) for directory in directories)), None)
