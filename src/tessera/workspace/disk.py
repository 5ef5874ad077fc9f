"""Between files in a working tree and saved content, which is in git's form (after clean filters)."""

import contextlib
import errno
import hashlib
import io
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from typing import IO

from tessera.content import EXECUTABLE, FILE, GITLINK, SYMLINK, Entry
from tessera.files import is_being_written, parent_of, remove_empty_parents, swap_in
from tessera.git.attributes import is_attributes_file
from tessera.reconcile import USER
from tessera.state.blobs import SMALL
from tessera.workspace.workspace import Workspace

WRITER_PATIENCE = 1.0
_SETTLED_NS = 20_000_000  # a younger file could change again within one tick of the file system's clock
_MOST_CACHED = 20_000
Spot = tuple[int, str]  # an open directory and a name in it


class StillBeingWritten(Exception):
    pass


def read(
    ws: Workspace, root: str, path: str, *, save: bool = True, wait: bool = True, patience: float = WRITER_PATIENCE
) -> Entry | None:
    """What is at `path`. Without `wait`, raises StillBeingWritten rather than give a writer time to finish."""
    try:
        with parent_of(root, path) as spot:
            return _read_at(ws, spot, root, path, save, wait, patience)
    except (FileNotFoundError, NotADirectoryError):
        return None


def entry_of(ws: Workspace, path: str, content: bytes, mode: int) -> Entry:
    """Save `content`, which is as a working file with the permissions `mode` would hold it."""
    return _entry(ws, path, io.BytesIO(content), mode, save=True)


def cleaned_again(ws: Workspace, path: str, entry: Entry) -> Entry:
    """What a working file with exactly the bytes of `entry` reads as."""
    with open(ws.blobs.file_of(entry.oid), "rb") as stored:
        return _entry(ws, path, stored, 0o777 if entry.mode == EXECUTABLE else 0o666, save=False)


def working_content(ws: Workspace, path: str, entry: Entry) -> bytes:
    with tempfile.TemporaryFile() if _converts(ws, path, entry) else io.BytesIO() as output:
        _copy_out(ws, path, entry, output)
        output.seek(0)
        return output.read()


def write(ws: Workspace, root: str, path: str, entry: Entry | None) -> Entry | None:
    """Put `entry` at `path` in one step, and return what it displaced, saved.

    Raises IsADirectoryError or NotADirectoryError if something else is in the way.
    """
    if entry and entry.mode == GITLINK:
        with parent_of(root, f"{path}/.", create=True):
            return None
    try:
        with parent_of(root, path, create=entry is not None) as place, _spare(ws, root, path, place) as spare:
            displaced = _replace(ws, path, entry, place, spare)
    except (FileNotFoundError, NotADirectoryError):
        if entry:
            raise
        return None
    if entry is None:
        remove_empty_parents(root, path)
    return displaced


def is_kept_open(ws: Workspace, path: str) -> bool:
    """Whether a process has the file open for writing. Only Linux can tell."""
    with contextlib.suppress(OSError), parent_of(ws.root, path) as (directory, name):
        if sys.platform == "linux" and stat.S_ISREG(os.stat(name, dir_fd=directory, follow_symlinks=False).st_mode):
            with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=directory), "rb") as file:
                return is_being_written(file.fileno())
    return False


def stays_open(ws: Workspace, path: str) -> bool:
    """As `is_kept_open`, but an ordinary save gets time to finish."""
    deadline = time.monotonic() + WRITER_PATIENCE
    while is_kept_open(ws, path):
        if time.monotonic() > deadline:
            return True
        time.sleep(0.001)
    return False


def left_over(ws: Workspace, path: str) -> Entry | None:
    """What a `write` to the checkout had displaced when its process died, if it got that far."""
    with (
        contextlib.suppress(FileNotFoundError, NotADirectoryError),
        parent_of(ws.root, path) as place,
        _spare(ws, ws.root, path, place) as spare,
    ):
        return _take(ws, spare, path)
    return None


def _replace(ws: Workspace, path: str, entry: Entry | None, place: Spot, spare: Spot) -> Entry | None:
    directory, name = place
    _take(ws, spare, path)
    try:
        old = os.stat(name, dir_fd=directory, follow_symlinks=False)
    except FileNotFoundError:
        old = None
    if old and stat.S_ISDIR(old.st_mode):
        try:
            os.rmdir(name, dir_fd=directory)
        except OSError:
            if entry:
                raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path) from None
            return None
        old = None
    if entry is None:
        os.rename(name, spare[1], src_dir_fd=directory, dst_dir_fd=spare[0])
    else:
        draft = f"{spare[1]}.draft"  # so that a half-written file is never taken for a displaced one
        try:
            _create(ws, path, entry, (spare[0], draft), old)
            os.rename(draft, spare[1], src_dir_fd=spare[0], dst_dir_fd=spare[0])
        except BaseException:
            _unlink((spare[0], draft))
            raise
        swap_in(spare, place)
    return _take(ws, spare, path)


def _create(ws: Workspace, path: str, entry: Entry, spot: Spot, old: os.stat_result | None) -> None:
    _unlink(spot)
    if entry.mode == SYMLINK and ws.repo.enabled("core.symlinks", True):
        os.symlink(ws.blobs.get(entry.oid), spot[1], dir_fd=spot[0])
        return
    executable = entry.mode == EXECUTABLE
    descriptor = os.open(spot[1], os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if executable else 0o666, dir_fd=spot[0])
    with open(descriptor, "wb") as file:
        _copy_out(ws, path, entry, file)
        if old and stat.S_ISREG(old.st_mode):
            permissions = old.st_mode & 0o666
            os.fchmod(descriptor, permissions | ((permissions & 0o444) >> 2 if executable else 0))
            with contextlib.suppress(OSError):
                os.fchown(descriptor, old.st_uid, old.st_gid)


def _converts(ws: Workspace, path: str, entry: Entry) -> bool:
    return entry.mode != SYMLINK and ws.repo.rules.differs_in_worktree(path)


def _copy_out(ws: Workspace, path: str, entry: Entry, output: IO[bytes]) -> None:
    with open(ws.blobs.file_of(entry.oid), "rb") as stored:
        if _converts(ws, path, entry):
            ws.repo.rules.to_worktree(path, stored, output)
        else:
            shutil.copyfileobj(stored, output)


@contextlib.contextmanager
def _spare(ws: Workspace, root: str, path: str, place: Spot) -> Iterator[Spot]:
    """Where a new version waits: out of sight of git and dev servers, unless that is on another mount."""
    name = f".tes-{hashlib.sha1(os.fsencode(f'{root}/{path}')).hexdigest()[:16]}"
    with parent_of(f"{ws.state_dir}/tmp", name) as spot:
        try:
            # The kernel compares mounts before it looks the names up.
            os.rename(f"{name}.probe", f"{name}.probe", src_dir_fd=spot[0], dst_dir_fd=place[0])
            same_mount = False
        except OSError as error:
            same_mount = error.errno == errno.ENOENT and os.fstat(spot[0]).st_dev == os.fstat(place[0]).st_dev
        yield spot if same_mount else (place[0], name)


def _take(ws: Workspace, spot: Spot, path: str) -> Entry | None:
    try:
        entry = _read_at(ws, spot, "", path, save=True, wait=True)
    except FileNotFoundError:
        return None
    if entry and entry.mode != SYMLINK and ws.repo.rules.filtered(path):
        with open(os.open(spot[1], os.O_RDONLY, dir_fd=spot[0]), "rb") as file:
            ws.blobs.put_file(file, path)  # a clean filter may have dropped something
    _unlink(spot)
    return entry


def _unlink(spot: Spot) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(spot[1], dir_fd=spot[0])


def _read_at(
    ws: Workspace, spot: Spot, root: str, path: str, save: bool, wait: bool, patience: float = WRITER_PATIENCE
) -> Entry | None:
    directory, name = spot
    cache: dict[tuple[str, str], tuple[tuple[int, ...], Entry]] = ws.memo.setdefault("disk", {})
    deadline = time.monotonic() + patience
    while True:
        status = os.stat(name, dir_fd=directory, follow_symlinks=False)
        if stat.S_ISLNK(status.st_mode):
            return Entry(SYMLINK, ws.blobs.put(os.fsencode(os.readlink(name, dir_fd=directory))))
        if not stat.S_ISREG(status.st_mode):
            return None
        identity, known = _identity(status), cache.get((root, path))
        if known and known[0] == identity and (not save or ws.blobs.has(known[1].oid)):
            return known[1]
        started = time.time_ns()
        with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=directory), "rb") as file:
            patient = time.monotonic() < deadline and started - status.st_ctime_ns < 10 * WRITER_PATIENCE * 1e9
            if not (patient and is_being_written(file.fileno())):
                source = file if status.st_size > SMALL else io.BytesIO(file.read())
                is_whole = source is file or file.tell() == status.st_size  # a rewrite may keep both size and time
                entry = _entry(ws, path, source, status.st_mode, save)
                if not patient or (is_whole and _identity(os.fstat(file.fileno())) == identity):
                    break
        if not wait:
            raise StillBeingWritten
        time.sleep(0.001)
    if len(cache) > _MOST_CACHED:
        cache.clear()
    if started - status.st_ctime_ns > (_SETTLED_NS if status.st_ctime_ns % 10**9 else 2 * 10**9):
        cache[root, path] = (identity, entry)
    return entry


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_ctime_ns, status.st_size


def _entry(ws: Workspace, path: str, working: IO[bytes], permissions: int, save: bool) -> Entry:
    mode = EXECUTABLE if permissions & stat.S_IXUSR else FILE
    trust_bit, trust_links = ws.repo.enabled("core.filemode", True), ws.repo.enabled("core.symlinks", True)
    if not (trust_bit and trust_links):
        committed = (ws.committed(ws.editor, path) or Entry(FILE, "")).mode
        if committed == SYMLINK and not trust_links:
            mode = SYMLINK
        elif not trust_bit:
            mode = EXECUTABLE if committed == EXECUTABLE else FILE
    with _in_git_form(ws, path, working) as cleaned:
        if cleaned is not working and (earlier := _recorded_before_its_rule(ws, path, working)):
            return Entry(mode, earlier.oid)
        if isinstance(cleaned, io.BytesIO):
            return Entry(mode, ws.blobs.put(cleaned.getvalue(), path) if save else ws.blobs.id_of(cleaned.getvalue()))
        return Entry(mode, ws.blobs.put_file(cleaned, path) if save else ws.blobs.id_of_file(cleaned))


def has_set_attributes(ws: Workspace, author: tuple[str, str]) -> bool:
    return any(is_attributes_file(path) and author in each.authors for path, each in ws.activity.items())


def _recorded_before_its_rule(ws: Workspace, path: str, working: IO[bytes]) -> Entry | None:
    """A session's edit with these very bytes. Somebody else's new attributes do not make a new write of it."""
    ledger, activity = ws.ledgers.get(path), ws.activity.get(path)
    last = ledger.version(ledger.earlier or ledger.disk).entry if ledger else None
    if not last or last == ws.committed(ws.editor, path):
        return None
    if last.mode == GITLINK or ws.blobs.size(last.oid) != working.seek(0, os.SEEK_END):
        return None
    if activity and (activity.unreported or any(a[0] == USER or has_set_attributes(ws, a) for a in activity.authors)):
        return None
    working.seek(0)
    return last if ws.blobs.id_of_file(working) == last.oid else None


@contextlib.contextmanager
def _in_git_form(ws: Workspace, path: str, working: IO[bytes]) -> Iterator[IO[bytes]]:
    rules = ws.repo.rules
    if not rules.filtered(path) and not (normalises_line_endings(ws, path) and _may_need_normalising(working)):
        yield working
        return
    with tempfile.TemporaryFile() as cleaned:
        working.seek(0)
        rules.to_git(path, working.getvalue() if isinstance(working, io.BytesIO) else working, cleaned)
        yield cleaned


def _may_need_normalising(working: IO[bytes]) -> bool:
    return not isinstance(working, io.BytesIO) or b"\r\n" in working.getvalue()


def normalises_line_endings(ws: Workspace, path: str) -> bool:
    rule = ws.repo.rules.line_ending_rule(path)
    if rule != "auto":
        return bool(rule)
    committed = ws.committed(ws.editor, path)  # git leaves a file alone that was committed with CRLF
    is_text = committed and committed.mode != GITLINK and ws.blobs.size(committed.oid) <= SMALL
    return not (committed and is_text and b"\r\n" in ws.blobs.get(committed.oid))
