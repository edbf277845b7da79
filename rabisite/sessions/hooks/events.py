"""One event from an agent's hook, and what it says of the session's requests and processes."""

import contextlib
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from rabisite.clients import processes, site_access
from rabisite.manager import wire
from rabisite.runtime import db
from rabisite.sessions import requests
from rabisite.sessions.hooks import codex, codex_processes, kinds, permissions, reports, waiters, watcher
from rabisite.sessions.models import Request, Session


class Payload(wire.Wire, frozen=True, rename=None):
    session_id: wire.Id
    hook_event_name: str
    cwd: str = ""
    transcript_path: str = ""
    agent_id: str = ""  # of a subagent
    prompt: str = ""
    error: str = ""
    last_assistant_message: str | None = None
    notification_type: str = ""
    tool_name: str = ""
    tool_input: dict[str, Any] | None = None
    tool_response: Any = None
    permission_suggestions: tuple[Any, ...] = ()


@dataclass(frozen=True)
class HookProcess:
    """What `rabisite hook` says of itself."""

    agent: str = ""
    pid: int = 0  # 0 on another machine
    surface: str = ""


def process_of(kind: kinds.Kind, hook: HookProcess, cwd: str) -> processes.Known | None:
    with contextlib.suppress(*processes.UNSEEN):
        if agent := hook.pid and processes.agent_above(hook.pid):
            return codex_processes.describe(agent, cwd) if kind is kinds.CODEX else processes.describe(agent)
    return None


async def note_request(session: Session, kind: kinds.Kind, event: Payload, hook: HookProcess) -> Request | None:
    """Returns the request if the hook should wait for its answer."""
    if hook.surface == site_access.HEADLESS and kind is kinds.CLAUDE:
        return None  # Nobody is asked, and the agent goes on at once.
    if codex.is_shared(session):
        await watcher.look(session, is_asking=True)
        if await db.read(Request.objects.waiting_in(session.session_id).exists):
            return None
    ask = permissions.ask_of(event.tool_name, event.tool_input, event.permission_suggestions)
    # Only Claude Code's terminal shows its own dialog while a hook waits, and not for a subagent in the background.
    may_wait = kind is kinds.CLAUDE and hook.surface == site_access.TERMINAL and not (ask.is_partial or event.agent_id)
    fields: dict[str, Any] = {"is_a_subagents": bool(event.agent_id)}
    if may_wait:
        fields |= {"channel": requests.HOOK, "listening_until": waiters.next_call_by()}
    call_key = permissions.call_key(event.tool_name, event.tool_input)
    request = await db.write(reports.ask, session, ask, call_key, timezone.now(), **fields)
    return request if request.can_be_answered_here else None


async def note_tool_result(event: Payload) -> None:
    # A subagent's to-dos are not the session's, and a call that failed changed none.
    tool = event.tool_name if event.hook_event_name == "PostToolUse" and not event.agent_id else ""
    call_key = permissions.call_key(event.tool_name, event.tool_input)
    await db.write(reports.end_tool_call, event.session_id, call_key, tool, event.tool_input or {}, event.tool_response)
