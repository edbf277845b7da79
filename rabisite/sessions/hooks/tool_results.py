"""What came of a tool call, as Claude Code's or Codex's transcript has it. Pure."""

import re
from collections.abc import Iterator
from typing import Any

from rabisite.sessions.conversation import OUTPUT_LIMIT, CallResult
from rabisite.sessions.hooks.transcript_lines import CODEXS_RESULTS, blocks_in, object_in, text_at, text_of

Json = dict[str, Any]

_EXIT_CODE = re.compile(r"^(?:Process exited with code|Exit code:?) (-?\d+)$", re.MULTILINE)
_CODEXS_OUTPUT = "\nOutput:\n"  # Above it, Codex writes its own notes on a command.
_CODEXS_FAILURE = re.compile(
    r"aborted by user|unsupported (custom tool )?call|failed to parse|\w+( \w+)? (failed|rejected)"
)


def in_record(record: Json) -> Iterator[tuple[str, CallResult]]:
    """Each with the id of its call."""
    match record:
        case {"type": "user", "message": {"content": content}}:
            for block in blocks_in(content):
                if block.get("type") == "tool_result":
                    yield text_at(block, "tool_use_id"), _claudes(block, record.get("toolUseResult"))
        case {"type": "response_item", "payload": {"type": str(kind)} as item} if kind in CODEXS_RESULTS:
            yield text_at(item, "call_id"), _codexs(text_of(item.get("output")))


def _claudes(block: Json, details: Any) -> CallResult:
    answers = details.get("answers") if isinstance(details, dict) else None
    return CallResult(
        is_error=bool(block.get("is_error")),
        output=text_of(block.get("content"))[:OUTPUT_LIMIT],
        answers={key: str(each) for key, each in answers.items()} if isinstance(answers, dict) else {},
    )


def _codexs(text: str) -> CallResult:
    match object_in(text) if text.startswith("{") else None:
        case {"answers": dict(answers)}:
            return CallResult(answers={key: _chosen(each) for key, each in answers.items()})
        case {"output": str(output), "metadata": {"exit_code": int(code)}}:
            return CallResult(is_error=code != 0, output=output[:OUTPUT_LIMIT])
    notes, _, output = text.partition(_CODEXS_OUTPUT)
    if exited := _EXIT_CODE.search(notes):
        is_error = exited[1] != "0"
        return CallResult(is_error, (f"{exited[0]}\n{output}" if is_error else output)[:OUTPUT_LIMIT])
    return CallResult(bool(_CODEXS_FAILURE.match(text)), text[:OUTPUT_LIMIT])


def _chosen(answer: Any) -> str:
    given = answer.get("answers") if isinstance(answer, dict) else None
    return ", ".join(map(str, given)) if isinstance(given, list) else ""
