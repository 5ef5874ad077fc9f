"""Git's `post-index-change` hook, which lets Tessera look at what `git add` has staged before anything commits it.

`--no-verify` does not skip this hook, and hardly any project has one. It starts Python only while it is armed.
"""

import contextlib
import os
import shlex
import sys

from tessera.files import read_or_empty
from tessera.git import overrides, relay
from tessera.git.process import UNFILTERED, split_nul
from tessera.git.quoting import exclude_pattern
from tessera.git.repository import WOVEN_CONFIG, Repository, ref_of

_HOOK = "post-index-change"
_ARMED = "tessera-armed"  # the HEAD that Tessera knows, and a second line if anything is woven
_HEADER = b"#!/bin/sh\n# Written by Tessera: keeps other branches' work out of the index.\n"
_GIT_DIR = '"${GIT_DIR:-.git}"'
# Shell tests, of builtins only. Neither holds in a sandbox, which shares the hooks but has its own git directory.
_IS_ARMED = (
    f"[ -e {_GIT_DIR}/{_ARMED} ] && read -r head <{_GIT_DIR}/HEAD && "
    f"{{ read -r known; read -r woven; }} <{_GIT_DIR}/{_ARMED}"
)
HAS_SWITCHED = f'{_IS_ARMED} && [ "$head" != "$known" ]'
# Once Tessera is uninstalled the repository must be an ordinary one again.
_IS_INSTALLED = f"[ -e {shlex.quote(os.path.abspath(__file__))} ]"
IS_AVAILABLE = f'[ -z "${UNFILTERED}" ] && {_IS_INSTALLED}'


def python_running(module: str) -> str:
    return f"{shlex.quote(sys.executable)} -Pc 'from tessera.{module} import main; main()'"


CATCH_UP = f"{python_running('client')} hook setup"
_SCRIPT = f"""\
{_IS_ARMED} && [ "$head$woven" != "$known" ] || exit 0
[ "$1$2" = 00 ] && {IS_AVAILABLE} || exit 0
[ -z "$GIT_INDEX_FILE" ] || [ "$GIT_INDEX_FILE" -ef {_GIT_DIR}/index ] || exit 0
# In the middle of a commit, a merge or a stash, the index is git's own business.
set -f
skip=
for word in $(tr '\\0' ' ' 2>/dev/null </proc/$PPID/cmdline || ps -ww -o args= -p $PPID); do
    case $skip$word in
    add | stage | mv) exec {python_running("client")} hook staged ;;
    commit | merge | stash | checkout | restore) break ;;
    -C) skip=- && continue ;;
    esac
    skip=
done
"""


def arm(repo: Repository, editor: str, is_woven: bool) -> None:
    """It goes off after every `git add` if `is_woven`, and otherwise only once HEAD has left `editor`."""
    state = os.fsencode(f"ref: {ref_of(editor)}\n{'woven' * is_woven}\n")
    overrides.update(f"{repo.git_dir}/{_ARMED}", state)
    directory = _hooks_directory(repo)
    hook = f"{directory}/{_HOOK}"
    if _has_room(repo, hook):
        if not _is_inside(hook, repo.common_dir) and not os.path.exists(hook):
            _hide(repo, hook)
        overrides.update(hook, _HEADER + os.fsencode(_SCRIPT), 0o777)
        if relay.is_on(repo):  # for the git that is running now, and has told us of the change
            relay.point(repo, directory, {})
        relay.stop(repo)
    else:
        relay.start(repo, directory, {_HOOK: f"{_keep_up(repo, directory)}(\n{_SCRIPT})\n"})
    repo.changed_setup(hook)  # so that we notice when it is removed or replaced


def _keep_up(repo: Repository, directory: str) -> str:
    """Shell code that keeps the relay from hiding the user's hooks while no Tessera is running, or installed."""
    is_due = f"{relay.outdated_test(repo, directory)} && {IS_AVAILABLE}"
    return f"{_IS_INSTALLED} || {relay.stop_command(repo)}\n{is_due} && {CATCH_UP}\n"


def has_moved_test(repo: Repository) -> str:
    """A shell test: is this checkout armed, and no longer where it is now?"""
    return f'{_IS_ARMED} && ! [ "$(git rev-parse --git-common-dir)" -ef {shlex.quote(repo.common_dir)} ]'


def is_armed(repo: Repository) -> bool:
    return os.path.exists(f"{repo.git_dir}/{_ARMED}")


def disarm(repo: Repository) -> None:
    relay.stop(repo)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(f"{repo.git_dir}/{_ARMED}")


def remove(repo: Repository) -> None:
    relay.remove(repo)
    for hook in (f"{_hooks_directory(repo)}/{_HOOK}", f"{repo.common_dir}/hooks/{_HOOK}"):
        is_shared = repo.git_dir != repo.common_dir and not _is_inside(hook, repo.root)
        if not is_shared and read_or_empty(hook).startswith(_HEADER):
            os.unlink(hook)
            excludes = f"{repo.common_dir}/info/exclude"
            if repo.git_dir == repo.common_dir:
                overrides.update(excludes, read_or_empty(excludes).replace(_exclusion(repo, hook), b""))


def outranked_by(repo: Repository) -> str:
    """The configuration file that keeps git from running the hook, if there is one."""
    fields = split_nul(repo.run("config", "-z", "--show-origin", "--get-all", "core.hooksPath").stdout)
    files = [origin.removeprefix("file:") for origin in fields[::2] if origin.startswith("file:")]
    return files[-1] if any(file.endswith(WOVEN_CONFIG) for file in files[:-1]) else ""


def _has_room(repo: Repository, hook: str) -> bool:
    """Other repositories share a directory outside this one."""
    directory = os.path.dirname(hook)
    return (
        (_is_inside(hook, repo.common_dir) or _is_inside(hook, repo.root))
        and (not os.path.lexists(hook) or read_or_empty(hook).startswith(_HEADER))
        and (not os.path.lexists(directory) or (os.path.isdir(directory) and os.access(directory, os.W_OK)))
    )


def _hooks_directory(repo: Repository) -> str:
    default = f"{repo.common_dir}/hooks"
    directory = os.path.join(repo.root, os.path.expanduser(repo.config.get("core.hookspath", default) or "/"))
    return default if directory == relay.directory(repo) else directory  # a tool has saved and restored our setting


def _is_inside(file: str, directory: str) -> bool:
    return os.path.realpath(file).startswith(f"{directory}/")


def _hide(repo: Repository, hook: str) -> None:
    if not repo.rules.ignored(os.path.relpath(hook, repo.root)):
        os.makedirs(f"{repo.common_dir}/info", exist_ok=True)
        with open(f"{repo.common_dir}/info/exclude", "ab") as file:
            file.write(_exclusion(repo, hook))


def _exclusion(repo: Repository, hook: str) -> bytes:
    return b"\n%s\n" % exclude_pattern(os.path.relpath(hook, repo.root))
