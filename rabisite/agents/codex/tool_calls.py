"""Tool calls and their results, as Codex's transcript has them. Pure."""

import re
from typing import Any

from rabisite.agents.shared.records import object_in, text_at, text_of
from rabisite.runtime.strings import Json
from rabisite.sessions.conversation import OUTPUT_LIMIT, CallResult

CALLS = ("function_call", "custom_tool_call")
RESULTS = ("function_call_output", "custom_tool_call_output")

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:?) (-?\d+)$", re.MULTILINE)
_OUTPUT = "\nOutput:\n"  # Above it, Codex writes its own notes on a command.
_FAILED_INSIDE = re.compile(r'^\{"chunk_id":[^{}]{0,100}"exit_code":-?[1-9]', re.MULTILINE)
_FAILURE = re.compile(r"aborted by user|unsupported (custom tool )?call|failed to parse|\w+( \w+)? (failed|rejected)")


def arguments_of(call: Json) -> Json:
    if "input" in call:
        return {"input": call["input"]}
    return object_in(text_at(call, "arguments").encode())


def result_in(payload: Json) -> CallResult:
    text = text_of(payload.get("output"))
    if text.startswith(("Script completed", "Script failed")):
        output = text.partition(_OUTPUT)[2].strip()
        has_failed = text.startswith("Script failed") or bool(_FAILED_INSIDE.search(output))
        return CallResult(has_failed, output[:OUTPUT_LIMIT])
    match text.startswith("{") and object_in(text.encode()):
        case {"answers": dict(answers)}:
            return CallResult(answers={key: _chosen(each) for key, each in answers.items()})
        case {"output": str(output), "metadata": {"exit_code": int(code)}}:
            return CallResult(is_error=code != 0, output=output[:OUTPUT_LIMIT])
    notes, _, output = text.partition(_OUTPUT)
    exited = _EXIT_CODE.search(notes)
    if exited is None:
        return CallResult(bool(_FAILURE.match(text)), text[:OUTPUT_LIMIT])
    if exited[1] == "0":
        return CallResult(False, output[:OUTPUT_LIMIT])
    return CallResult(True, f"{exited[0]}\n{output}"[:OUTPUT_LIMIT])


def _chosen(answer: Any) -> str:
    match answer:
        case {"answers": list(given)}:
            return ", ".join(map(str, given))
    return ""
