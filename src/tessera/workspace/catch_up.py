"""Before every request: take in what plain git, editors and crashed commands have done since the last one."""

import os
import time

from tessera.git.repository import DETACHED, ref_of
from tessera.reconcile import USER
from tessera.workspace import checkout, holds, moves, retention, sessions, unstaged, weave_filter
from tessera.workspace.records import Branch
from tessera.workspace.tracking import forget_newly_ignored, tracked
from tessera.workspace.workspace import Workspace

_LONGEST_RENAME = 10.0
_RULE_FILES = (".gitignore", ".gitattributes")


def open_workspace(root: str, *, resident: bool = False) -> Workspace:
    return Workspace(root, resident=resident, catch_up=catch_up)


def catch_up(ws: Workspace) -> None:
    reconfigured = ws.repo.reload_if_reconfigured()
    written = _take_written(ws, reconfigured)
    was_busy, ws.busy = ws.busy, ws.repo.operation_in_progress()
    ws.keep_up_with(ws.editor)
    if not ws.busy and (head := ws.repo.head_branch()) != ws.editor:
        if ws.repo.ref(ref_of(ws.editor)) is None:
            _follow_rename(ws, ws.editor)
        if head != ws.editor and _takes_work_along(ws, head):
            moves.branch_off(ws, head)
        if head != ws.editor:
            _switch_editor(ws, head)
    for name, branch in ws.branches.items():
        if not (ws.busy and name == ws.editor):
            _follow_branch(ws, name, branch)
    if written is None:
        forget_newly_ignored(ws)
    if not ws.busy:
        unstaged.notice(ws, None if was_busy else written)
    checkout.recover(ws)
    sessions.expire(ws)
    retention.expire_daily(ws)
    if reconfigured or not ws.memo.get("shielded"):  # the repository or Python may have moved
        weave_filter.sync(ws, afresh=True)
        ws.memo["shielded"] = True


def _take_written(ws: Workspace, reconfigured: bool) -> set[str] | None:
    written = ws.writes.take_changed()
    rules_changed = reconfigured or any(path.endswith(_RULE_FILES) for path in written or ())
    if rules_changed or written is None:
        ws.repo.rules.forget()
    if rules_changed:
        ws.memo.pop("disk", None)
        if ws.writes.tree:
            ws.writes.tree.restart()
    return None if rules_changed else written


def _follow_branch(ws: Workspace, name: str, branch: Branch) -> None:
    if name == DETACHED and ws.editor != DETACHED:
        return  # edits made on a detached HEAD stay on that commit
    tip = ws.repo.ref(ref_of(name))
    if tip is None and branch.tip and branch.awaits_ref and os.access(ws.repo.common_dir, os.W_OK):
        ws.repo.run("update-ref", "-m", "branch: Created by tes claim", ref_of(name), branch.tip, "", check=False)
        tip = ws.repo.ref(ref_of(name))
    if tip and branch.awaits_ref:
        ws.branches.put(name, Branch(branch.tip))
    if tip != branch.tip and branch.tip and not ws.repo.info(branch.tip):
        moves.replace_pruned_tip(ws, name, tip or ws.repo.resolve("HEAD"))
    elif tip != branch.tip or name in ws.moves:
        moves.follow(ws, name, tip)
    if tip is None and not branch.awaits_ref and not _follow_rename(ws, name) and not holds.is_in_use(ws, name):
        ws.branches.delete(name)


def _follow_rename(ws: Workspace, old: str) -> bool:
    """For a branch whose ref is gone."""
    # Git removes the old name before it makes the new one, so a miss is believed only once it has lasted.
    misses: dict[tuple[str, str], list[float]] = ws.memo.setdefault("vanished", {})
    if (tip := ws.tip(old)) is None or not holds.is_in_use(ws, old):
        return False
    first, last = misses.get((old, tip), [time.monotonic()] * 2)
    if last - first > _LONGEST_RENAME:
        return False
    if new := ws.repo.new_name_of(old):
        moves.rename(ws, old, new)
        moves.follow(ws, new, ws.repo.ref(ref_of(new)))
        misses.pop((old, tip), None)
    else:
        misses[old, tip] = [first, time.monotonic()]
    return new is not None


def _takes_work_along(ws: Workspace, new: str) -> bool:
    """As `git switch -c` does with uncommitted changes, unless a session has said that its own belong here."""
    old = ws.editor
    if ws.memo.get("unwoven") or new == DETACHED or new in ws.branches or old in ws.moves:
        return False
    edited = {
        (path, name) for path, each in ws.activity.items() for name, on in each.authors if on == old and name != USER
    }
    if not edited or any(holds.stays(ws.sessions.get(name)) for _, name in edited):
        return False
    if ws.tip(old) not in (ws.repo.resolve("HEAD"), ws.repo.switched_at(old, new)):
        return False
    for path, name in edited:
        with tracked(ws, path) as file:
            if name in file.missing():  # after `git stash`, the new branch is meant to start clean
                return False
    return True


def _switch_editor(ws: Workspace, branch: str) -> None:
    tip = ws.repo.resolve("HEAD")
    if (left := ws.tip(ws.editor)) and not ws.repo.info(left):
        moves.replace_pruned_tip(ws, ws.editor, ws.repo.ref(ref_of(ws.editor)) or tip)
    changed = set(ws.repo.changes(ws.tip(ws.editor), tip))
    moves.remember_held(ws, changed)
    ws.changed_branches |= {ws.editor, branch}
    ws.editor = branch
    ws.branches.put(branch, Branch(tip))
    ws.writes.dirty = None
    for path, _ in ws.activity.items():
        with tracked(ws, path) as file:
            if not file.missing():  # after `git stash`, the user wants the tree left clean
                checkout.schedule(ws, [path])
