"""Two threads: one copies held files as they land and never waits, the other takes the lock and records them."""

import contextlib
import os
import select
import threading
import time
from collections.abc import Callable

from tessera.sandbox import live
from tessera.watch import TreeWatch
from tessera.workspace.sessions import is_running, pid_space
from tessera.workspace.workspace import Workspace
from tessera.workspace.writes import QUIET

_SLOW_POLL = 0.3  # for followed trees that have no inotify
_AGENT_CHECK = 3.0


class Watcher:
    def __init__(self, ws: Workspace, stop: Callable[[], None]) -> None:
        self._ws = ws
        self._stop = stop
        self._work = threading.Event()
        self._stirred: set[TreeWatch] = set()
        self._last_event = 0.0
        self._wake_reader, self._wake_writer = os.pipe()
        os.set_blocking(self._wake_writer, False)
        ws.wake_watcher = self._wake

    def start(self) -> None:
        for loop in (self._listen, self._record):
            threading.Thread(target=loop, daemon=True).start()

    def _wake(self) -> None:
        with contextlib.suppress(BlockingIOError):
            os.write(self._wake_writer, b"x")

    def _listen(self) -> None:
        writes = self._ws.writes
        assert writes.tree
        while True:
            timeout = writes.sample()
            if writes.sampled_paths():
                self._work.set()
            watches = {watch.fileno(): watch for watch in (writes.tree, *self._ws.followed)}
            if polled := [watch for watch in list(self._ws.followed) if watch.fileno() < 0]:
                timeout = min(timeout or _SLOW_POLL, _SLOW_POLL)
                if time.monotonic() - self._last_event >= _SLOW_POLL:
                    self._stir(polled)
            poll = select.poll()
            for descriptor in {self._wake_reader, *watches} - {-1}:
                poll.register(descriptor, select.POLLIN)
            for descriptor, _ in poll.poll(None if timeout is None else max(timeout, 0) * 1000):
                if descriptor == self._wake_reader:
                    os.read(descriptor, 4096)
                    continue
                if watches[descriptor] is not writes.tree:
                    watches[descriptor].collect()
                self._stir([watches[descriptor]])

    def _stir(self, watches: list[TreeWatch]) -> None:
        self._stirred.update(watches)
        self._last_event = time.monotonic()
        self._work.set()

    def _record(self) -> None:
        ws = self._ws
        while True:
            is_stirred = self._work.wait(_SLOW_POLL if ws.has_put_off else _AGENT_CHECK)
            if not (is_stirred or ws.has_put_off or self._an_agent_has_gone() or ws.repo.changed_setup_files()):
                continue
            # Let a burst end, so that the steps of one save are not taken for several writes.
            latest = time.monotonic() + 10 * QUIET
            time.sleep(QUIET)
            while (now := time.monotonic()) < min(self._last_event + QUIET, latest):
                time.sleep(min(self._last_event + QUIET, latest) - now)
            self._work.clear()
            if not ws.exists():
                return self._stop()
            stirred, self._stirred = self._stirred, set()
            # Whatever fails here, such as damaged settings or a full disk, fails the next command too, which says so.
            with contextlib.suppress(Exception), ws.locked(unhurried=True):
                for watch in stirred:
                    if callback := ws.followed.get(watch):
                        callback()
                live.after(ws)
                ws.changed_branches.clear()

    def _an_agent_has_gone(self) -> bool:
        """One that was killed sends no last hook, and would leave its branch woven and its servers running."""
        return any(not is_running(pid) and space == pid_space() for pid, space in self._ws.writes.agents)
