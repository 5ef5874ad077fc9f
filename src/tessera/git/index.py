"""Changing single entries of the user's index without getting in the way of the user's git."""

import contextlib
import fcntl
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from tessera.content import Entry
from tessera.errors import TesError
from tessera.files import read_or_empty
from tessera.git.process import join_nul, split_nul
from tessera.git.repository import Repository, stamp

_LOCK_PATIENCE = 30.0  # `git status` holds it while our own filter waits its turn
_QUIET = 0.25
_MOST_PATHSPECS = 200
# In a sparse index, --index-info would put a file beside the directory entry that already covers it.
_FULL_INDEX = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "index.sparse", "GIT_CONFIG_VALUE_0": "false"}


class Staged(NamedTuple):
    entry: Entry
    outside_sparse_checkout: bool
    assumed_unchanged: bool
    unmerged: bool = False


class IndexLocked(TesError):
    pass


def staged(repo: Repository, paths: Collection[str], env: Mapping[str, str] | None = None) -> dict[str, Staged]:
    wanted = set(paths)
    pathspecs = wanted if len(wanted) <= _MOST_PATHSPECS else ()
    found = {}
    for line in split_nul(repo.run("--literal-pathspecs", "ls-files", "-svz", "--", *pathspecs, env=env).stdout):
        fields, _, path = line.partition("\t")
        if path in wanted:
            tag, mode, oid, stage = fields.split()
            found[path] = Staged(Entry(int(mode, 8), oid), tag in "Ss", tag.islower(), stage != "0")
    return found


def differences(repo: Repository, commit: str | None) -> dict[str, Entry | None]:
    """The index's entry for each path where it differs from `commit`; None also for an unmerged one."""
    options = ("--cached", "-z", "--no-renames", "--ita-invisible-in-index")
    fields = split_nul(repo.run("diff-index", *options, commit or repo.empty_tree, "--").stdout)
    rows = ((path, *line.split()) for line, path in zip(fields[::2], fields[1::2], strict=True))
    return {path: None if letter in "DU" else Entry(int(mode, 8), oid) for path, _, mode, _, oid, letter in rows}


def renames(repo: Repository, commit: str | None) -> list[tuple[str, str]]:
    options = ("--cached", "-z", "--find-renames", "--diff-filter=R")
    fields = split_nul(repo.run("diff-index", *options, commit or repo.empty_tree, "--").stdout)
    return list(zip(fields[1::3], fields[2::3], strict=True))


def restage(
    repo: Repository,
    paths: Collection[str],
    choose: Callable[[str, Staged | None], Staged | None],
    *,
    wait: bool = True,
    afresh: bool = False,
    likely: Mapping[str, Staged] | None = None,
) -> None:
    """Set each path to `choose(path, what is staged)`. With `afresh`, git looks again even at those that stay.

    The new index is built beside the real one, so index.lock is held only for a rename. `likely` is a guess at what
    is staged.
    """
    index, draft = f"{repo.git_dir}/index", _draft(repo)
    while True:
        with contextlib.ExitStack() as stack:
            stack.enter_context(_drafting(repo))
            original = None
            with contextlib.suppress(FileNotFoundError):
                os.link(index, draft)
                # Held open so that its inode number cannot pass to a newer index.
                original = os.fstat(stack.enter_context(open(draft, "rb")).fileno()).st_ino
            env = {"GIT_INDEX_FILE": draft} | _FULL_INDEX
            if likely is not None and original is not None:
                # Reading a large index takes a third as long as rewriting it, so do both at once.
                from concurrent.futures import ThreadPoolExecutor

                guess, likely = likely, None
                with ThreadPoolExecutor(1) as pool:
                    reading = pool.submit(staged, repo, paths, _FULL_INDEX)
                    _set_entries(repo, {path: choose(path, guess.get(path)) for path in paths}, env)
                if reading.result() == guess and _install(draft, index, original):
                    return
                continue
            current = staged(repo, paths, env)
            chosen = {path: choose(path, current.get(path)) for path in paths}
            changes = {
                path: new
                for path, new in chosen.items()
                if new != current.get(path) or (afresh and not _is_intent_to_add(repo, path, new))
            }
            if changes := {path: new for path, new in changes.items() if not (new and new.unmerged)}:
                _set_entries(repo, changes, env)
            if not changes or _install(draft, index, original):
                return
        _await_lock(f"{index}.lock", _LOCK_PATIENCE if wait else 0)
        deadline = time.monotonic() + _QUIET * wait
        while is_in_use(repo, _QUIET / 5) and time.monotonic() < deadline:
            time.sleep(0.005)


def is_locked(repo: Repository) -> bool:
    return os.path.exists(f"{repo.git_dir}/index.lock")


def is_in_use(repo: Repository, within: float = _QUIET) -> bool:
    """Whether git has just written the index. Its next command may be about to, and would not wait for our lock."""
    changed = stamp(f"{repo.git_dir}/index")
    return changed is not None and 0 <= time.time() - changed[1] / 1e9 < within


def _is_intent_to_add(repo: Repository, path: str, staged: Staged | None) -> bool:
    """`git add -N` leaves a flag that writing the entry again would lose."""
    info = repo.info(staged.entry.oid) if staged else None
    return bool(info and info[1] == 0 and not repo.entry(repo.resolve("HEAD"), path))


def _await_lock(lock: str, patience: float) -> None:
    """Gives up only on one lock that stays: a busy git that keeps winning is no reason to fail."""
    first, deadline = stamp(lock), time.monotonic() + patience
    while first and stamp(lock) == first:
        if time.monotonic() >= deadline:
            raise IndexLocked(
                f"another git process holds {lock}",
                "Let it finish, or remove that file if no git is running; then run the command again.",
            )
        time.sleep(0.005)


@contextlib.contextmanager
def _drafting(repo: Repository) -> Iterator[None]:
    """There is one draft, for all threads and processes."""
    with open(f"{repo.git_dir}/tessera-index-turn", "ab") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        _clear_leftovers(repo)
        try:
            yield
        finally:
            _clear_leftovers(repo)


def _clear_leftovers(repo: Repository) -> None:
    """Remove our draft, and index.lock only if it is that very file."""
    draft, lock = _draft(repo), f"{repo.git_dir}/index.lock"
    with contextlib.suppress(FileNotFoundError):
        if os.path.samefile(draft, lock):
            os.unlink(lock)
    for file in (draft, f"{draft}.lock"):
        if os.path.lexists(file):
            os.unlink(file)


def _set_entries(repo: Repository, entries: Mapping[str, Staged | None], env: Mapping[str, str]) -> None:
    removed = Entry(0, "0" * len(repo.empty_tree))
    ordered = sorted((each.entry if each else removed, path) for path, each in entries.items())  # removals first
    lines = [f"{mode:o} {oid}\t{path}" for (mode, oid), path in ordered]
    repo.run("update-index", "-z", "--index-info", input=join_nul(lines), env=env)
    for option, flag in (("--skip-worktree", "outside_sparse_checkout"), ("--assume-unchanged", "assumed_unchanged")):
        if flagged := [path for path, each in entries.items() if each and getattr(each, flag)]:
            repo.run("update-index", "-z", option, "--stdin", input=join_nul(flagged), env=env)


def _draft(repo: Repository) -> str:
    return f"{repo.git_dir}/index.tessera"


def _install(draft: str, index: str, original: int | None) -> bool:
    lock = f"{index}.lock"
    if not os.path.exists(draft) or os.stat(draft).st_ino == original:
        return True  # nothing changed
    if _inode(index) != original:
        return False
    if read_or_empty(draft) == read_or_empty(index):
        return not os.path.exists(lock) and _inode(index) == original  # unless git is about to change it
    try:
        os.link(draft, lock)
    except FileExistsError:
        return False
    if _inode(index) != original:
        os.unlink(lock)  # at once: git is at work, and its next command would fail on it
        return False
    os.rename(lock, index)
    return True


def _inode(file: str) -> int | None:
    return found[0] if (found := stamp(file)) else None
