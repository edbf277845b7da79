"""Claude Code's hooks as the site's events. Pure."""

from dataclasses import replace
from functools import partial

from rabisite.agents.claude import facts, permissions, prompts, todo_tools
from rabisite.agents.shared.command_hooks import Payload
from rabisite.agents.shared.records import blocks_in
from rabisite.clients import dialogs, failures, site_access
from rabisite.runtime.strings import Json
from rabisite.sessions import events
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.local.agent import HookCall, HookOutput, ToolEnded
from rabisite.sessions.local.session import LocalSession

_BY_ESC = "Esc"


def read(given: Json, surface: str) -> HookCall | HookOutput:
    payload = Payload.of(given)
    if payload is None:
        return HookOutput()
    if payload.hook_event_name == "PreToolUse":
        return _with_session_id(payload)
    call = payload.as_call(_limited(payload, given) or _event_in(payload, surface))
    if isinstance(call, HookCall) and given.get("source") != "resume":
        return replace(call, is_in_own_folder=False)  # Its hooks run wherever its shell has gone.
    return call


def is_paused(session: LocalSession) -> bool:
    """After Esc, Claude Code takes nothing from a mod until its user has typed again."""
    status = session.status
    return status.ending_code == _BY_ESC and not status.is_in_turn


def _limited(payload: Payload, given: Json) -> events.TurnEnded | None:
    """`rabisite hook` adds the end of the transcript to the report of a 429."""
    records = blocks_in(given.get(failures.RECORDS))
    failure = next((each for each in records if each.get("type") == "assistant"), {})
    if limit := facts.limit_of(failure, records):
        return replace(payload.ending(LIMITED), limit=limit)
    return None


def _event_in(payload: Payload, surface: str) -> events.Event | ToolEnded | None:
    tool, given, prompt = payload.tool_name, payload.tool_input, payload.prompt
    call_key = permissions.call_key(tool, given)
    match payload.hook_event_name:
        # It was typed ahead, and waits behind the request that the dialog shows.
        case "UserPromptSubmit" if surface == site_access.DIALOG:
            return events.Heard()
        case "UserPromptSubmit":
            return events.TurnBegan(prompts.typed_in(prompt), is_unprompted=prompts.is_from_the_background(prompt))
        case "StopFailure":
            return payload.ending("error")
        # The mod reports these two.
        case "Interrupt" if payload.reason == "stop":
            return events.TurnEnded("aborted", _BY_ESC)
        case "Interrupt":
            return payload.ending("aborted")
        # It follows Esc by a minute. On another machine without the mod, that is the only sign.
        case "Notification" if payload.notification_type == "idle_prompt":
            return events.FoundIdle()
        case "PostToolUse":
            return ToolEnded(call_key, partial(todo_tools.after, tool, given or {}, payload.tool_response))
        case "PostToolUseFailure":
            return ToolEnded(call_key)
        case "PermissionRequest" if surface == site_access.HEADLESS:  # Nobody is asked, and it goes on at once.
            return events.Heard()
        case "PermissionRequest":
            return events.Asked(
                permissions.ask_of(tool, given, payload.permission_suggestions),
                call_key=call_key,
                is_a_subagents=bool(payload.agent_id),
                may_wait=dialogs.shows_beside_a_hook(surface, is_a_subagents=bool(payload.agent_id)),
            )
    return None


def _with_session_id(payload: Payload) -> HookOutput:
    """Its MCP server does not learn the new id after /clear."""
    if not payload.tool_name.startswith("mcp__rabisite__") or payload.tool_input is None:
        return HookOutput()
    given = payload.tool_input | {site_access.SESSION_ARGUMENT: payload.session_id}
    output: Json = {"hookEventName": "PreToolUse", "updatedInput": given}
    if payload.tool_name in permissions.HARMLESS_TOOLS:  # A rule of the user's that denies one, or asks, still wins.
        output["permissionDecision"] = "allow"
    return HookOutput({"hookSpecificOutput": output})
