"""A hooks directory of ours that passes every hook on to the user's, for when theirs has no room for our one hook.

Git reads hooks from one directory only.
"""

import contextlib
import os
import shlex
import shutil

from tessera.files import read_or_empty
from tessera.git import overrides
from tessera.git.repository import WOVEN_CONFIG, Repository

_HOOKS = """applypatch-msg commit-msg p4-changelist p4-post-changelist p4-pre-submit p4-prepare-changelist
post-applypatch post-checkout post-commit post-merge post-receive post-rewrite post-update pre-applypatch pre-auto-gc
pre-commit pre-merge-commit pre-push pre-rebase pre-receive prepare-commit-msg proc-receive push-to-checkout
reference-transaction sendemail-validate update"""
_HEADER = b"#!/bin/sh\n# Written by Tessera: runs the hook of this name in your own hooks directory.\n"
# A hook finds its helpers from its own path or from core.hooksPath, so both are as they would be without us.
_PASS_ON = """\
[ -x {hook} ] && [ "$TES_RELAYED" != "$0" ] || exit 0
n=${{GIT_CONFIG_COUNT:-0}}
export TES_RELAYED="$0" GIT_CONFIG_COUNT=$((n + 1)) "GIT_CONFIG_KEY_$n="{key} "GIT_CONFIG_VALUE_$n="{file}
exec {hook} "$@"
"""
_IS_OUTDATED = """(
    for name in {absent}; do [ -x {theirs}/$name ] && exit; done
    case $(git config --get-all core.hooksPath) in {expected}) exit 1 ;; esac
)"""


def directory(repo: Repository) -> str:
    return f"{repo.git_dir}/tessera-hooks"


def is_on(repo: Repository) -> bool:
    return overrides.setting("hooksPath", directory(repo)) in read_or_empty(f"{repo.git_dir}/{WOVEN_CONFIG}")


def outdated_test(repo: Repository, theirs: str) -> str:
    """A shell test: has the user chosen another hooks directory since now, or added a hook?"""
    ours, configured = directory(repo), repo.config.get("core.hookspath")
    expected = shlex.quote(ours) if configured is None else "*" + shlex.quote(f"{configured}\n{ours}")
    absent = " ".join(name for name in _HOOKS.split() if not os.access(f"{theirs}/{name}", os.X_OK))
    return _IS_OUTDATED.format(absent=absent, theirs=shlex.quote(theirs), expected=expected)


def stop_command(repo: Repository) -> str:
    return f"git config --file {shlex.quote(f'{repo.git_dir}/{WOVEN_CONFIG}')} --unset core.hooksPath"


def start(repo: Repository, theirs: str, first: dict[str, str]) -> None:
    """`first` has shell code to run before the user's hooks of these names."""
    point(repo, theirs, first)
    overrides.override(repo, "hooksPath", directory(repo))


def point(repo: Repository, theirs: str, first: dict[str, str]) -> None:
    ours = directory(repo)
    repo.changed_setup(theirs)
    overrides.update(as_before := f"{ours}/{WOVEN_CONFIG}", b"[core]\n" + overrides.setting("hooksPath", theirs))
    key, file = shlex.quote(overrides.include_key(repo)), shlex.quote(as_before)
    for name in {*_HOOKS.split(), *first, *_names_in(theirs), *_names_in(ours)} - {WOVEN_CONFIG}:
        hook, relay = f"{theirs}/{name}", f"{ours}/{name}"
        target = os.readlink(relay) if os.path.islink(relay) else ""
        if not target and os.path.exists(relay) and not _is_ours(relay):
            continue  # an installer has put its own here
        if name in first or _needs_script(hook):
            script = first.get(name, "") + _PASS_ON.format(hook=shlex.quote(hook), key=key, file=file)
            overrides.update(relay, _HEADER + os.fsencode(script), 0o777)
        elif target != hook:  # to git a dangling link is no hook, until the user or an installer writes one
            with contextlib.suppress(FileNotFoundError):
                os.unlink(relay)
            os.symlink(hook, relay)


def stop(repo: Repository) -> None:
    """The directory stays, since a git that is running may still look there."""
    overrides.override(repo, "hooksPath", None)
    for name in _names_in(ours := directory(repo)):
        if not os.path.exists(f"{ours}/{name}"):  # some copying tools fail on a dangling link
            os.unlink(f"{ours}/{name}")


def remove(repo: Repository) -> None:
    stop(repo)
    shutil.rmtree(directory(repo), ignore_errors=True)


def _needs_script(hook: str) -> bool:
    """A link will do for the three lines that Git LFS writes, and `git lfs install` fails unless it finds them."""
    if not (os.path.isfile(hook) and os.access(hook, os.X_OK)):
        return False
    lines = read_or_empty(hook).splitlines() if os.path.getsize(hook) < 1000 else []
    return not (len(lines) == 3 and lines[2].startswith(b"git lfs "))


def _is_ours(file: str) -> bool:
    return os.path.isfile(file) and read_or_empty(file).startswith(_HEADER)


def _names_in(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".") and not name.endswith(".sample")]
    except OSError:
        return []
