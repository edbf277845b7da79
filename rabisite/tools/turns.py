"""Answering Claude Code's and Codex's command hooks."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from django.utils import timezone
from django.utils.text import Truncator

from plans.advance import at_stop
from rabisite import manager
from rabisite.manager import key_of, wire
from rabisite.runtime import cleaning, db, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import envelopes
from rabisite.sessions.hooks import events, kinds, replies, reports, transcript_lines
from rabisite.sessions.hooks.events import HookProcess, Payload
from rabisite.sessions.hooks.replies import HookReply
from rabisite.sessions.models import Session, Span
from rabisite.sessions.runs import handover
from rabisite.sessions.turns import recording, titles
from rabisite.sessions.turns.recording import TurnStart
from rabisite.tools import config, context, hook_messages, hooks, schemas

Json = dict[str, Any]

_SECONDS, _STOP_SECONDS = 2, 8
_PATH_LIMIT, _SHOWN_LIMIT = 4000, 1000
_UNFINISHED = {"StopFailure": "error", "Interrupt": "aborted", "Notification": "aborted"}


@dataclass(frozen=True)
class HookOutput:
    output: Json = field(default_factory=dict)
    handed: tuple[str, ...] = ()  # the delivery ids of the messages in it
    request: str = ""  # whose answer the hook should wait for


async def answer(hook: HookProcess, event: Payload) -> HookOutput:
    name = event.hook_event_name
    is_codex = PurePath(event.transcript_path.replace("\\", "/")).name.startswith("rollout-")
    kind = kinds.KINDS.get(hook.agent, kinds.CODEX if is_codex else kinds.CLAUDE)
    is_request = name == "PermissionRequest" or (name, event.tool_name) == ("PreToolUse", "request_user_input")
    if name == "PreToolUse" and not is_request:
        return _with_session_id(event)
    if name in ("PostToolUse", "PostToolUseFailure"):
        await events.note_tool_result(event)
        return HookOutput()
    is_other_notice = name == "Notification" and event.notification_type != "idle_prompt"
    # A subagent's request holds up the user too. Nothing else that it does is the session's.
    if name not in kind.events or is_other_notice or (event.agent_id and not is_request):
        return HookOutput()
    session, is_new = await _note(kind, hook, event)
    is_opened = not reports.is_ours(session) and name in ("SessionStart", "UserPromptSubmit")
    if is_opened and await db.write(handover.to_a_terminal, session.session_id, session.seq):
        session, is_new = await _note(kind, hook, event)
    if not reports.is_ours(session):
        return HookOutput()
    if is_request:
        request = await events.note_request(session, kind, event, hook)
        return HookOutput(request=request.fingerprint if request else "")
    if name == "SessionEnd":
        await db.write(reports.end_session, session, timezone.now())
        return HookOutput()
    if name in _UNFINISHED:
        # Claude Code's idle notice follows Esc by a minute. That is the only sign on another machine.
        if session.reported == Session.State.BUSY or (session.is_in_turn and name != "Notification"):
            words = event.last_assistant_message or ""
            await db.write(reports.end_turn, session, _UNFINISHED[name], timezone.now(), event.error, words)
        return HookOutput()
    if is_new or not session.context_key:
        tasks.spawn(bind_new_session(session))
    return await (_stop(session, kind, event) if name == "Stop" else _begin(session, kind, event))


async def _note(kind: kinds.Kind, hook: HookProcess, event: Payload) -> tuple[Session, bool]:
    known: Json = {}
    if event.transcript_path and not event.agent_id:
        known["transcript"] = event.transcript_path[:_PATH_LIMIT]
    place = cleaning.path(event.cwd[:_PATH_LIMIT])
    if process := await in_thread(events.process_of, kind, hook, place):
        known["process"] = process
    return await db.write(reports.note, kind.key, event.session_id, place, timezone.now(), **known)


async def bind_new_session(session: Session) -> None:
    """The built-in Manager gives a new session its persona. Rabi has hooks of its own for these agents."""
    if not manager.config.target().has_agent_hooks:
        await hooks.run(
            None, hooks.HookEvent("SessionStart", session.session_id, 0, session.cwd, session.host.kind[:20])
        )


def _with_session_id(event: Payload) -> HookOutput:
    if not event.tool_name.startswith("mcp__rabisite__") or event.tool_input is None:
        return HookOutput()
    given = event.tool_input | {schemas.SESSION: event.session_id}
    output: Json = {"hookEventName": "PreToolUse", "updatedInput": given}
    if event.tool_name in kinds.PLAN_TOOLS:  # A rule of the user's that denies one, or asks, still wins.
        output["permissionDecision"] = "allow"
    return HookOutput({"hookSpecificOutput": output})


async def _begin(session: Session, kind: kinds.Kind, event: Payload) -> HookOutput:
    name, reply = event.hook_event_name, HookReply(kind.measure)
    # A start calls no model, and the user may leave again before anything does. So it takes no messages.
    if name == "SessionStart":
        await db.write(reports.open_session, session)
    else:
        await db.write(reports.begin_turn, session, event.prompt)
        snapshot = tasks.spawn(recording.begin(session.session_id, session.cwd, _start_of(event)))
        with replies.opened(session.session_id, kind.measure) as reply, contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_SECONDS):
                await hook_messages.hand_over(reply, session.session_id, event.prompt)
        await snapshot
    text = reply.text(await db.write(_context, session, reply, is_fresh=name == "SessionStart"))
    output: Json = {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else {}
    # The terminal shows nothing of the message that woke it, unless this hook has it say so.
    if woken := envelopes.parse_plain(transcript_lines.woken_with(event.prompt)):
        output["systemMessage"] = Truncator(woken.headline or woken.body).chars(_SHOWN_LIMIT, truncate="…")
    return HookOutput(output, tuple(reply.messages))


def _start_of(event: Payload) -> TurnStart:
    # Claude Code starts a turn with such a notice when a subagent or a command ends in the background.
    is_notice = event.prompt.startswith("<task-notification>") and not transcript_lines.woken_with(event.prompt)
    return TurnStart(titles.of_turn(event.prompt), cleaning.path(event.cwd), Span.Doubt.BACKGROUND if is_notice else "")


async def _stop(session: Session, kind: kinds.Kind, event: Payload) -> HookOutput:
    deadline = time.monotonic() + _STOP_SECONDS
    await db.write(reports.end_turn, session, "completed", timezone.now(), "", event.last_assistant_message or "")
    await recording.check(session.session_id, session.cwd)
    # A terminal calls text from this hook a problem, so only a session that cannot be woken gets any.
    if session.can_be_woken:
        return HookOutput()
    with replies.opened(session.session_id, kind.measure) as reply, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(deadline - time.monotonic()):
            await _fill(reply, session)
    if not reply.messages:
        return HookOutput()
    await db.write(reports.begin_turn, session)
    start = TurnStart(titles.of_turn(reply.text()), cleaning.path(event.cwd))
    snapshot = tasks.spawn(recording.begin(session.session_id, session.cwd, start))
    await tasks.wait_briefly(snapshot, deadline - time.monotonic())
    return HookOutput({"decision": "block", "reason": reply.text()}, tuple(reply.messages))


async def _fill(reply: HookReply, session: Session) -> None:
    """Fill the hook's answer: the user's messages first, then a rule's prompt."""
    await hook_messages.hand_over(reply, session.session_id)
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
