"""What has begun and not ended in one transcript of Codex's: a session's own, or a subagent's. Pure.

A command has a row only when it ends. Until then it is known from the text of the script that runs it.
"""

import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from rabisite.agents.codex import scripts
from rabisite.agents.codex.nested_calls import COMMAND, EDIT
from rabisite.agents.codex.scripts import SCRIPT_TOOL
from rabisite.agents.codex.tool_calls import CALLS, RESULTS, arguments_of
from rabisite.agents.shared.records import as_object, object_at, text_at, text_of, time_of
from rabisite.runtime.strings import Json
from rabisite.sessions import doing, subjects
from rabisite.sessions.doing import Call

_POLL, _WAIT = "write_stdin", "wait"  # for a command, and for a script, that has not ended in its time
_CELL = re.compile(r"Script running with cell ID (\S+)")
_PROCESS = re.compile(r'(?:"session_id":\s*|Process running with session ID )(\d+)')
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_LEFT_LIMIT = 100


@dataclass
class Script:
    """A call that the model makes directly counts as a script of that one call."""

    whole: Call
    pending: list[Call]  # Its calls that have not been seen to end.
    is_parallel: bool = False
    cell: str = ""  # by which the model waits for it again
    awaited_by: str = ""  # the id of the open call, if any

    @property
    def running(self) -> list[Call]:
        # The others leave no row, and are over at once.
        lasting = [each for each in self.pending if each.is_command or each.tool.startswith((EDIT, "mcp__"))]
        if self.is_parallel and lasting:
            return lasting
        return lasting[:1] or self.pending[-1:] or [self.whole]

    def go_on(self, at: datetime) -> None:
        """One of its calls has ended. If it awaits one after the other, the next begins now."""
        if not self.is_parallel:
            self.pending = [replace(each, since=at) for each in self.pending]


@dataclass(frozen=True)
class LeftCommand:
    """Its script has ended without it. It runs on, or it never began."""

    call: Call
    left_at: datetime
    process_id: str = ""  # Codex's own number for it, if the script has printed that


@dataclass
class Ledger:
    scripts: list[Script] = field(default_factory=list)
    left: list[LeftCommand] = field(default_factory=list)
    subagents: dict[str, Call] = field(default_factory=dict)  # by thread
    is_in_turn: bool = False
    heard_at: datetime | None = None

    @property
    def calls(self) -> list[Call]:
        return [call for script in self.scripts if script.awaited_by for call in script.running]

    @property
    def unawaited(self) -> list[Call]:
        """The commands of the scripts that run on by themselves."""
        running = (call for script in self.scripts if not script.awaited_by for call in script.running)
        return [each for each in running if each.is_command]

    def note(self, record: Json) -> None:
        at, payload = time_of(record), object_at(record, "payload")
        if at is None or record.get("type") not in ("response_item", "event_msg"):
            return
        self.heard_at = at
        kind = text_at(payload, "type")
        if kind in ("task_started", "task_complete", "turn_aborted"):
            self.is_in_turn = kind == "task_started"
            self._leave_scripts(at)
        elif kind in CALLS:
            self.is_in_turn = True  # Its start may lie further back than is read.
            self._note_call(payload, at)
        elif kind in RESULTS:
            self._note_result(payload, at)
        elif kind == "item_completed":
            self._note_item(object_at(payload, "item"), at)

    def _note_call(self, payload: Json, at: datetime) -> None:
        name, given, call_id = text_at(payload, "name"), arguments_of(payload), text_at(payload, "call_id")
        cells = {each.cell: each for each in self.scripts if each.cell}
        if name == _WAIT and (script := cells.get(str(given.get("cell_id")))):
            script.awaited_by = call_id
            return
        source = text_at(given, "input")
        whole = self._call_of(name, given, at)
        pending = [whole]
        if name == SCRIPT_TOOL:
            pending = [self._call_of(tool, argument, at) for tool, argument in scripts.calls_in(source)]
            pending = [_with_patched_files(each, source) for each in pending]
        self.scripts.append(Script(whole, pending, "Promise.all" in source, awaited_by=call_id))

    def _call_of(self, tool: str, argument: Any, at: datetime) -> Call:
        given = as_object(argument)
        if tool == _POLL and (polled := self._polled(str(given.get("session_id")))):
            return replace(polled.call, tool=tool)
        if tool == EDIT:
            patch = text_of(argument) or text_at(given, "input")
            return Call(tool, ", ".join(_PATCHED.findall(patch)), since=at)
        return replace(doing.call_of(tool, given, at), is_command=tool == COMMAND or subjects.has_command(given))

    def _polled(self, process_id: str) -> LeftCommand | None:
        same = [each for each in self.left if each.process_id == process_id]
        unnumbered = [each for each in self.left if not each.process_id]
        return next(reversed(same or unnumbered), None)

    def _note_result(self, payload: Json, at: datetime) -> None:
        call_id, output = text_at(payload, "call_id"), text_of(payload.get("output"))
        script = next((each for each in self.scripts if each.awaited_by == call_id), None)
        if script is None:
            return
        script.awaited_by = ""
        if cell := _CELL.match(output):
            script.cell = cell[1]
        else:
            self._leave(script, at, list(dict.fromkeys(_PROCESS.findall(output))))

    def _leave_scripts(self, at: datetime) -> None:
        for script in list(self.scripts):
            self._leave(script, at, [])

    def _leave(self, script: Script, at: datetime, process_ids: list[str]) -> None:
        self.scripts.remove(script)
        commands = [each for each in script.pending if each.tool == COMMAND]
        if len(process_ids) != len(commands):
            process_ids = [""] * len(commands)
        self.left += [LeftCommand(call, at, number) for call, number in zip(commands, process_ids, strict=True)]
        del self.left[:-_LEFT_LIMIT]

    def _note_item(self, item: Json, at: datetime) -> None:
        match item:
            case {"type": "CommandExecution", "command": list(words)}:
                self._end_command(subjects.without_shell(words), text_at(item, "process_id"), at)
            case {"type": "FileChange"}:
                self._end_pending(EDIT, None, at)
            case {"type": "McpToolCall", "server": str(server), "tool": str(tool)}:
                self._end_pending(f"mcp__{server}__{tool}".replace("-", "_"), None, at)
            case {"type": "SubAgentActivity", "agent_thread_id": str(thread_id), "kind": "completed" | "interrupted"}:
                self.subagents.pop(thread_id, None)
            case {"type": "SubAgentActivity", "agent_thread_id": str(thread_id)}:
                name = text_at(item, "agent_path").rpartition("/")[2]
                self.subagents.setdefault(thread_id, Call("spawn_agent", name, since=at))

    def _end_command(self, command: str, process_id: str, at: datetime) -> None:
        command = subjects.without_shell(command)  # as it was taken from the script
        numbered = [each for each in self.left if process_id and each.process_id == process_id]
        if numbered:
            self.left.remove(numbered[0])
        elif not self._end_pending(COMMAND, command, at):
            alike = [each for each in self.left if not each.process_id and each.call.subject == command]
            if alike:
                self.left.remove(alike[-1])
            else:
                self._end_pending(COMMAND, "", at)  # The script has computed it.

    def _end_pending(self, tool: str, subject: str | None, at: datetime) -> bool:
        for script in self.scripts:
            for call in script.pending:
                if call.tool == tool and subject in (None, call.subject):
                    script.pending.remove(call)
                    script.go_on(at)
                    return True
        return False


def _with_patched_files(call: Call, source: str) -> Call:
    """A patch is mostly kept in a variable."""
    if call.tool != EDIT or call.subject:
        return call
    return replace(call, subject=", ".join(_PATCHED.findall(source.replace("\\n", "\n"))))
