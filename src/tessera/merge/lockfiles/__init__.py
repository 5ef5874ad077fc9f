"""Lockfiles merge as dependency graphs: a result is clean only if it is a valid lockfile again."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence
from importlib import import_module
from posixpath import basename

from tessera.merge.diff import matching_blocks, split_lines
from tessera.merge.lockfiles.keyed import Clash, Unreadable, changed
from tessera.merge.result import MergeResult

# Each module offers merge(base, left, right) -> str and, unless people edit the file, regenerate(text) -> list[str].
_FORMATS = {
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "Cargo.lock": "cargo",
    "uv.lock": "uv",
    "go.sum": "gosum",
    "go.mod": "gomod",
}
_ENTRY = re.compile(rb"^[^#\s]", re.M)
NEEDS_MANIFESTS = "one side removed a package, and only package.json shows whether the other began to use it"


def merge_lockfile(
    path: str, base: bytes, left: bytes, right: bytes, *, manifests_checked: bool = False
) -> MergeResult | None:
    """None if `path` is no lockfile or an input cannot be read. A conflict holds `left`, and the reason as its note.

    With `manifests_checked` the caller promises to look for `lost_requests` in the result.
    """
    name = _FORMATS.get(basename(path))
    if name is None:
        return None
    if left in (base, right) or right == base:
        return MergeResult(changed(base, left, right), clean=True)
    texts = [_text(side) for side in (base, left, right)]
    try:
        merged = import_module(f"{__name__}.{name}").merge(*texts)
    except Unreadable:
        return None
    except Clash as clash:
        return MergeResult(left, clean=False, note=str(clash))
    if name in ("yarn", "npm") and not manifests_checked:
        from tessera.merge.lockfiles.manifests import drops_a_package

        if drops_a_package(name, texts, merged):
            return MergeResult(left, clean=False, note=NEEDS_MANIFESTS)
    return MergeResult(_as_saved(merged.encode(errors="surrogateescape"), base, left, right), clean=True)


def lost_requests(path: str, locks: Sequence[bytes], manifests: Sequence[Sequence[bytes]]) -> list[str]:
    """What the merged package.json files ask for, and the merged lockfile lacks though its side's lockfile had it.

    The lockfile and each manifest are given as left, right and merged.
    """
    from tessera.merge.lockfiles.manifests import unmet

    return unmet(_FORMATS[basename(path)], [_text(lock) for lock in locks], manifests)


def regenerate_command(path: str, content: bytes) -> list[str] | None:
    """The command, run in the lockfile's directory, that brings `content` in step with the manifests.

    It runs no package's scripts. The file on disk should hold one side whole, so that its versions are kept.
    """
    name = _FORMATS.get(basename(path))
    return None if name in (None, "gomod") else list(import_module(f"{__name__}.{name}").regenerate(_text(content)))


def _text(content: bytes) -> str:
    """Without a BOM, with LF endings, and ending in exactly one."""
    body = content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n").rstrip(b"\n")
    return body.decode(errors="surrogateescape") + "\n" if body else ""


def _as_saved(merged: bytes, base: bytes, left: bytes, right: bytes) -> bytes:
    """Put back what `_text` took away. A side with no entries has no say."""
    filled = next(filter(_ENTRY.search, (base, left, right)), left)
    inputs = [side if _ENTRY.search(side) else filled for side in (base, left, right)]
    body = merged.rstrip(b"\n")
    if changed(*(2 * side.count(b"\r\n") > side.count(b"\n") for side in inputs)):
        body = body.replace(b"\n", b"\r\n")
    for side in inputs[:0:-1]:
        if 0 < side.count(b"\r\n") < side.count(b"\n"):
            body = _with_endings_of(side.removeprefix(BOM_UTF8), body)
    bom = BOM_UTF8 * changed(*(side.startswith(BOM_UTF8) for side in inputs))
    return bom + body + changed(*(side[len(side.rstrip(b"\r\n")) :] for side in inputs)) if body else b""


def _with_endings_of(model: bytes, body: bytes) -> bytes:
    models, lines = split_lines(model.rstrip(b"\r\n"))[:-1], split_lines(body)
    for at, to, size in matching_blocks(*([line.rstrip(b"\r\n") for line in part] for part in (models, lines[:-1]))):
        lines[to : to + size] = models[at : at + size]
    return b"".join(lines)
