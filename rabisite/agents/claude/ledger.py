"""What has begun and not ended in one transcript of Claude Code's: a session's own, or a subagent's. Pure."""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime

from rabisite.agents.claude import prompts
from rabisite.agents.shared.records import blocks_in, content_of, object_at, text_at, text_of, time_of
from rabisite.runtime.strings import Json
from rabisite.sessions import doing
from rabisite.sessions.doing import Call

SUBAGENT_TOOLS = ("Agent", "Task")

_NOTIFICATION = "<task-notification>"
_TASK_ID = re.compile(r"<task-id>([^<]+)</task-id>")
_STOPPING_TOOLS = ("TaskStop", "KillShell")
# The mod writes this once it has ended what Stop left running, which leaves no other row. See `plugin/stop.js`.
_STOPPED = "The user stopped the turn, and with it the command that was running."
_ENDS_KEPT = 500


@dataclass
class Ledger:
    calls: dict[str, Call] = field(default_factory=dict)  # by the id of each
    background: dict[str, Call] = field(default_factory=dict)  # by the id of its task
    # When tasks and subagents have ended, by their own ids or by those of the calls that waited for them.
    ends: dict[str, datetime] = field(default_factory=dict)
    prompted_at: datetime | None = None  # the start of the open turn
    heard_at: datetime | None = None
    _reply_id: str = ""
    _stops: dict[str, str] = field(default_factory=dict)  # the task that each open call is to stop
    _left_running: list[str] = field(default_factory=list)  # the tasks that an abort has just moved to the background

    def note(self, record: Json) -> None:
        at = time_of(record)
        if at is None:
            return
        match record:
            case {"type": "assistant", "message": dict(message)}:
                self._note_reply(message, at)
            case {"type": "user"}:
                self._note_users(record, at)
            # A call can start before the reply that makes it is written.
            case {"type": "call-started", "toolUseId": str(call_id), "name": str(name)}:
                self._open(call_id, name, object_at(record, "input"), at)
            case {"type": "queue-operation", "content": str(text)} | {"attachment": {"prompt": str(text)}}:
                self._note_notification(text, at)
            case {"attachment": {"type": "plugin_note"} as note} if _STOPPED in str(note):
                for task_id in self._left_running:
                    self._note_end(task_id, at)
            case {"type": "system", "subtype": "turn_duration"}:
                self._end_turn(at)

    def _note_reply(self, message: Json, at: datetime) -> None:
        """Each block of a reply has a row."""
        self.heard_at = at
        if text_at(message, "id") != self._reply_id:  # The model is asked again only when every call is over.
            self._reply_id = text_at(message, "id")
            self.calls.clear()
            self._left_running.clear()
        for block in blocks_in(message.get("content")):
            if block.get("type") == "tool_use":
                self._open(text_at(block, "id"), text_at(block, "name"), object_at(block, "input"), at)
        if message.get("stop_reason") in ("end_turn", "stop_sequence"):
            self._end_turn(at)

    def _note_users(self, record: Json, at: datetime) -> None:
        content = content_of(record)
        results = [each for each in blocks_in(content) if each.get("type") == "tool_result"]
        for result in results:
            self._close(result, object_at(record, "toolUseResult"), at)
        text = text_of(content)
        self._note_notification(text, at)
        self.heard_at = at
        if text.startswith(prompts.INTERRUPTION):
            self._end_turn(at)
            return
        if not (results or record.get("isMeta")):
            self._drop_calls(at)
        self.prompted_at = self.prompted_at or at

    def _open(self, call_id: str, tool: str, given: Json, at: datetime) -> None:
        call = doing.call_of(tool, given, at)
        task_id = text_at(given, "task_id") or text_at(given, "shell_id")
        if tool in _STOPPING_TOOLS:
            self._stops[call_id] = task_id
        elif awaited := self.background.get(task_id):
            call = replace(awaited, tool=tool)
        self.calls[call_id] = call

    def _close(self, result: Json, details: Json, at: datetime) -> None:
        call_id = text_at(result, "tool_use_id")
        call, stopped = self.calls.pop(call_id, None), self._stops.pop(call_id, "")
        if call is None:
            return
        if call.tool in SUBAGENT_TOOLS and not details.get("isAsync"):
            self._note_end(call_id, at)
        if stopped and not result.get("is_error"):
            self._note_end(stopped, at)
        match details:
            case {"backgroundTaskId": str(task_id)} | {"taskId": str(task_id), "persistent": _}:  # The latter monitors.
                if task_id not in self.ends:
                    self.background[task_id] = call
                if details.get("backgroundedByTurnAbort"):
                    self._left_running.append(task_id)
            case {"task": {"task_id": str(task_id), "status": "completed" | "failed" | "killed"}}:
                self._note_end(task_id, at)

    def _note_notification(self, text: str, at: datetime) -> None:
        """One without a status is a monitor's news."""
        head, has_status, _rest = text.partition("<status>")
        if head.startswith(_NOTIFICATION) and has_status:
            for task_id in _TASK_ID.findall(head):
                self._note_end(task_id, at)

    def _note_end(self, key: str, at: datetime) -> None:
        self.background.pop(key, None)
        self.ends[key] = at
        if len(self.ends) > _ENDS_KEPT:
            del self.ends[next(iter(self.ends))]

    def _end_turn(self, at: datetime) -> None:
        self._drop_calls(at)
        self.prompted_at = None

    def _drop_calls(self, at: datetime) -> None:
        for call_id, call in self.calls.items():
            if call.tool in SUBAGENT_TOOLS:
                self._note_end(call_id, at)
        self.calls.clear()
        self._stops.clear()
