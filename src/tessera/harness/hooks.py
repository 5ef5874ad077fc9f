"""`tes hook HARNESS`: one payload in, one reply out. A hook that fails says so, and blocks nothing."""

import json
import os
import zlib
from collections.abc import Callable
from contextlib import suppress

from tessera.errors import TesError
from tessera.harness import lifecycle
from tessera.harness.adapters import ADAPTERS
from tessera.harness.adapters.fields import Fields
from tessera.harness.agents import Agent, agents
from tessera.harness.calls import Calls
from tessera.harness.events import Event, Reply, Verdict
from tessera.harness.identity import identify_hook, start_session
from tessera.workspace.caller import Caller
from tessera.workspace.records import Session
from tessera.workspace.workspace import Workspace

HARNESSES = tuple(ADAPTERS)

_LONGEST_CONTEXT = 4000
_REMEMBERED_PAYLOADS = 8
# Cursor and Devin Local also run Claude Code's hooks, with their own payloads.
_OWN_HOOKS = {"cursor": ".cursor/hooks.json", "devin": ".devin/hooks.v1.json"}


def handle(harness: str, name: str, caller: Caller, open_workspace: Callable[[], Workspace]) -> Reply:
    """`name` is the event, for harnesses whose payloads do not give it."""
    content = caller.stdin()
    try:
        payload = Fields(json.loads(content.decode("utf-8-sig", "replace")))
    except (ValueError, RecursionError):
        return ADAPTERS[harness].silence(name)
    borrowed = harness == "claude" and _borrower(payload, caller)
    harness = borrowed or harness
    adapter = ADAPTERS[harness]
    event = adapter.parse(payload, name)
    if event is None or (event.phase == "before" and not event.tool):
        return adapter.silence(name)

    ws = None
    try:
        ws = open_workspace()
        if borrowed and _has_own_hooks(ws, borrowed):
            return adapter.silence(name)
        verdict = _respond(ws, caller, harness, event, zlib.crc32(content))
    except Exception as error:
        if caller.env.get("TES_DEBUG") and not isinstance(error, TesError):
            raise
        if ws:
            ws.store.rollback()
            ws.writes.rollback()
        verdict = Verdict(context=_apology(event, error) if event.phase in adapter.heard else "")
    return adapter.reply(event, verdict)


def _apology(event: Event, error: Exception) -> str:
    """Said only where something may have gone unrecorded."""
    if event.phase != "after" or not (event.tool and event.tool.changes):
        return ""
    reason = error.line if isinstance(error, TesError) else repr(error)
    return f"Your edit is on disk, but tes did not record it: {reason}"


def _borrower(payload: Fields, caller: Caller) -> str:
    if payload.any("cursor_version"):
        return "cursor"
    return "devin" if "DEVIN_PROJECT_DIR" in caller.env and "CLAUDE_CODE_SESSION_ID" not in caller.env else ""


def _has_own_hooks(ws: Workspace, harness: str) -> bool:
    path = f"{ws.root}/{_OWN_HOOKS[harness]}"
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return b"tes hook " in file.read()


def _respond(ws: Workspace, caller: Caller, harness: str, event: Event, checksum: int) -> Verdict:
    lifecycle.end_silent(ws)
    identity = identify_hook(ws, caller, harness, event)
    known = ws.sessions.get(identity.id)
    is_new = known is None or bool(known.ended)
    if is_new and event.phase in ("turn_end", "end"):
        return Verdict()
    session = start_session(ws, identity, caller.env)
    agent = (None if is_new else agents(ws).get(session.id)) or Agent(session.id, harness)
    agents(ws).put(session.id, agent)
    session.hooks = True
    adapter = ADAPTERS[harness]
    calls = Calls(ws, caller, session, agent)
    verdict = Verdict()

    if not agent.greeted and event.phase in ("start", "between") and event.phase in adapter.heard:
        calls.tell(lifecycle.greeting(ws, session))
        agent.greeted = event.phase == "between"  # a start also follows when the agent's memory has been compacted
    if event.phase == "before":
        agent.finished = []
        if not session.slot:
            _assign_slot(ws, session)
        verdict.refusal = calls.begin(event, keep_tool=not adapter.repeats_tool)
    elif event.phase == "after":
        if event.call in agent.calls or checksum not in agent.finished:
            agent.finished = [*agent.finished, checksum][-_REMEMBERED_PAYLOADS:]
            calls.finish(event)
    elif event.phase != "start":
        calls.abandon_all()
    if event.phase == "turn_end":
        lifecycle.end_turn(ws, session, agent)

    session.calling = any(call.may_write for call in agent.calls.values())
    if event.phase in adapter.heard and not verdict.refusal:
        calls.tell_conflicts()
        verdict.context, session.notices = _shortened(session.notices), []
    ws.sessions.put(session.id, session)
    agents(ws).put(session.id, agent)
    if event.phase == "end":
        lifecycle.end(ws, caller, session)
    return verdict


def _assign_slot(ws: Workspace, session: Session) -> None:
    """Here, since a confined agent's own commands cannot write the per-user leases."""
    from tessera.sandbox import slots

    with suppress(TesError, OSError):  # having no port must not stop its edits from being recorded
        slots.assign(ws, session)


def _shortened(lines: list[str]) -> str:
    text = "\n".join(dict.fromkeys(lines))
    if len(text) <= _LONGEST_CONTEXT:
        return text
    return text[:_LONGEST_CONTEXT].rpartition("\n")[0] + "\nThere is more: run `tes status`."
