"""Running git, once or through a long-lived pipe."""

import contextlib
import os
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

from tessera.errors import TesError

# What a git hook or alias that called us may have exported, and would point git elsewhere.
LOCATION_VARIABLES = frozenset(
    {
        "GIT_ALTERNATE_OBJECT_DIRECTORIES",
        "GIT_COMMON_DIR",
        "GIT_DIR",
        "GIT_GLOB_PATHSPECS",
        "GIT_ICASE_PATHSPECS",
        "GIT_INDEX_FILE",
        "GIT_LITERAL_PATHSPECS",
        "GIT_NOGLOB_PATHSPECS",
        "GIT_OBJECT_DIRECTORY",
        "GIT_PREFIX",
        "GIT_WORK_TREE",
    }
)
# Set for our own git calls, so that the weave filter does not call back into a locked workspace.
UNFILTERED = "TES_UNFILTERED"
# Hooks run only in the client, which may be confined.
GIT: tuple[str, ...] = ("git", "--no-optional-locks", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false")
GIT += ("-c", "filter.tessera.process=", "-c", "filter.tessera.required=false")  # it would only hand files back


class GitError(TesError):
    def __init__(self, command: str, stderr: bytes) -> None:
        lines = stderr.decode(errors="replace").strip().splitlines() or ["no reason given"]
        reason = next((line for line in lines if line.startswith(("fatal: ", "error: "))), lines[-1])
        super().__init__(
            f"git {command}: {reason.removeprefix('fatal: ').removeprefix('error: ')}",
            "Mend that and run the command again; `tes doctor` checks the set-up.",
        )


def without_location(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if name not in LOCATION_VARIABLES}


def own_environment() -> dict[str, str]:
    return without_location(os.environ) | {UNFILTERED: "1", "GIT_TERMINAL_PROMPT": "0", "GIT_FLUSH": "1", "LC_ALL": "C"}


def run_git(
    cwd: str,
    *args: str,
    input: bytes | IO[bytes] = b"",
    output: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
    check: bool = True,
) -> subprocess.CompletedProcess[bytes]:
    """Run git with hooks off. `env` adds to the environment; `output` takes stdout instead of the result."""
    done = subprocess.run(
        [*GIT, *args],
        cwd=cwd,
        env=own_environment() | dict(env or {}),
        input=input if isinstance(input, bytes) else None,
        stdin=None if isinstance(input, bytes) else input,
        stdout=output or subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    if check and done.returncode:
        raise GitError(args[0], done.stderr)
    return done


def split_nul(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join_nul(items: Sequence[str]) -> bytes:
    return os.fsencode("".join(f"{item}\0" for item in items))


class Pipe:
    """A git command that answers one question after another. It starts on first use, and again after a failure."""

    def __init__(self, cwd: str, *args: str) -> None:
        self._cwd = cwd
        self._args = args
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.RLock()
        self._unread = b""

    @contextlib.contextmanager
    def asking(self, question: bytes) -> Iterator[None]:
        with self._lock:
            if self._process is None or self._process.poll() is not None:
                self.close()
                self._process = subprocess.Popen(
                    [*GIT, *self._args],
                    cwd=self._cwd,
                    env=own_environment(),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                )
                assert self._process.stderr
                os.set_blocking(self._process.stderr.fileno(), False)
            assert self._process.stdin
            try:
                with contextlib.suppress(BrokenPipeError):
                    self._process.stdin.write(question)
                    self._process.stdin.flush()
                yield
                self._complaints()  # warnings would otherwise fill the pipe and stall git
            except BaseException:
                self.close()  # half an answer is still in the pipe
                raise

    def read_until(self, end: bytes) -> bytes:
        while end not in self._unread:
            self._unread += self._read_some(65536)
        field, _, self._unread = self._unread.partition(end)
        return field

    def read(self, size: int) -> bytes:
        parts = [self._unread[:size]]
        self._unread = self._unread[size:]
        size -= len(parts[0])
        while size:
            parts.append(self._read_some(min(size, 1 << 20)))
            size -= len(parts[-1])
        return b"".join(parts)

    def close(self) -> None:
        with self._lock:
            process, self._process, self._unread = self._process, None, b""
            if process:
                process.kill()
                with contextlib.suppress(BrokenPipeError), process:
                    pass

    def _read_some(self, most: int) -> bytes:
        assert self._process and self._process.stdout
        data = os.read(self._process.stdout.fileno(), most)
        if not data:
            self._process.wait()
            raise GitError(self._args[0], self._complaints())
        return data

    def _complaints(self) -> bytes:
        assert self._process and self._process.stderr
        return self._process.stderr.read() or b""
