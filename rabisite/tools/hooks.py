"""Telling the Manager what a session does, and turning its answer into context, a denial or a continuation."""

import asyncio
import time
import uuid
from typing import Annotated, Any, Literal

import msgspec
from django.utils import timezone
from msgspec import Meta

from rabisite import manager
from rabisite.agents.dsh import BridgeLink
from rabisite.manager import Cause, ManagerError, wire
from rabisite.runtime import db
from rabisite.runtime.strings import Json
from rabisite.tools import breaker, config, records, required
from rabisite.tools.models import HookRecord, RequiredPersona

Outcome = HookRecord.Outcome

STAGES = ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")
BODY_LIMIT = 256 * 1024  # the Manager's

_CUT = "\n[cut]\n"
_CONTEXT_LIMIT = 200_000
_FOLLOW_UPS = ("planTaskCompletion", "agentRequestStop", "projectFileChangeReminder")


class HookEvent(wire.Wire, frozen=True):
    event_name: Literal["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"]
    session_id: Annotated[str, Meta(min_length=1, max_length=wire.ID_LIMIT)]
    turn: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    cwd: Annotated[str, Meta(max_length=4000)] = ""
    agent_type: Annotated[str, Meta(max_length=20)] = "dsh"
    details: Json = {}  # Its stage's own keys, in the Manager's names.


class Effect(wire.Wire, frozen=True):
    context: str = ""
    denial: str = ""
    continuation: str = ""
    # The Manager certainly did not get the event, so a session's start may be sent again.
    is_unheard: bool = False
    # These two are only for a session that requires its persona.
    halt: str = ""  # Why its turn must end.
    offline: str = ""  # What its model is told, once, while the Manager is away.


async def run(bridge: BridgeLink | None, event: HookEvent) -> Effect:
    """It never fails. Unless the session requires its persona, a failure is as if there were no hook."""
    started = time.monotonic()
    record = HookRecord(at=timezone.now(), session_id=event.session_id, turn=event.turn, stage=event.event_name)
    record.tool_name, record.call_id = (str(event.details.get(name, ""))[:100] for name in ("toolName", "toolUseId"))
    record.outcome = Outcome.CANCELLED
    try:
        persona = None
        if bridge:
            persona = await db.read(required.find, event.session_id)
        effect, reply = await _send_to_manager(event, record)
        if persona:
            return await _held_to(persona, event, effect, reply, record)
        return effect
    finally:
        record.duration_ms = round((time.monotonic() - started) * 1000)
        records.add(record)


async def _send_to_manager(event: HookEvent, record: HookRecord) -> tuple[Effect, manager.Reply | None]:
    if breaker.is_tripped(event.session_id):
        record.outcome = Outcome.SKIPPED
        return Effect(is_unheard=True), None
    try:
        async with asyncio.timeout(config.HOOK_DEADLINE.get() / 1000):
            api = await manager.open_api(to_write=True)
            record.source, record.is_uncertain = api.connection.source, True
            result = await api.hook(payload(event), uuid.uuid4().hex)
    except TimeoutError:
        result = manager.Outcome("uncertain" if record.is_uncertain else "refused", manager.Problem(Cause.TIMEOUT))
    except ManagerError as error:
        result = manager.Outcome("refused", error.problem)
    record.is_uncertain = result.state == "uncertain"
    if result.reply:
        record.status_code = result.reply.status
    if result.problem or result.reply is None:
        record.outcome = Outcome.FAILED
        record.cause = result.problem.cause if result.problem else ""
        if record.cause in (Cause.TIMEOUT, Cause.HOST_SLOW):
            breaker.trip(event.session_id)
        return Effect(is_unheard=result.state == "refused" and result.reply is None), result.reply
    breaker.note_answer()
    effect, record.outcome = interpret(event, result.reply.fields.get("data"))
    return effect, result.reply


async def _held_to(
    persona: RequiredPersona, event: HookEvent, effect: Effect, reply: manager.Reply | None, record: HookRecord
) -> Effect:
    is_start = event.event_name == "SessionStart"
    if reply is None or reply.status >= 500:
        reason = f"This session requires the persona {persona.role_id}, and the Manager did not answer."
        if persona.may_talk_offline:
            return Effect(denial=reason, offline=required.offline_context(persona, event.cwd), is_unheard=is_start)
        return Effect(denial=reason, halt=reason, is_unheard=is_start)
    if reason := required.objection_to(reply, persona):
        record.outcome = Outcome.FAILED
        await db.write(required.forget, persona)
        return Effect(denial=reason, halt=reason, is_unheard=is_start)
    if is_start:
        await db.write(required.remember, persona, event.cwd, effect.context)
    return effect


def interpret(event: HookEvent, data: Any) -> tuple[Effect, str]:
    data = data if isinstance(data, dict) else {}
    context = _text(data.get("additionalContext"))
    match event.event_name, data:
        case "PreToolUse", {"toolDecision": {"permissionDecision": "deny"} as decision}:
            return Effect(denial=_text(decision.get("reason")) or "The Manager denied this call."), Outcome.BLOCKED
        case "Stop", _ if event.details.get("stopHookActive"):
            context = ""  # A turn may be continued only once.
        case "Stop", {"followup": {"decision": "block"} as followup} if _text(followup.get("reason")):
            return Effect(
                continuation="\n\n".join(filter(None, [context, _text(followup["reason"])]))
            ), Outcome.CONTINUED
        case "Stop", _ if context:
            return Effect(continuation=context), Outcome.CONTINUED
    results = [data.get(name) for name in _FOLLOW_UPS]
    if isinstance(deliveries := data.get("completionDeliveries"), list):
        results += deliveries
    if any(isinstance(each, dict) and each.get("status") == "failed" for each in results):
        return Effect(context=context), Outcome.FAILED
    return Effect(context=context), Outcome.PASSED


def payload(event: HookEvent) -> Json:
    """The event, shortened to the Manager's limit. Long texts lose their middles first."""
    fixed = {"agentType": event.agent_type, "sessionId": event.session_id, "eventName": event.event_name}
    fixed |= {"cwd": event.cwd, "turnId": str(event.turn)}
    longest, details = BODY_LIMIT, event.details
    while len(msgspec.json.encode(details | fixed)) > BODY_LIMIT and longest > 50:
        longest //= 2
        details = _shortened(event.details, longest)
    if len(msgspec.json.encode(details | fixed)) > BODY_LIMIT:
        details = {name: _CUT if isinstance(value, dict | list) else value for name, value in details.items()}
    return details | fixed


def _shortened(value: Any, longest: int) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(item, longest) for name, item in value.items()}
    if isinstance(value, list):
        return [_shortened(item, longest) for item in value]
    if isinstance(value, str) and len(value) > longest:
        return value[: longest // 2] + _CUT + value[-longest // 2 :]
    return value


def _text(value: Any) -> str:
    if isinstance(value, str) and value.strip():
        return value[:_CONTEXT_LIMIT]
    return ""
