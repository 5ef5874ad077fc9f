"""The untracked configuration that keeps other branches' work out of a plain `git add`."""

import os
import re
import tempfile
from collections.abc import Collection, Mapping

from tessera import globs
from tessera.files import read_or_empty
from tessera.git import tripwire
from tessera.git.attributes import MOVED_FILTER, SWITCH_FILTER, WEAVE_FILTER, WOVEN_EXCLUDES
from tessera.git.overrides import configure, override, update
from tessera.git.process import join_nul, split_nul
from tessera.git.quoting import quote_path
from tessera.git.repository import WOVEN_CONFIG, Repository


def filter_paths(
    repo: Repository, paths: Mapping[str, str], after_a_switch: Collection[str] = (), after_a_move: Collection[str] = ()
) -> None:
    """Run our clean filter on exactly these paths, each after the user's filter of the given name, if any.

    On the paths in `after_a_switch`, which have no filter of the user's, it runs only once HEAD has changed.
    Those in `after_a_move`, which have none either, stop the first `git add` once the repository is somewhere else.
    """
    for user_filter in set(paths.values()):
        _define_driver(repo, user_filter)
    if "" in paths.values():
        configure(repo, f"filter.{WEAVE_FILTER}.serve", f"exec {tripwire.python_running('cli.filter_client')}")
        configure(repo, "includeif.gitdir:/.path", os.path.join(os.path.dirname(__file__), WOVEN_CONFIG))
    if after_a_switch:
        configure(repo, f"filter.{SWITCH_FILTER}.clean", _clean_command(f"{tripwire.HAS_SWITCHED} && "))
    drivers = {path: _driver(name) for path, name in paths.items()} | dict.fromkeys(after_a_switch, SWITCH_FILTER)
    if after_a_move:
        _define(repo, MOVED_FILTER, _refusal_after_a_move(repo))
        drivers |= dict.fromkeys(after_a_move, MOVED_FILTER)
    file = f"{repo.common_dir}/info/attributes"
    rest, begin, end = _users_attributes(repo)
    lines = b"".join(_attribute_line(path, driver) for path, driver in sorted(drivers.items()))
    update(file, rest + b"\n" * (rest[-1:] not in (b"", b"\n")) + (begin + lines + end if lines else b""))
    repo.changed_setup(file)


def user_filters(repo: Repository, paths: Collection[str]) -> dict[str, str]:
    """The filter that each path would have without our attributes, which outrank the user's."""
    if not paths or all(key.startswith(f"filter.{WEAVE_FILTER}") for key in repo.config if key.startswith("filter.")):
        return dict.fromkeys(paths, "")
    with tempfile.TemporaryDirectory(prefix="tes-") as common:
        for name in ("config", "objects", "refs"):
            os.symlink(f"{repo.common_dir}/{name}", f"{common}/{name}")
        update(f"{common}/info/attributes", _users_attributes(repo)[0])
        env = {"GIT_COMMON_DIR": common}
        found = split_nul(repo.run("check-attr", "--stdin", "-z", "filter", input=join_nul([*paths]), env=env).stdout)
    return dict(zip(paths, map(repo.rules.user_filter_named, found[2::3]), strict=True))


def exclude(repo: Repository, patterns: Collection[bytes]) -> None:
    """Have git ignore what these patterns match, in this checkout alone.

    Not through info/exclude: sandboxes share that, and agents' search and read tools obey it.
    """
    excludes = f"{repo.git_dir}/{WOVEN_EXCLUDES}"
    repo.rules.forget_ignores()
    if patterns:  # git reads one excludes file, so the user's own is copied in
        update(excludes, read_or_empty(repo.user_excludes) + b"".join(b"\n" + pattern for pattern in patterns))
    override(repo, "excludesFile", excludes if patterns else None)


def take_down(repo: Repository) -> None:
    filter_paths(repo, {})
    exclude(repo, ())
    tripwire.disarm(repo)


def remove(repo: Repository) -> None:
    take_down(repo)
    tripwire.remove(repo)
    for section in {
        key.rpartition(".")[0]
        for key, value in repo.config.items()
        if re.match(rf"filter\.{WEAVE_FILTER}[.-]", key)
        or (key.startswith("includeif.") and value.endswith(WOVEN_CONFIG))
    }:
        repo.run("config", "--remove-section", section)


def _users_attributes(repo: Repository) -> tuple[bytes, bytes, bytes]:
    """info/attributes without this checkout's block, and the lines that begin and end that."""
    owner = os.fsencode(os.path.relpath(repo.git_dir, repo.common_dir))
    begin, end = b"# Files woven by Tessera (%s)\n" % owner, b"# End of woven files (%s)\n" % owner
    content = read_or_empty(f"{repo.common_dir}/info/attributes")
    return re.sub(re.escape(begin) + b".*?" + re.escape(end), b"", content, flags=re.DOTALL), begin, end


def _driver(user_filter: str) -> str:
    return f"{WEAVE_FILTER}-{user_filter}" if user_filter else WEAVE_FILTER


def _attribute_line(path: str, driver: str) -> bytes:
    pattern = quote_path(f"/{globs.escape(path)}")
    quoted = pattern if pattern.startswith(b'"') else b'"%s"' % pattern
    return b"%s filter=%s\n" % (quoted, os.fsencode(driver))


def _clean_command(condition: str = "", *, is_first: bool = True) -> str:
    start = f"if {condition}{tripwire.IS_AVAILABLE}; then {tripwire.python_running('client')}".replace("%", "%%")
    return f"{start} hook clean -- %f{' raw' * is_first}; else cat; fi"


def _refusal_after_a_move(repo: Repository) -> str:
    """Our overrides name the repository's path, so the git that runs this has started without them."""
    has_moved = f"{tripwire.has_moved_test(repo)} && {tripwire.IS_AVAILABLE}"
    said = "tes: the repository has moved, so nothing was staged; run the command again."
    return f"if {has_moved}; then {tripwire.CATCH_UP} && echo '{said}' >&2; exit 1; else cat; fi".replace("%", "%%")


def _define_driver(repo: Repository, user_filter: str) -> None:
    clean = _clean_command(is_first=not user_filter)
    if theirs := repo.config.get(f"filter.{user_filter}.clean"):  # through a file, so that its failure is not lost
        clean = f't=$(mktemp) && ({theirs}\n) >"$t" && {{ {clean}; }} <"$t"; s=$?; rm -f "$t"; exit $s'
    _define(repo, _driver(user_filter), clean, repo.config.get(f"filter.{user_filter}.smudge", "cat"))


def _define(repo: Repository, driver: str, clean: str, smudge: str = "cat") -> None:
    for name, value in (("clean", clean), ("smudge", smudge), ("required", "true")):
        configure(repo, f"filter.{driver}.{name}", value)
