"""One checkout of a git repository."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from typing import IO

from tessera.files import read_or_empty
from tessera.git.attributes import Rules
from tessera.git.objects import Objects
from tessera.git.process import run_git, split_nul

DETACHED = "HEAD"  # stands in for the branch name while no branch is checked out
WOVEN_CONFIG = "tessera-woven.config"
_MOST_CACHED = 4096
Stamp = tuple[int, int, int] | None


def stamp(path: str) -> Stamp:
    """Changes whenever the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


def ref_of(branch: str) -> str:
    return branch if branch == DETACHED else f"refs/heads/{branch}"


def _user_directory() -> str:
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git")


class Repository(Objects):
    def __init__(self, root: str) -> None:
        self.root = root
        self.git_dir, self.common_dir, algorithm = (
            self.text("rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format")
        ).split("\n")
        super().__init__(root, algorithm)
        self.rules = Rules(root, lambda: self.config)
        self._merge_bases: dict[frozenset[str], str | None] = {}
        self._refs: dict[str, tuple[object, str | None]] = {}
        self._config: dict[str, str] | None = None
        self._setup_files: dict[str, Stamp] = {}
        self._head: tuple[object, str] = (None, "")

    def close(self) -> None:
        super().close()
        self.rules.forget()

    def run(
        self,
        *args: str,
        input: bytes | IO[bytes] = b"",
        output: IO[bytes] | None = None,
        env: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> subprocess.CompletedProcess[bytes]:
        return run_git(self.root, *args, input=input, output=output, env=env, check=check)

    def text(self, *args: str, input: bytes = b"", check: bool = True) -> str:
        return os.fsdecode(self.run(*args, input=input, check=check).stdout).removesuffix("\n")

    @property
    def config(self) -> dict[str, str]:
        """Sections and keys in lower case, each with its last value."""
        if self._config is None:
            fields = split_nul(self.run("config", "--list", "-z", "--show-origin").stdout)
            settings = [
                (os.path.join(self.root, origin.removeprefix("file:")), *setting.partition("\n"))
                for origin, setting in zip(fields[::2], fields[1::2], strict=True)
                if origin.startswith("file:") and not origin.endswith(WOVEN_CONFIG)
            ]
            config = {key: value if has_value else "true" for _, key, has_value, value in settings}
            user = _user_directory()
            files = {
                *(file for file, *_ in settings),
                os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
                self._excludes_in(config),
                os.path.expanduser(config.get("core.attributesfile", f"{user}/attributes")),
                f"{user}/config",
                f"{self.git_dir}/config.worktree",
                f"{self.common_dir}/info/exclude",
                f"{self.common_dir}/info/attributes",
            }
            self._config, self._setup_files = config, {file: stamp(file) for file in files}
        return self._config

    @property
    def user_excludes(self) -> str:
        return self._excludes_in(self.config)

    def _excludes_in(self, config: Mapping[str, str]) -> str:
        return os.path.join(
            self.root, os.path.expanduser(config.get("core.excludesfile", f"{_user_directory()}/ignore"))
        )

    def enabled(self, key: str, default: bool = False) -> bool:
        value = self.config.get(key)
        return default if value is None else value.lower() in ("true", "yes", "on", "1")

    def changed_setup_files(self) -> list[str]:
        return [file for file, known in list(self._setup_files.items()) if stamp(file) != known]

    def reload_if_reconfigured(self) -> bool:
        """Says whether git may see the files differently now, which a new upstream or remote does not bring about."""
        if not (changed := self.changed_setup_files()):
            return False
        before, stamps = self._config or {}, self._setup_files | dict.fromkeys(changed)
        self._config, self._setup_files = None, {}
        if changed == [own := f"{self.common_dir}/config"]:
            differing = {key for key, _ in before.items() ^ self.config.items()}
            is_same_otherwise = (self._setup_files | {own: None}).items() <= stamps.items()
            if is_same_otherwise and all(key.startswith(("branch.", "remote.")) for key in differing):
                self._setup_files = stamps | self._setup_files
                return False
        self.rules.forget()
        return True

    def changed_setup(self, file: str) -> None:
        """As it is now this file needs no reload, since we wrote or have just read it. Its next change does."""
        self._setup_files[file] = stamp(file)

    def ref(self, name: str) -> str | None:
        """What a full ref name points at. Git is asked only when a file that can hold the ref has changed."""
        try:
            with open(f"{self.common_dir}/{name}", "rb", buffering=0) as file:
                loose = file.read(100)
        except (OSError, ValueError):
            loose = b""
        if loose.startswith(b"ref:") or not name.startswith("refs/"):
            return self.resolve(name)
        state = loose or (stamp(f"{self.common_dir}/packed-refs"), stamp(f"{self.common_dir}/reftable/tables.list"))
        if (known := self._refs.get(name)) is None or known[0] != state:
            if len(self._refs) > _MOST_CACHED:
                self._refs = {}
            known = self._refs[name] = (state, self.resolve(name))
            if loose and known[1] != loose.decode(errors="replace").strip():  # it moved while we asked
                del self._refs[name]
        return known[1]

    def head_branch(self) -> str:
        with open(f"{self.git_dir}/HEAD", "rb") as file:
            state = (file.read(), stamp(f"{self.git_dir}/reftable/tables.list"))
        if state != self._head[0]:
            ref = self.text("symbolic-ref", "-q", "HEAD", check=False)
            self._head = (state, ref.removeprefix("refs/heads/") or DETACHED)
        return self._head[1]

    def operation_in_progress(self) -> str:
        """ "rebase", "merge", "cherry-pick" or "revert" while one is half done."""
        for name, operation in (("rebase-merge", "rebase"), ("rebase-apply", "rebase"), ("MERGE_HEAD", "merge")):
            if os.access(f"{self.git_dir}/{name}", os.F_OK):
                return operation
        if os.access(f"{self.git_dir}/MERGE_MSG", os.F_OK):
            for name, operation in (("CHERRY_PICK_HEAD", "cherry-pick"), ("REVERT_HEAD", "revert")):
                if self.resolve(name):
                    return operation
        return ""

    def incoming(self) -> set[str] | None:
        """The paths that a half-done or merely staged merge, pick or rebase step changes. None if git does not say."""
        operation = self.operation_in_progress()
        has_message = any(os.path.exists(f"{self.git_dir}/{name}") for name in ("MERGE_MSG", "SQUASH_MSG"))
        if not (operation or has_message):
            return set()
        head = self.resolve("HEAD")
        squashed = re.findall(rb"^commit ([0-9a-f]{40,})$", read_or_empty(f"{self.git_dir}/SQUASH_MSG"), re.MULTILINE)
        merged = (
            self.resolve(oid.decode()) for oid in read_or_empty(f"{self.git_dir}/MERGE_HEAD").split() + squashed[:1]
        )
        steps = [(self.merge_base(head, commit), commit) for commit in merged if commit]
        if operation not in ("", "merge") and (picked := self.resolve(f"{operation.upper().replace('-', '_')}_HEAD")):
            steps.append((self.resolve(f"{picked}^"), picked))
        if has_message and (result := self.resolve("AUTO_MERGE")):  # it has followed renames
            steps.append((head, result))
        if not steps and os.path.exists(patch := f"{self.git_dir}/rebase-apply/patch"):  # git am
            listings = (self.run("apply", "--numstat", "-z", *way, patch, check=False).stdout for way in ((), ("-R",)))
            return {line.split("\t", 2)[-1] for listing in listings for line in split_nul(listing)}
        if not steps and not os.path.isdir(f"{self.git_dir}/rebase-merge"):
            return None
        return {path for old, new in steps for path in self.changes(old, new)}

    def head_reflog_end(self) -> str:
        """Where this worktree last saw its own HEAD move to; empty without a reflog."""
        return self.text("log", "-g", "-1", "--no-show-signature", "--format=%H", "HEAD", "--", check=False)

    def switched_at(self, old: str, new: str) -> str:
        """The commit that HEAD arrived at when plain git last switched between these branches."""
        wanted = f"--grep-reflog=checkout: moving from {old} to {new}"
        return self.text("log", "-g", "-1", "--no-show-signature", "-F", wanted, "--format=%H", "HEAD", check=False)

    def branches(self) -> dict[str, str]:
        lines = self.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").splitlines()
        return dict(line.rsplit(" ", 1) for line in lines)

    def new_name_of(self, branch: str) -> str | None:
        """`git branch -m` says so in the new name's reflog."""
        wanted = f"--grep-reflog=renamed refs/heads/{branch} to "
        entry = self.text(
            "log", "-g", "-1", "--no-show-signature", "--branches", "-F", wanted, "--format=%gD", check=False
        )
        return entry.rpartition("@{")[0].removeprefix("refs/heads/") or None

    def is_valid_branch_name(self, name: str) -> bool:
        return (
            name not in (DETACHED, "@")
            and not name.startswith("-")
            and "\0" not in name
            and self.run("check-ref-format", f"refs/heads/{name}", check=False).returncode == 0
        )

    def other_worktree_on(self, branch: str) -> str | None:
        """Where else `branch` is checked out."""
        if self.git_dir == self.common_dir and not os.path.isdir(f"{self.common_dir}/worktrees"):
            return None
        directory = ""
        for line in split_nul(self.run("worktree", "list", "--porcelain", "-z").stdout):
            if line.startswith("worktree "):
                directory = line.removeprefix("worktree ")
            elif line == f"branch refs/heads/{branch}" and branch != self.head_branch():
                return directory
        return None

    def merge_base(self, one: str | None, other: str | None) -> str | None:
        if one is None or other is None or one == other:
            return one if one == other else None
        pair = frozenset((one, other))
        if pair not in self._merge_bases:
            if len(self._merge_bases) > _MOST_CACHED:
                self._merge_bases = {}
            self._merge_bases[pair] = self.text("merge-base", one, other, check=False) or None
        return self._merge_bases.get(pair)

    def note_new_commit(self, commit: str, parent: str, older: Iterable[str | None]) -> None:
        """A commit with one parent, which none of the `older` ones contains, has that parent's merge bases."""
        for other in filter(None, (parent, *older)):
            base = parent if other == parent else self._merge_bases.get(frozenset((parent, other)))
            if base and other != commit:
                self._merge_bases[frozenset((commit, other))] = base

    def is_ancestor(self, older: str, newer: str | None) -> bool:
        return self.merge_base(older, newer) == older

    def committed_directories(self) -> set[str]:
        return set(split_nul(self.run("ls-tree", "-r", "-d", "-z", "--name-only", "HEAD", check=False).stdout))

    def changed_in_worktree(self) -> list[str]:
        """Every path that git says differs from HEAD or is untracked, but for nested repositories."""
        output = self.run("status", "--porcelain", "-z", "--no-renames", "-uall", "--ignore-submodules").stdout
        return [line[3:] for line in split_nul(output) if not line.endswith("/")]
