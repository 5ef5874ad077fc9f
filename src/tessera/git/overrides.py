"""Git settings of ours. Those that stand in for the user's apply to this checkout alone, and leave theirs in place."""

import contextlib
import os
import re

from tessera import globs
from tessera.files import read_or_empty, write_file
from tessera.git.repository import WOVEN_CONFIG, Repository


def configure(repo: Repository, key: str, value: str) -> None:
    if repo.config.get(key) != value:
        repo.run("config", key, value)
        repo.config[key] = value
        repo.changed_setup(f"{repo.common_dir}/config")


def override(repo: Repository, name: str, value: str | None) -> None:
    """Outrank the user's `core.NAME`, or with None stop doing so."""
    file = f"{repo.git_dir}/{WOVEN_CONFIG}"
    lines = re.findall(rb"^\t.*\n", read_or_empty(file), re.MULTILINE)
    lines = [line for line in lines if not line.startswith(f"\t{name} ".encode())]
    if lines := sorted([*lines, setting(name, value)] if value else lines):
        update(file, b"[core]\n" + b"".join(lines))
        configure(repo, include_key(repo), file)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(file)


def include_key(repo: Repository) -> str:
    """It names a file of settings that sandboxes and other worktrees do not read."""
    return f"includeif.gitdir:{globs.escape(repo.git_dir)}.path"


def setting(name: str, value: str) -> bytes:
    quoted = re.sub(r'["\\]', r"\\\g<0>", value)
    return os.fsencode(f'\t{name} = "{quoted}"\n')


def update(file: str, content: bytes, mode: int = 0o666) -> None:
    if content != read_or_empty(file):
        os.makedirs(os.path.dirname(file), exist_ok=True)
        write_file(file, content, mode)
