"""The input and the output that agents with command hooks have in common. Pure."""

from collections.abc import Mapping
from typing import Any

from rabisite import manager
from rabisite.manager import key_of, wire
from rabisite.runtime import cleaning
from rabisite.runtime.strings import Json
from rabisite.sessions import events
from rabisite.sessions.local.agent import HookCall, HookOutput, ToolEnded

TEXT_LIMIT = 9800  # They cut a hook's text at about 10,000.

_PATH_LIMIT = 4000


class Payload(wire.Wire, frozen=True, rename=None):
    session_id: wire.Id
    hook_event_name: str
    cwd: str = ""
    transcript_path: str = ""
    agent_id: str = ""  # of a subagent
    prompt: str = ""
    error: str = ""
    reason: str = ""
    last_assistant_message: str | None = None
    notification_type: str = ""
    tool_name: str = ""
    tool_input: Json | None = None
    tool_response: Any = None
    permission_suggestions: tuple[Any, ...] = ()

    @staticmethod
    def of(given: Json) -> "Payload | None":
        return manager.salvage(given, Payload)

    def ending(self, ending: str) -> events.TurnEnded:
        return events.TurnEnded(ending, self.error, self.last_assistant_message or "")

    def as_call(self, event: events.Event | ToolEnded | None) -> HookCall | HookOutput:
        """Without an `event`, it is one of those that all these agents name alike."""
        basic: dict[str, events.Event] = {
            "SessionStart": events.Opened(),
            "Stop": events.TurnEnded("completed", "", self.last_assistant_message or ""),
            "SessionEnd": events.Closed(),
        }
        event = event or basic.get(self.hook_event_name)
        cwd = cleaning.path(self.cwd[:_PATH_LIMIT])
        if event and not self.agent_id:
            return HookCall(self.session_id, event, cwd, self.transcript_path, self.prompt)
        # A subagent's request holds up the user too. Nothing else that it does is the session's.
        if isinstance(event, events.Asked):
            return HookCall(self.session_id, event, cwd, is_in_own_folder=False)
        if isinstance(event, ToolEnded):
            return HookCall(self.session_id, ToolEnded(event.call_key))
        return HookOutput()


def call_key(tool: str, given: Mapping[str, Any] | None) -> str:
    """Ties a request to the end of its tool call, since the hook names no call. Some inputs change on the way."""
    if not given:
        return key_of(tool)
    return key_of(tool, given.get("command") or given.get("file_path") or sorted(given.items(), key=str))


def output_for(call: HookCall, text: str) -> Json:
    if not text:
        return {}
    if isinstance(call.event, events.TurnEnded):
        return {"decision": "block", "reason": text}
    name = "SessionStart" if isinstance(call.event, events.Opened) else "UserPromptSubmit"
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}}
