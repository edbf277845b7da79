"""The commands, edits and other calls that a script makes, as calls of their own. Pure.

The transcript has a row for each command, edit or MCP call that has ended. Any other is only in the script's text.
"""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from rabisite.agents.codex import scripts, tool_calls
from rabisite.agents.codex.scripts import SCRIPT_TOOL
from rabisite.agents.shared.records import object_at, text_at, text_of
from rabisite.agents.shared.transcript_file import Row
from rabisite.runtime.strings import Json
from rabisite.sessions.conversation import OUTPUT_LIMIT, CallResult, ToolCall

COMMAND, EDIT = "exec_command", "apply_patch"

_NESTED = "exec-"  # How the id of such a call begins.
_SHELL_FLAGS = ("-c", "-lc", "-Command")


@dataclass(frozen=True)
class Unfolded:
    """It takes the place of a row's payload."""

    calls: tuple[ToolCall, ...]


def unfolded(rows: Iterable[Row]) -> Iterator[Row]:
    """They come last first."""
    results: dict[str, CallResult] = {}
    inside: list[ToolCall] = []  # that ended after the script which is still to come
    commands: Counter[str] = Counter()  # A command can end turns after its script has.
    for offset, record in rows:
        payload = object_at(record, "payload")
        calls = None
        if call := _ended_call(payload):
            inside.append(call)
            commands[text_at(call.arguments, "cmd")] += 1
            calls = [call]
        elif payload.get("type") == "custom_tool_call_output":
            results.setdefault(text_at(payload, "call_id"), tool_calls.result_in(payload))
        elif (payload.get("type"), payload.get("name")) == ("custom_tool_call", SCRIPT_TOOL):
            result = results.pop(text_at(payload, "call_id"), None)
            calls = _rest_of(payload, result, inside, commands)
            inside = []
        if calls is not None:
            record = record | {"payload": Unfolded(tuple(calls))}
        yield offset, record


def _ended_call(payload: Json) -> ToolCall | None:
    item = object_at(payload, "item")
    call_id = text_at(item, "id")
    if payload.get("type") != "item_completed" or not call_id.startswith(_NESTED):
        return None
    has_failed = item.get("status") != "completed"
    match item:
        case {"type": "CommandExecution", "command": list(words)}:
            name, arguments = COMMAND, {"cmd": _typed(words)}
            output = text_at(item, "aggregated_output")
            if has_failed and item.get("exit_code"):
                output = f"Exit code: {item['exit_code']}\n{output}"
        case {"type": "FileChange", "changes": dict(changes)}:
            name, arguments = EDIT, {"path": ", ".join(changes)}
            output = text_at(item, "stderr") or text_at(item, "stdout")
        case {"type": "McpToolCall", "server": str(server), "tool": str(tool)}:
            name, arguments = f"mcp__{server}__{tool}".replace("-", "_"), object_at(item, "arguments")
            output = text_at(item.get("error"), "message") or text_of(object_at(item, "result").get("content"))
        case _:
            return None
    return ToolCall(name, call_id, arguments, CallResult(has_failed, output[:OUTPUT_LIMIT]))


def _typed(words: list[Any]) -> str:
    """Without the shell that ran it."""
    if len(words) > 2 and words[-2] in _SHELL_FLAGS:
        return str(words[-1])
    return shlex.join(map(str, words))


def _rest_of(script: Json, result: CallResult | None, inside: list[ToolCall], commands: Counter[str]) -> list[ToolCall]:
    """Its calls that have no row. The script itself stands in for them where they would not tell what happened."""
    call_id, source = text_at(script, "call_id"), text_at(script, "input")
    has_failed = bool(result and result.is_error)
    rest = []
    for place, (name, given) in enumerate(scripts.calls_in(source)):
        command = text_at(given, "cmd")
        if name == COMMAND and command:
            if commands[command]:
                commands[command] -= 1
                continue
        elif any(each.name == name for each in inside):
            continue
        own_result = result
        if name == COMMAND and not has_failed:  # It may run on.
            own_result = None
        rest.append(ToolCall(name, f"{call_id}/{place}", _arguments(given, source), own_result))
    is_explained = any(each.result and each.result.is_error for each in inside)
    if rest or (inside and (is_explained or not has_failed)):
        return rest
    return [ToolCall(SCRIPT_TOOL, call_id, {"input": source}, result)]


def _arguments(given: Any, source: str) -> Json:
    if isinstance(given, dict):
        return given
    if isinstance(given, str):
        return {"input": given}
    return {"input": source}
