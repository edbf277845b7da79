"""Answering Claude Code's and Codex's command hooks."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from django.utils import timezone

from plans.advance import stops
from rabisite import manager
from rabisite.agent import config, context, hooks, inbox, schemas
from rabisite.host.agents import doors, kinds, reports
from rabisite.host.agents.doors import Door
from rabisite.host.models import Session
from rabisite.manager import key_of, wire
from rabisite.runtime import db, tasks, typed

Json = dict[str, Any]

_SECONDS, _STOP_SECONDS = 2, 8
_PATH_LIMIT = 4000
_UNFINISHED = {"StopFailure": "error", "Interrupt": "aborted", "SessionEnd": "aborted", "Notification": "aborted"}


class Payload(wire.Wire, frozen=True, rename=None):
    session_id: wire.Id
    hook_event_name: str
    cwd: str = ""
    transcript_path: str = ""
    agent_id: str = ""  # of a subagent
    prompt: str = ""
    error: str = ""
    notification_type: str = ""
    tool_name: str = ""
    tool_input: dict[str, Any] | None = None


@dataclass(frozen=True)
class Answer:
    output: Json = field(default_factory=dict)
    handed: tuple[str, ...] = ()  # the ids of the prompts in it


async def answer(agent: str, event: Payload) -> Answer:
    name = event.hook_event_name
    is_codex = PurePath(event.transcript_path.replace("\\", "/")).name.startswith("rollout-")
    kind = kinds.KINDS.get(agent, kinds.CODEX if is_codex else kinds.CLAUDE)
    if name == "PreToolUse":
        return _with_session_id(event)
    if (
        name not in kind.events
        or event.agent_id
        or (name == "Notification" and event.notification_type != "idle_prompt")
    ):
        return Answer()
    known = {"transcript": event.transcript_path[:_PATH_LIMIT]} if event.transcript_path else {}
    place = typed.path(event.cwd[:_PATH_LIMIT])
    session, is_new = await db.write(reports.note, kind.key, event.session_id, place, timezone.now(), **known)
    if not session.host.is_hooked:
        return Answer()
    if name in _UNFINISHED:  # Claude Code says nothing of an interruption, but a minute later that it is idle.
        if session.is_in_turn:
            await db.write(reports.end_turn, session, _UNFINISHED[name], timezone.now(), event.error)
        return Answer()
    if is_new:
        tasks.spawn(welcome(session))
    return await (_stop(session) if name == "Stop" else _begin(session, event))


async def welcome(session: Session) -> None:
    """The built-in Manager gives a new session its persona. Rabi has hooks of its own for these agents."""
    if manager.config.target().kind == "builtin":
        await hooks.run(None, hooks.Event("SessionStart", session.session_id, 0, session.cwd, session.host.agent_type))


def _with_session_id(event: Payload) -> Answer:
    if not event.tool_name.startswith("mcp__rabisite__") or event.tool_input is None:
        return Answer()
    given = event.tool_input | {schemas.SESSION: event.session_id}
    return Answer({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": given}})


async def _begin(session: Session, event: Payload) -> Answer:
    name = event.hook_event_name
    if name == "UserPromptSubmit":
        await db.write(reports.begin_turn, session, event.prompt)
    with doors.opened(session.session_id) as door, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            await inbox.hand_over(door, session.session_id)
    told = await db.write(_context, session, is_fresh=name == "SessionStart")
    text = "\n\n".join(filter(None, [*door.prompts.values(), told]))
    output = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
    return Answer(output, tuple(door.prompts)) if text else Answer()


async def _stop(session: Session) -> Answer:
    await db.write(reports.end_turn, session, "completed", timezone.now())
    with doors.opened(session.session_id) as door, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_STOP_SECONDS):
            await _fill(door, session)
    if not door.prompts:
        return Answer()
    await db.write(reports.begin_turn, session)
    return Answer({"decision": "block", "reason": "\n\n".join(door.prompts.values())}, tuple(door.prompts))


async def _fill(door: Door, session: Session) -> None:
    """The user's own words come before a rule's."""
    await inbox.hand_over(door, session.session_id)
    if not door.prompts:
        await door.admit(stops.advance(session))


def _context(session: Session, *, is_fresh: bool) -> str:
    """It stays in the conversation, so it is given again only when it has changed or the conversation is new."""
    plans = (context.read([session.session_id])[session.session_id] or {}).get("plans", {})
    key, is_known = key_of(plans.get("key")), bool(session.context_key) and not is_fresh
    if is_known and key == session.context_key:
        return ""
    Session.objects.filter(pk=session.pk).update(context_key=key)
    if is_known:
        return str(plans.get("text", context.CLEARED * config.CONTEXT.get()))
    own = f"[rabisite]\nThis session's id is {wire.dump(session.session_id)}. {schemas.HOW_TO_PLAN}"
    return "\n\n".join(filter(None, [own, plans.get("text")]))
