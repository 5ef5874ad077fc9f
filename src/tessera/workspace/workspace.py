"""One checkout's state, and the lock that every request holds while it uses it."""

import contextlib
import fcntl
import os
import re
import sqlite3
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tessera.content import Entry
from tessera.errors import TesError
from tessera.git import index
from tessera.git.repository import Repository, ref_of, stamp
from tessera.reconcile import Ledger
from tessera.state.blobs import BlobStore
from tessera.state.settings import FILES, Settings, load_settings
from tessera.state.store import Store, is_damage
from tessera.watch import TreeWatch
from tessera.workspace.records import Activity, Branch, Conflict, Editor, Mark, Move, Operation, Session, SetAside
from tessera.workspace.writes import Writes

_REVISION_SYNTAX = re.compile(r"[~^:]|@\{|\.\.")
_REMOTE_HEAD = "refs/remotes/origin/HEAD"


class Workspace:
    """Open one with `catch_up.open_workspace`."""

    def __init__(self, root: str, *, resident: bool, catch_up: Callable[["Workspace"], None]) -> None:
        self.root = root
        self.resident = resident
        self.memo: dict[str, Any] = {}
        self.changed_branches: set[str] = set()
        self.followed: dict[TreeWatch, Callable[[], None]] = {}
        self.wake_watcher: Callable[[], None] = lambda: None
        self.busy = ""  # git's half-done operation, during which the checkout is left alone
        self.is_unhurried = False  # no command waits for this transaction
        self.has_put_off = False  # a change to the index, which the watcher tries again
        self.settings = Settings()
        self._settings_stamps: object = None
        self._catch_up = catch_up
        self._thread_lock = threading.Lock()
        self.repo = Repository(root)
        self.state_dir = f"{self.repo.common_dir}/tes"
        if self.repo.git_dir != self.repo.common_dir:
            self.state_dir += f"/worktrees/{os.path.basename(self.repo.git_dir)}"
        for name in ("blobs", "locks", "tmp"):
            os.makedirs(f"{self.state_dir}/{name}", exist_ok=True)
        self._lock_file = os.open(f"{self.state_dir}/locks/workspace", os.O_RDWR | os.O_CREAT, 0o666)
        self.blobs = BlobStore(f"{self.state_dir}/blobs", self.repo)
        self._acquire()
        try:
            self.store = Store(self.state_dir)
            if resident and not self.store.is_sound():
                self.store.rebuild()
        finally:
            self._release()
        self.sessions = self.store.table("sessions", Session)
        self.branches = self.store.table("branches", Branch)
        self.ledgers = self.store.table("ledgers", Ledger)
        self.activity = self.store.table("activity", Activity)
        self.conflicts = self.store.table("conflicts", Conflict)
        self.operations = self.store.table("operations", Operation, most_cached=0)  # a log: seldom read back
        self.moves = self.store.table("moves", Move)
        self.to_show = self.store.table("to_show", Mark)
        self.set_aside = self.store.table("set_aside", SetAside)
        self._editor = self.store.table("editor", Editor)
        self.writes = Writes(root, self._is_unwatched if resident else None, self.repo.committed_directories)
        if self.writes.tree:
            self.writes.tree.wake_on(self.repo.git_dir)  # `git switch -c` changes only HEAD

    def close(self) -> None:
        self.writes.close()
        self.repo.close()
        self.store.close()
        os.close(self._lock_file)

    def exists(self) -> bool:
        """False once the repository or its state has been moved or removed."""
        found = stamp(f"{self.state_dir}/locks/workspace")
        return found is not None and found[0] == os.fstat(self._lock_file).st_ino

    @contextlib.contextmanager
    def locked(self, *, unhurried: bool = False) -> Iterator[None]:
        """One transaction, on state that has caught up with git and the disk."""
        self._acquire()
        try:
            self.is_unhurried = unhurried
            self._begin()
            yield
            self.commit()
        except BaseException as error:
            self.store.rollback()
            self.writes.rollback()
            if isinstance(error, sqlite3.Error) and is_damage(error):
                self.store.rebuild()
                raise TesError("the database was damaged and has been rebuilt", "Run the command again.") from error
            raise
        finally:
            self._release()

    @contextlib.contextmanager
    def unlocked(self) -> Iterator[None]:
        """Commit, and let others in. Records fetched before this may be stale after it: fetch them again."""
        self.commit()
        unhurried = self.is_unhurried
        self._release()
        try:
            yield
        finally:
            self._acquire()
            self.is_unhurried = unhurried
            self._begin()

    def commit(self) -> None:
        self.store.commit()
        self.writes.commit(self.sessions.values())
        if self.writes.polling:
            self.wake_watcher()

    def read_settings(self) -> None:
        """Raises for a damaged file, and keeps the last good settings."""
        stamps = [stamp(f"{self.root}/{name}") for name in FILES]
        if stamps != self._settings_stamps:
            self.settings, self._settings_stamps = load_settings(self.root), stamps

    def leaves_alone(self, path: str) -> bool:
        """Whether git's half-done operation has changed this file, so that what it holds is nobody's edit."""
        if not self.busy:
            return False
        return path in self.staged() or self.committed(self.editor, path) != self.repo.entry(
            self.repo.resolve("HEAD"), path
        )

    def staged(self) -> Mapping[str, Entry | None]:
        """Where the index differs from the editor branch's tip; None for a deleted or unmerged path."""
        state = (self.tip(self.editor), stamp(f"{self.repo.git_dir}/index"))
        if self.memo.get("staged", (None,))[0] != state:
            self.memo["staged"] = (state, index.differences(self.repo, state[0]))
        found: Mapping[str, Entry | None] = self.memo["staged"][1]
        return found

    def brought_by_git(self) -> set[str]:
        """Where a merge or the like that is not yet committed has put other branches' work, by request."""
        incoming = self.repo.incoming()
        rebased = self.repo.changes(self.tip(self.editor), self.repo.resolve("HEAD")) if self.busy else ()
        return {*rebased, *(self.staged() if incoming is None else incoming)}

    def follow(self, watch: TreeWatch, callback: Callable[[], None]) -> None:
        self.followed[watch] = callback
        self.wake_watcher()

    def unfollow(self, watch: TreeWatch) -> None:
        self.followed.pop(watch, None)
        self.wake_watcher()

    @property
    def editor(self) -> str:
        known = self._editor.get("")
        if known is None:
            self._editor.put("", known := Editor(self.repo.head_branch()))
        return known.branch

    @editor.setter
    def editor(self, branch: str) -> None:
        self._editor.put("", Editor(branch))

    @property
    def trunk(self) -> str:
        if self.settings.trunk:
            return self.settings.trunk
        state = (stamp(f"{self.repo.common_dir}/{_REMOTE_HEAD}"), self.repo.ref(_REMOTE_HEAD) is None)
        if self.memo.get("remote_head", (None,))[0] != state:
            ref = "" if state[1] else self.repo.text("symbolic-ref", "-q", _REMOTE_HEAD, check=False)
            self.memo["remote_head"] = (state, ref.removeprefix("refs/remotes/origin/"))
        default = self.repo.config.get("init.defaultbranch")
        names = (self.memo["remote_head"][1], "main", "master", default, "trunk", "develop")
        return next((name for name in names if name and self.repo.ref(ref_of(name))), None) or self._first_editor()

    def tip(self, branch: str) -> str | None:
        """None for a branch with no commit yet."""
        known = self.branches.get(branch)
        return known.tip if known else self.repo.ref(ref_of(branch))

    def has_branch(self, branch: str) -> bool:
        if branch == self.editor or branch in self.branches:
            return True
        return not _REVISION_SYNTAX.search(branch) and self.repo.ref(f"refs/heads/{branch}") is not None

    def keep_up_with(self, branch: str) -> None:
        """From now on, notice when this branch moves."""
        if branch not in self.branches:
            self.branches.put(branch, Branch(self.tip(branch)))

    def committed(self, branch: str, path: str) -> Entry | None:
        return self.repo.entry(self.tip(branch), path)

    def fork_point(self, branch: str) -> str | None:
        return self.repo.merge_base(self.tip(branch), self.tip(self.editor))

    def _first_editor(self) -> str:
        if (first := self._editor.get("first")) is None:
            self._editor.put("first", first := Editor(self.editor))
        return first.branch

    def _is_unwatched(self, directory: str) -> bool:
        return self.repo.rules.ignored(directory) and not self.repo.node(self.repo.resolve("HEAD"), directory)

    def _begin(self) -> None:
        self.store.begin()
        with contextlib.suppress(TesError):  # the watcher, hooks and plain git must go on meanwhile
            self.read_settings()
        self._catch_up(self)
        self.commit()

    def _acquire(self) -> None:
        self._thread_lock.acquire()
        fcntl.flock(self._lock_file, fcntl.LOCK_EX)

    def _release(self) -> None:
        fcntl.flock(self._lock_file, fcntl.LOCK_UN)
        self._thread_lock.release()
