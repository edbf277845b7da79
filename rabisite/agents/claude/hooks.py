"""Claude Code's hooks as the site's events, and the site's answers as their output. Pure."""

from functools import partial

from django.utils.text import Truncator

from rabisite.agents.claude import permissions, prompts, todo_tools
from rabisite.agents.shared import command_hooks
from rabisite.agents.shared.command_hooks import Payload
from rabisite.clients import site_access
from rabisite.runtime.strings import Json
from rabisite.sessions import envelopes, events
from rabisite.sessions.local.agent import HookCall, HookOutput, ToolEnded

_SHOWN_LIMIT = 1000


def read(given: Json, surface: str) -> HookCall | HookOutput:
    payload = Payload.of(given)
    if payload is None:
        return HookOutput()
    if payload.hook_event_name == "PreToolUse":
        return _with_session_id(payload)
    return payload.as_call(_event_in(payload, surface))


def output_for(call: HookCall, text: str) -> Json:
    output = command_hooks.output_for(call, text)
    # The terminal shows nothing of the message that woke it, unless this hook has it say so.
    if woken := envelopes.parse_plain(prompts.woken_with(call.prompt)):
        output["systemMessage"] = Truncator(woken.headline or woken.body).chars(_SHOWN_LIMIT, truncate="…")
    return output


def _event_in(payload: Payload, surface: str) -> events.Event | ToolEnded | None:
    tool, given, prompt = payload.tool_name, payload.tool_input, payload.prompt
    call_key = permissions.call_key(tool, given)
    match payload.hook_event_name:
        case "UserPromptSubmit":
            text = prompts.woken_with(prompt) or prompts.typed_in(prompt)
            return events.TurnBegan(text, is_unprompted=prompts.is_from_the_background(prompt))
        case "StopFailure":
            return payload.ending("error")
        # It follows Esc by a minute. On another machine that is the only sign.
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
                # The terminal shows its own dialog while a hook waits, but not for a subagent in the background.
                may_wait=surface == site_access.TERMINAL and not payload.agent_id,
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
