"""Answering Claude Code's and Codex's command hooks."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from django.utils import timezone

from plans.advance import at_stop
from rabisite import manager
from rabisite.agent import config, context, hooks, inbox, schemas
from rabisite.host.hooks import kinds, replies, reports
from rabisite.host.hooks.replies import HookReply
from rabisite.host.models import Session
from rabisite.manager import key_of, wire
from rabisite.runtime import cleaning, db, tasks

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
class HookOutput:
    output: Json = field(default_factory=dict)
    handed: tuple[str, ...] = ()  # the delivery ids of the messages in it


async def answer(agent: str, event: Payload) -> HookOutput:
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
        return HookOutput()
    known = {"transcript": event.transcript_path[:_PATH_LIMIT]} if event.transcript_path else {}
    place = cleaning.path(event.cwd[:_PATH_LIMIT])
    session, is_new = await db.write(reports.note, kind.key, event.session_id, place, timezone.now(), **known)
    if not reports.is_ours(session):
        return HookOutput()
    # Claude Code has no hook for an interruption, but reports a minute later that it is idle.
    if name in _UNFINISHED:
        if session.is_in_turn:
            await db.write(reports.end_turn, session, _UNFINISHED[name], timezone.now(), event.error)
        return HookOutput()
    if is_new:
        tasks.spawn(bind_new_session(session))
    return await (_stop(session, kind) if name == "Stop" else _begin(session, kind, event))


async def bind_new_session(session: Session) -> None:
    """The built-in Manager gives a new session its persona. Rabi has hooks of its own for these agents."""
    if not manager.config.target().has_agent_hooks:
        await hooks.run(
            None, hooks.HookEvent("SessionStart", session.session_id, 0, session.cwd, session.host.agent_type)
        )


def _with_session_id(event: Payload) -> HookOutput:
    if not event.tool_name.startswith("mcp__rabisite__") or event.tool_input is None:
        return HookOutput()
    given = event.tool_input | {schemas.SESSION: event.session_id}
    return HookOutput({"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": given}})


async def _begin(session: Session, kind: kinds.Kind, event: Payload) -> HookOutput:
    name = event.hook_event_name
    with replies.opened(session.session_id, kind.measure) as reply, contextlib.suppress(TimeoutError):
        # A start calls no model, and the user may leave again before anything does. So messages wait for a prompt.
        if name == "UserPromptSubmit":
            await db.write(reports.begin_turn, session, event.prompt)
            async with asyncio.timeout(_SECONDS):
                await inbox.hand_over(reply, session.session_id)
    text = reply.text(await db.write(_context, session, reply, is_fresh=name == "SessionStart"))
    output = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
    return HookOutput(output, tuple(reply.messages)) if text else HookOutput()


async def _stop(session: Session, kind: kinds.Kind) -> HookOutput:
    await db.write(reports.end_turn, session, "completed", timezone.now())
    with replies.opened(session.session_id, kind.measure) as reply, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_STOP_SECONDS):
            await _fill(reply, session)
    if not reply.messages:
        return HookOutput()
    await db.write(reports.begin_turn, session)
    return HookOutput({"decision": "block", "reason": reply.text()}, tuple(reply.messages))


async def _fill(reply: HookReply, session: Session) -> None:
    """Fill the hook's answer: the user's messages first, then a rule's prompt."""
    await inbox.hand_over(reply, session.session_id)
    if not reply.messages:
        await reply.admit(at_stop.advance(session))


def _context(session: Session, reply: HookReply, *, is_fresh: bool) -> str:
    """The plan context. It stays in the conversation, so it is repeated only after a change."""
    plans = _plans(session, config.CONTEXT_PLANS.get())
    key, is_known = key_of(plans.get("key")), bool(session.context_key) and not is_fresh
    if is_known and key == session.context_key:
        return ""
    for count in range(config.CONTEXT_PLANS.get() - 1, -1, -1):
        text = _context_text(session, plans, is_known=is_known)
        if reply.has_room_for(text):
            Session.objects.filter(pk=session.pk).update(context_key=key)
            return text
        # There is no room left beside the user's messages, so it goes with the next prompt.
        if reply.messages or not count:
            break
        plans = _plans(session, count)
    return ""


def _plans(session: Session, count: int) -> Json:
    row = context.read([session.session_id], count)[session.session_id] or {}
    return dict(row.get("plans", {}))


def _context_text(session: Session, plans: Json, *, is_known: bool) -> str:
    if is_known:
        return str(plans.get("text", context.CLEARED if config.CONTEXT.get() else ""))
    own = f"[rabisite]\nThis session's id is {wire.dump(session.session_id)}. {schemas.HOW_TO_PLAN}"
    return "\n\n".join(filter(None, [own, plans.get("text")]))
