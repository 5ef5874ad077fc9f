"""What a command asks the client process to do with the user's own permissions."""

import _thread
import errno
import os
import select
import sys
import time

# Importing subprocess or signal would take longer than a commit's git calls.
_SIGKILL, _SIGTERM = 9, 15
_IGNORED_BY_PYTHON = (13, 25)  # SIGPIPE and SIGXFSZ
_GRACE = 2.0
_moving = _thread.allocate_lock()


def run(
    argv: list[str], cwd: str, env: dict[str, str], capture: bool, input: bytes | None, timeout: float | None = None
) -> tuple[int, bytes, bytes]:
    """Without `capture` its output goes to stderr. With a `timeout` it has no terminal, and ends with its children."""
    theirs = {} if capture else dict.fromkeys((1, 2), sys.stderr.fileno())
    ours = {}
    for number in [0] * (input is not None) + [1, 2] * capture:
        reader, writer = os.pipe()
        ours[number], theirs[number] = (reader, writer) if number else (writer, reader)
    try:
        try:
            pid = start(argv, cwd, env, theirs, detached=timeout is not None)
        finally:
            for number in ours:
                os.close(theirs[number])
        try:
            stdout, stderr = _exchange(ours, input or b"", timeout)
        except BaseException:
            _end(pid, with_children=timeout is not None)
            raise
    finally:
        for end in ours.values():
            os.close(end)
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    return status if status >= 0 else 128 - status, stdout, stderr


def start(argv: list[str], cwd: str, env: dict[str, str], streams: dict[int, int], *, detached: bool) -> int:
    """`streams` maps its descriptors to ours. Returns its process id."""
    actions = [(os.POSIX_SPAWN_DUP2, end, number) for number, end in streams.items()]
    with _moving:  # posix_spawn takes no directory, and a fork would add 2 ms to each call
        here = os.open(".", getattr(os, "O_PATH", os.O_RDONLY))
        try:
            os.chdir(cwd)
            return os.posix_spawn(
                _find(argv[0], env), argv, env, file_actions=actions, setsid=detached, setsigdef=_IGNORED_BY_PYTHON
            )
        finally:
            os.fchdir(here)
            os.close(here)


def _find(program: str, env: dict[str, str]) -> str:
    """posix_spawnp would search our own PATH."""
    if "/" in program:
        return program
    for directory in env.get("PATH", os.defpath).split(os.pathsep):
        if os.access(path := os.path.join(directory, program), os.X_OK) and os.path.isfile(path):
            return path
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), program)


def _exchange(ends: dict[int, int], input: bytes, timeout: float | None) -> tuple[bytes, bytes]:
    """Closes and removes each of `ends` when it is done."""
    received: dict[int, list[bytes]] = {1: [], 2: []}
    unsent, started = memoryview(input), time.monotonic()
    while ends:
        left = None if timeout is None else started + timeout - time.monotonic()
        if left is not None and left <= 0:
            raise TimeoutError(errno.ETIMEDOUT, f"no answer in {timeout:g} seconds")
        readers = [end for number, end in ends.items() if number]
        readable, writable, _ = select.select(readers, [ends[0]] if 0 in ends else [], [], left)
        for number in [number for number, end in ends.items() if end in readable + writable]:
            if number:
                received[number].append(os.read(ends[number], 1 << 16))
            else:
                try:
                    unsent = unsent[os.write(ends[0], unsent[: select.PIPE_BUF]) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
            if not (received[number][-1] if number else unsent):
                os.close(ends.pop(number))
    return b"".join(received[1]), b"".join(received[2])


def _end(pid: int, *, with_children: bool) -> None:
    """Gently at first, so that git removes its lock files."""
    target, deadline = -pid if with_children else pid, time.monotonic() + _GRACE
    os.kill(target, _SIGTERM)
    while not os.waitpid(pid, os.WNOHANG)[0]:
        if time.monotonic() > deadline:
            os.kill(target, _SIGKILL)
        time.sleep(0.005)


def become(argv: list[str], cwd: str, env: dict[str, str]) -> int:
    """Replace the client with a program, which keeps the terminal."""
    import signal

    os.chdir(cwd)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe(argv[0], argv, env)


def read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def print_file(path: str) -> int:
    import shutil

    with open(path, "rb") as file:
        shutil.copyfileobj(file, sys.stdout.buffer)
    return 0
