"""Bringing the files in the checkout in line with what they should show."""

import contextlib
import shlex
import time
from collections.abc import Iterable, Iterator

from tessera.content import Entry
from tessera.errors import TesError
from tessera.git.attributes import is_attributes_file
from tessera.git.process import GitError
from tessera.git.repository import stamp
from tessera.reconcile import USER, File
from tessera.workspace import disk, holds, weave_filter
from tessera.workspace.records import Mark
from tessera.workspace.tracking import as_checked_out, is_private, observe, peek, sampled, tracked
from tessera.workspace.workspace import Workspace

_ROUNDS = 20
Plan = dict[str, tuple[Entry | None, Entry | None]]  # what is on disk, and what should be


def require_not_busy(ws: Workspace) -> None:
    if ws.busy:
        raise TesError(
            f"git is in the middle of a {ws.busy}, so tes leaves the checkout alone; recorded edits are safe",
            f"Finish it with `git {ws.busy} --continue` or `--abort`, then run the command again.",
        )


def schedule(ws: Workspace, paths: Iterable[str]) -> None:
    """Note, in the same transaction as the cause, that these files are due to be rewritten."""
    for path in paths:
        ws.to_show.put(path, Mark())


def show(ws: Workspace, paths: Iterable[str] = ()) -> None:
    """Rewrite these files and the scheduled ones. This commits: the ledgers must know before the disk does."""
    schedule(ws, paths)
    if ws.memo.get("unwoven"):
        return
    if ws.busy:
        _shield_only(ws)
        return
    kept_open: set[str] = ws.memo.setdefault("kept_open", set())
    kept_open -= {path for path in kept_open if not disk.is_kept_open(ws, path)}
    for _ in range(_ROUNDS):
        due = [path for path, _ in ws.to_show.items() if path not in kept_open]
        if not due:
            break
        if any(map(is_attributes_file, due)):
            ws.memo.pop("disk", None)
            for path, _ in ws.activity.items():
                ws.writes.look_again(path)
        plan = _plan(ws, due, kept_open)
        weave_filter.sync(ws)
        overtaken = _carry_out(ws, plan)
        for path in set(due) - overtaken - kept_open:
            ws.to_show.delete(path)
            if path not in ws.activity:
                weave_filter.uncover(ws, path)
    weave_filter.sync(ws)


def recover(ws: Workspace) -> None:
    """Finish a `show` that was cut short."""
    if ws.busy or ws.memo.get("unwoven"):
        return
    for path, _ in ws.to_show.items():
        displaced, ledger = disk.left_over(ws, path), ws.ledgers.get(path)
        # Usually it is just the version that we were replacing, or the one that we had not put in yet.
        if displaced and not (ledger and any(version.entry == displaced for version in ledger.versions)):
            with tracked(ws, path) as file:
                _note_overtaking(file, [displaced], observe(ws, path, file))
    show(ws)


@contextlib.contextmanager
def unwoven(ws: Workspace) -> Iterator[None]:
    """Leave only the tip and the user's own changes on disk while plain git works on the checkout."""
    require_not_busy(ws)
    paths = [path for path, _ in ws.activity.items()]
    plan: Plan = {}
    for path in paths:
        with tracked(ws, path, look=False) as file:
            found = observe(ws, path, file)
            file.settle()
            if any(not write.reset for write in file.unreported()):
                raise TesError(
                    f"{path} has a change that nobody has reported, so it is not clear which branch it belongs to",
                    f"If it is yours: `tes add {shlex.quote(path)}`. Otherwise wait for the agent that holds the file.",
                )
            if (bare := file.own([USER], ws.editor).entry) != found:
                file.showing(bare)
                plan[path] = (found, bare)
    schedule(ws, paths)
    ws.memo["unwoven"] = True
    try:
        _carry_out(ws, plan)
        yield
    finally:
        with ws.unlocked():  # catches up with what git did
            pass
        ws.memo["unwoven"] = False
        put_back(ws, paths)


def put_back(ws: Workspace, paths: list[str]) -> None:
    """Show recorded edits again that plain git took off the disk."""
    for path in paths:
        with tracked(ws, path) as file:
            file.put_back()
    show(ws, paths)


def missing_edits(ws: Workspace) -> dict[str, list[str]]:
    """Recorded edits that should be on disk and are not: each path with its sessions."""
    if ws.busy:
        return {}
    found = ((path, peek(ws, path).missing()) for path, activity in ws.activity.items() if activity.authors)
    return {path: sorted(sessions) for path, sessions in found if sessions}


def _shield_only(ws: Workspace) -> None:
    """People finish a merge with `git add -A`, while agents go on working in the files that it has not touched."""
    for path, _ in ws.to_show.items():
        if path in ws.activity and not (ws.leaves_alone(path) or is_private(ws, path)):
            with tracked(ws, path, look=False) as file, contextlib.suppress(PermissionError):
                if _is_woven(ws, path, file):
                    weave_filter.cover(ws, path, observe(ws, path, file), file)
    weave_filter.sync(ws)


def _is_woven(ws: Workspace, path: str, file: File) -> bool:
    return any(holder.branch != ws.editor for holder in holds.holders(ws, path)) and not file.idle()


def _plan(ws: Workspace, paths: list[str], kept_open: set[str]) -> Plan:
    """A file that someone keeps open waits in `kept_open`: their next write would go to the file that we replaced."""
    plan: Plan = {}
    is_crowded = weave_filter.is_crowded(ws, len(paths))
    for path in paths:
        if path in ws.set_aside or is_private(ws, path):
            continue
        with tracked(ws, path, look=False) as file, contextlib.suppress(PermissionError):
            found = observe(ws, path, file)
            wanted = file.render()
            if wanted != found and disk.stays_open(ws, path):
                kept_open.add(path)
                wanted = found
            if wanted != found:
                file.showing(wanted)
                plan[path] = (found, wanted)
            # Once shielded, a file stays so while anything is pending: a stale write can bring woven text back.
            if _is_woven(ws, path, file) or weave_filter.standing(ws, path):
                weave_filter.cover(ws, path, wanted, file, is_crowded)
            elif any(on == ws.editor and holds.stays(ws.sessions.get(name)) for name, on in file.authors()):
                weave_filter.expect_switch(ws, path)
    return plan


def _carry_out(ws: Workspace, plan: Plan) -> set[str]:
    """Returns the paths where another writer came in between."""
    if plan:
        ws.commit()
    attributes = {path: step for path, step in plan.items() if is_attributes_file(path)}
    if not attributes:
        return _exchange(ws, plan)
    # They change how the other files are written, and what their present bytes stand for.
    rest = {path: step for path, step in plan.items() if path not in attributes}
    staying = {
        path: each.views[each.authors[0][1]]
        for path, each in ws.activity.items()
        if path not in plan and len(each.authors) == 1 and each.authors[0][0] != USER and not each.unreported
    }
    known = staying | {path: found for path, (found, _) in rest.items()}
    stamps = {path: stamp(f"{ws.root}/{path}") for path in known}
    as_known = [path for path, entry in known.items() if entry and _reads_as(ws, path) == entry]
    overtaken = _exchange(ws, attributes)
    ws.repo.rules.forget()
    ws.memo.pop("disk", None)
    weave_filter.sync(ws)
    for path in as_known:
        if (now := _reads_as(ws, path)) and now != known[path] and stamp(f"{ws.root}/{path}") == stamps[path]:
            if path in rest:
                rest[path] = (now, rest[path][1])
            else:
                with tracked(ws, path, look=False) as file:  # the bytes are still its one author's
                    file.observe(now)
                    file.take(*min(file.authors()))
    return overtaken | _exchange(ws, rest)


def _reads_as(ws: Workspace, path: str) -> Entry | None:
    with contextlib.suppress(PermissionError, GitError):
        return disk.read(ws, ws.root, path)
    return None


def _exchange(ws: Workspace, plan: Plan) -> set[str]:
    overtaken = set()
    for path, (found, wanted) in sorted(plan.items(), key=lambda item: item[1][1] is not None):  # removals make room
        with tracked(ws, path, look=False) as file:
            expected_absent = found is not None and as_checked_out(ws, path, None) == found
            exchanged_at = time.time_ns()
            try:
                displaced = disk.write(ws, ws.root, path, wanted)
            except (IsADirectoryError, NotADirectoryError, PermissionError, GitError):
                file.observe(found)  # the name is taken or protected, or a filter fails; the view keeps ours
                continue
            overwritten = [entry for entry in sampled(ws, path, before=exchanged_at) if entry not in (found, wanted)]
            ws.writes.was_replaced(path, exchanged_at)
            if overwritten or (displaced != found and not (displaced is None and expected_absent)):
                _note_overtaking(file, [*overwritten, displaced], wanted)
                overtaken.add(path)
            file.observe(wanted)
        weave_filter.rewritten(ws, path)
        if ws.writes.dirty is not None:
            ws.writes.dirty.add(path)
    return overtaken


def _note_overtaking(file: File, displaced: list[Entry | None], on_disk: Entry | None) -> None:
    for entry in displaced:
        file.observe(entry)
    file.showing(on_disk)
    file.observe(on_disk)
