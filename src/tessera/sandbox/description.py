"""Which back end this machine gets and what a branch costs there, for `tes init` and `tes doctor`."""

import os
import time
from contextlib import suppress

from tessera.errors import TesError
from tessera.sandbox import backends, census, copying
from tessera.sandbox.backends import AUTO
from tessera.sandbox.home import Home
from tessera.sandbox.records import CLONE, MOUNT
from tessera.workspace.caller import Caller
from tessera.workspace.views import View
from tessera.workspace.workspace import Workspace

_MEASURING_SECONDS = 1.0
_BRIEFLY = 0.01


def describe(ws: Workspace, caller: Caller, *, briefly: bool = False) -> str:
    if problem := check(ws, caller):
        return f"Sandboxes: {problem}"
    home, can_mount = backends.home_for(ws, caller)
    why_clone = _why_clone(ws, home, backends.requested(ws, caller.env), can_mount)
    size = _checkout_size(ws.root, briefly)
    try:
        reflinks = copying.can_reflink(f"{ws.repo.git_dir}/HEAD", home.path)
    except OSError:
        reflinks = False
    cost = "only what it changes" if reflinks else f"a copy of the checkout ({size})"
    if why_clone:
        return f"Sandboxes: {CLONE}{' by reflink' * reflinks} ({why_clone}). On disk, a branch costs {cost}."
    return (
        f"Sandboxes: {MOUNT}. On disk, branches share one copy of the checkout ({size}) and each adds what it changes."
        + " A branch in a terminal or editor gets a full copy." * (not reflinks)
    )


def check(ws: Workspace, caller: Caller) -> str:
    """What keeps sandboxes from working, and how to mend it; empty if nothing does."""
    try:
        home, _ = backends.home_for(ws, caller)
        if backends.requested(ws, caller.env) == MOUNT:
            backends.require_mount(ws, home)
    except TesError as error:
        return error.line
    return ""


def size_text(size: float) -> str:
    for unit in ("kB", "MB", "GB"):
        size /= 1000
        if size < 1000:
            return f"{size:.{int(0 < size < 10)}f} {unit}"
    return f"{size / 1000:.1f} TB"


def _why_clone(ws: Workspace, home: Home, choice: str, can_mount: bool) -> str:
    if choice == CLONE:
        return "as chosen"
    if problem := backends.why_no_mount(ws, home):
        return f"no mounts here: {problem}"
    if not can_mount:
        return "this process is confined"
    if choice == AUTO and census.uses_containers(ws, View(ws.editor, ws.tip(ws.editor), {})):
        return "containers cannot see a mount"
    return ""


def _checkout_size(root: str, briefly: bool) -> str:
    size, deadline = 0, time.monotonic() + (_BRIEFLY if briefly else _MEASURING_SECONDS)
    for _, files in copying.walk(root, lambda folder: os.path.basename(folder) == ".git"):
        for file in files:
            with suppress(OSError):
                size += file.stat(follow_symlinks=False).st_blocks * 512
        if time.monotonic() > deadline:
            return "`tes doctor` measures it" if briefly else f"{size_text(size)} or more"
    return f"about {size_text(size)}"
