"""Codex's hooks as the site's events. Pure."""

from pathlib import Path, PureWindowsPath

from msgspec.structs import replace

from rabisite.agents.codex import effects, rollouts
from rabisite.agents.codex.settings import QUESTION_TOOL
from rabisite.agents.codex.transcripts import typed_in
from rabisite.agents.shared import command_hooks
from rabisite.agents.shared.command_hooks import Payload
from rabisite.runtime.strings import Json
from rabisite.sessions import asks, events, todos
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.local.agent import HookCall, HookOutput, ToolEnded


def read(given: Json, surface: str) -> HookCall | HookOutput:
    payload = Payload.of(given)
    if payload is None:
        return HookOutput()
    # A review's hooks name the session, and only their transcript shows that they are a subagent's.
    writer = rollouts.session_of(Path(PureWindowsPath(payload.transcript_path).name))
    if writer not in ("", payload.session_id):
        payload = replace(payload, agent_id=payload.agent_id or writer)
    return payload.as_call(_event_in(payload))


def _event_in(payload: Payload) -> events.Event | ToolEnded | None:
    name, tool, given = payload.hook_event_name, payload.tool_name, payload.tool_input
    call_key = command_hooks.call_key(tool, None if tool == QUESTION_TOOL else given)
    if name == "UserPromptSubmit":
        return events.TurnBegan(typed_in(payload.prompt))
    if name == "Interrupt":
        return payload.ending("aborted")
    if name == "PermissionRequest" or (name, tool) == ("PreToolUse", QUESTION_TOOL):
        return events.Asked(_ask_of(payload), call_key=call_key, is_a_subagents=bool(payload.agent_id))
    if name != "PostToolUse":
        return None
    if tool == "update_plan" and payload.tool_response in ("Plan updated", None):
        return ToolEnded(call_key, lambda before: todos.from_items((given or {}).get("plan")))
    return ToolEnded(call_key)


def _ask_of(payload: Payload) -> AgentAsk:
    tool, given = payload.tool_name, payload.tool_input
    if given is None:  # The hook leaves out an input that is too large.
        return AgentAsk("permission", tool, is_partial=True)
    if tool == QUESTION_TOOL:
        return asks.of_questions(given.get("questions"))
    does = effects.of_a_hook(tool, given, payload.cwd)
    return AgentAsk("permission", tool, arguments=asks.arguments_of(given), effects=does)
