"""Ignore rules and attributes, and the conversions between a working file and git's form of it."""

import os
import tempfile
from collections.abc import Callable, Mapping
from typing import IO, NamedTuple

from tessera.git.process import Pipe, run_git
from tessera.git.quoting import exclude_pattern

WEAVE_FILTER = "tessera"
SWITCH_FILTER = "tessera.switch"
MOVED_FILTER = "tessera.moved"
_OWN_FILTERS = (WEAVE_FILTER, SWITCH_FILTER, MOVED_FILTER)
WOVEN_EXCLUDES = "tessera-exclude"
_NAMES = ("filter", "text", "eol", "ident", "working-tree-encoding", "merge", "conflict-marker-size")
_MOST_CACHED = 20_000


class IgnoreRule(NamedTuple):
    source: str
    pattern: bytes


def is_attributes_file(path: str) -> bool:
    return os.path.basename(path) == ".gitattributes"


class Rules:
    """What the checkout's .gitignore and .gitattributes say. Answers are kept until `forget`."""

    def __init__(self, root: str, config: Callable[[], Mapping[str, str]]) -> None:
        self._root = root
        self._config = config
        self._ignore = Pipe(root, "check-ignore", "--stdin", "-z", "--verbose", "--non-matching", "--no-index")
        self._attributes = Pipe(root, "check-attr", "--stdin", "-z", *_NAMES)
        self._known: dict[str, dict[str, str]] = {}
        self.generation = 0  # goes up whenever they may have changed

    def forget_ignores(self) -> None:
        self._ignore.close()

    def forget(self) -> None:
        self.forget_ignores()
        self._attributes.close()
        self.generation += 1
        self._known = {}

    def ignored(self, path: str) -> bool:
        return self.ignoring(path) is not None

    def ignoring(self, path: str) -> IgnoreRule | None:
        """The rule that ignores `path`, tracked or not. What we hide from git ourselves does not count."""
        parent = path
        while parent := os.path.dirname(parent):
            if os.path.islink(f"{self._root}/{parent}"):  # git refuses to look beyond one
                return None
        with self._ignore.asking(b"./%s\0" % os.fsencode(path)):
            source, _line, pattern, _path = (self._ignore.read_until(b"\0") for _ in range(4))
        if source.endswith(WOVEN_EXCLUDES.encode()) and pattern == exclude_pattern(path):
            return None
        return IgnoreRule(os.fsdecode(source), pattern) if pattern and not pattern.startswith(b"!") else None

    def attributes(self, path: str) -> Mapping[str, str]:
        """The specified ones only; values are "set", "unset" or the text given."""
        if (known := self._known.get(path)) is None:
            with self._attributes.asking(b"%s\0" % os.fsencode(path)):
                fields = [os.fsdecode(self._attributes.read_until(b"\0")) for _ in range(3 * len(_NAMES))]
            if len(self._known) > _MOST_CACHED:
                self._known = {}
            pairs = zip(fields[1::3], fields[2::3], strict=True)
            known = self._known[path] = {name: value for name, value in pairs if value != "unspecified"}
        return known

    def user_filter(self, path: str) -> str:
        return self.user_filter_named(self.attributes(path).get("filter", ""))

    def user_filter_named(self, name: str) -> str:
        name = "" if name in (*_OWN_FILTERS, "set", "unset") else name.removeprefix(f"{WEAVE_FILTER}-")
        config = self._config()
        return name if any(f"filter.{name}.{key}" in config for key in ("clean", "smudge", "process")) else ""

    def filtered(self, path: str) -> bool:
        """Whether more than line endings may differ between the two forms."""
        attributes = self.attributes(path)
        return bool(self.user_filter(path)) or attributes.get("ident") == "set" or "working-tree-encoding" in attributes

    def line_ending_rule(self, path: str) -> str:
        """How git normalises line endings here: "set" (always), "auto" or "" (never)."""
        attributes = self.attributes(path)
        if "text" in attributes:
            return "" if attributes["text"] == "unset" else attributes["text"]
        if "eol" in attributes:
            return "set"
        return "auto" if self._autocrlf() in ("true", "input") else ""

    def differs_in_worktree(self, path: str) -> bool:
        if self.filtered(path):
            return True
        default = {"true": "crlf", "input": "lf"}.get(self._autocrlf(), self._config().get("core.eol"))
        return bool(self.line_ending_rule(path)) and self.attributes(path).get("eol", default) == "crlf"

    def to_git(self, path: str, working: bytes | IO[bytes], output: IO[bytes]) -> None:
        self._convert(working, output, [f"--path={path}"], ["blob"])

    def to_worktree(self, path: str, stored: IO[bytes], output: IO[bytes]) -> None:
        self._convert(stored, output, ["--no-filters"], ["--filters", f"--path={path}"])

    def _convert(self, source: bytes | IO[bytes], output: IO[bytes], storing: list[str], reading: list[str]) -> None:
        # Git converts only on the way into or out of an object store; the real one may be read-only.
        with tempfile.TemporaryDirectory(prefix="tes-") as objects:
            env = {"GIT_OBJECT_DIRECTORY": objects}
            store = ("-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", *storing)
            oid = run_git(self._root, *store, input=source, env=env).stdout.decode().strip()
            run_git(self._root, "cat-file", *reading, oid, output=output, env=env)

    def _autocrlf(self) -> str:
        value = self._config().get("core.autocrlf", "").lower()
        return "true" if value in ("yes", "on", "1") else value
