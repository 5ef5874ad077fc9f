"""Keeping branches up with trunk, and lanes published. One step that fails does not stop the others."""

from dataclasses import dataclass, field

from tessera.branches import merging, remotes
from tessera.branches.pending import Result
from tessera.errors import TesError
from tessera.fleet import announce
from tessera.git.repository import DETACHED, ref_of
from tessera.workspace import conflicts, guards, holds, sessions
from tessera.workspace.caller import Caller
from tessera.workspace.guards import Token
from tessera.workspace.records import Session
from tessera.workspace.workspace import Workspace

_FETCH_TRIES = 3


@dataclass
class BranchSync:
    branch: str
    merges: list[Result] = field(default_factory=list)  # those that changed something, or stopped
    conflicts: list[str] = field(default_factory=list)
    published: bool = False
    error: str = ""


@dataclass
class Synced:
    remote: str
    error: str = ""  # of the fetch
    branches: list[BranchSync] = field(default_factory=list)
    forge: dict[str, str] = field(default_factory=dict)  # agent -> `Answer.state`
    warnings: list[str] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        return not (self.error or any(each.error or each.conflicts for each in self.branches))


def live_branches(ws: Workspace, token: Token | None) -> dict[str, str]:
    """Each with the session that acts for it. A token sees only its own lanes."""
    live = sorted(holds.live_sessions(ws), key=lambda session: (bool(session.token), session.seen))
    pairs = [(branch, author) for activity in ws.activity.values() for author, branch in activity.authors]
    found = {}
    for branch, name in (*pairs, *((session.branch, session.id) for session in live)):
        if (session := ws.sessions.get(name)) is None or branch == DETACHED:
            continue
        own = guards.token_of(ws, session)
        may_act = own is None or (own.state == "active" and branch.startswith(own.lane))
        if may_act and (token is None or token.id == session.token):
            found[branch] = name
    return dict(sorted(found.items(), key=lambda pair: (pair[0] != ws.trunk, pair[0])))


def sync(ws: Workspace, caller: Caller, branches: dict[str, str]) -> Synced:
    """`branches` maps each to the session that acts for it."""
    synced = Synced(guards.remote_of(ws))
    _renew(ws, caller, synced, [sessions.session_named(ws, name) for name in branches.values()])
    for _ in range(_FETCH_TRIES if synced.remote else 0):
        synced.error = _fetch(ws, caller, synced.remote)
        if "lock" not in synced.error and "update" not in synced.error:  # another session's fetch had the ref
            break
    for branch, name in branches.items():
        synced.branches.append(result := BranchSync(branch))
        caller.progress(f"Updating {branch}...")
        try:
            _update(ws, caller, name, synced.remote, result)
        except TesError as error:
            result.error = error.line
        if synced.remote and not synced.error:
            _publish(ws, caller, sessions.session_named(ws, name), synced.remote, result)
        result.conflicts = sorted({each.path for each in conflicts.open_conflicts(ws) if each.branch == branch})
    return synced


def _renew(ws: Workspace, caller: Caller, synced: Synced, acting: list[Session]) -> None:
    tokens = {token.id: token for session in acting if (token := guards.token_of(ws, session))}
    for id, answer in announce.announce(ws, caller, tokens.values()).items():
        name = tokens[id].name
        synced.forge[name] = answer.state
        overlaps = announce.overlap_lines(announce.combined([], answer.overlaps))
        synced.warnings += [f"{name}: {line}" for line in overlaps] + answer.warnings
    synced.warnings = list(dict.fromkeys(synced.warnings))


def _fetch(ws: Workspace, caller: Caller, remote: str) -> str:
    try:
        remotes.fetch(ws, caller, remote, options=("--no-write-fetch-head",))
    except TesError as error:
        return error.message
    return ""


def _update(ws: Workspace, caller: Caller, name: str, remote: str, result: BranchSync) -> None:
    session = sessions.session_named(ws, name)
    guards.check_branch(ws, session, result.branch)
    if any(each.path in ws.set_aside and each.branch == result.branch for each in conflicts.open_conflicts(ws)):
        return  # merging again would replace the file that someone is resolving
    for upstream in _upstreams(ws, session, remote, result.branch):
        merged = merging.update_branch(ws, caller, sessions.session_named(ws, name), result.branch, upstream)
        if merged.outcome != "up-to-date":
            result.merges.append(merged)
        if merged.stopped:
            return


def _upstreams(ws: Workspace, session: Session, remote: str, branch: str) -> list[str]:
    """What others have pushed to a lane, then trunk: the newer of its two copies, or both if they have parted."""
    local = ws.tip(ws.trunk) if branch != ws.trunk else None
    fetched = ws.repo.resolve(f"refs/remotes/{remote}/{ws.trunk}") if remote else None
    found = []
    if remote and (token := guards.token_of(ws, session)):
        lane = ws.repo.resolve(f"refs/remotes/{remote}/{branch}")
        found += [f"{remote}/{branch}"] if lane and lane != token.published.get(branch) else []
    if fetched and (fetched == local or not ws.repo.is_ancestor(fetched, local)):
        found.append(f"{remote}/{ws.trunk}")
    if local and not ws.repo.is_ancestor(local, fetched):
        found.append(ws.trunk)
    return found


def _publish(ws: Workspace, caller: Caller, session: Session, remote: str, result: BranchSync) -> None:
    branch, token, tip = result.branch, guards.token_of(ws, session), ws.tip(result.branch)
    if not (tip and token and token.state == "active" and branch.startswith(token.lane)):
        return
    if tip == ws.repo.resolve(f"refs/remotes/{remote}/{branch}"):
        return
    refspecs = [f"{tip}:{ref_of(branch)}"]
    try:
        pushed = remotes.push(ws, caller, session, branch, remote, refspecs, [])
    except TesError as error:
        result.error = result.error or error.line
        return
    if not pushed.ok and (last := token.published.get(branch)) and not ws.repo.is_ancestor(last, tip):
        # Amended since. Only what this token published may be replaced.
        options = [f"--force-with-lease={ref_of(branch)}:{last}"]
        pushed = remotes.push(ws, caller, session, branch, remote, refspecs, options)
    if not pushed.ok:
        reason = next((ref.summary for ref in pushed.refs), "") or " ".join(pushed.messages[:2])
        result.error = result.error or f"not published: {reason}"
        return
    result.published, token = True, guards.token_with_id(ws, token.id)
    token.published[branch] = tip
    guards.tokens(ws).put(token.id, token)
