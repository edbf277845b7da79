"""What one line of Claude Code's transcript says. The format is not promised, so all else is skipped."""

from collections.abc import Iterable, Iterator
from typing import Any

from rabisite.agents.claude import limits, prompts, rewinds
from rabisite.agents.shared.records import (
    Said,
    blocks_in,
    content_of,
    from_the_site,
    object_at,
    text_at,
    text_of,
    texts_in,
)
from rabisite.agents.shared.transcript_file import Row, TranscriptFiles
from rabisite.runtime.strings import Json
from rabisite.sessions.conversation import OUTPUT_LIMIT, CallResult, ToolCall
from rabisite.sessions.gauges import LIMITED

_HOOK = "Stop hook feedback:\n"


class ClaudeTranscripts(TranscriptFiles):
    copies = ("queue-operation", "api-request-blob", "last-prompt")

    def said_in(self, record: Json) -> Said | None:
        match record:
            case {"isSidechain": True}:
                return None
            case {"type": "user", "isCompactSummary": True, "message": {"content": content}}:
                return {"role": "summary", "text": text_of(content)}
            case {"type": "user", "isMeta": True, "message": {"content": content}}:
                return from_the_site(text_of(content).removeprefix(_HOOK))
            case {"type": "user", "message": {"content": content}}:
                return _prompt(content, is_typed=_is_by_a_person(record))
            case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": content} as queued}:
                return _prompt(content, is_typed=_is_by_a_person(queued) and not queued.get("isMeta"))
            case {"type": "assistant", "isApiErrorMessage": True, "message": {"content": content}}:
                return {"role": "ending", "ending": _ending_of(record), "text": text_of(content)}
            case {"type": "assistant", "message": {"model": "<synthetic>"}}:
                return None  # a notice of Claude Code's own
            case {"type": "assistant", "message": {"content": content}}:
                return _reply(content)
        return None

    def results_in(self, record: Json) -> Iterator[tuple[str, CallResult]]:
        for block in blocks_in(content_of(record)):
            if record.get("type") == "user" and block.get("type") == "tool_result":
                answers = object_at(record.get("toolUseResult"), "answers")
                result = CallResult(
                    is_error=bool(block.get("is_error")),
                    output=text_of(block.get("content"))[:OUTPUT_LIMIT],
                    answers={key: str(each) for key, each in answers.items()},
                )
                yield text_at(block, "tool_use_id"), result

    def standing(self, rows: Iterable[Row]) -> Iterable[Row]:
        return rewinds.without_old_branches(rows)


TRANSCRIPTS = ClaudeTranscripts()


def _is_by_a_person(record: Json) -> bool:
    """An older Claude Code does not say."""
    return text_at(record.get("origin"), "kind") in ("", "human")


def _ending_of(failure: Json) -> str:
    if limits.limit_in(failure.get("quotaLimits")):
        return LIMITED
    return "error"


def _reply(content: Any) -> Said | None:
    uses = [each for each in blocks_in(content) if each.get("type") == "tool_use"]
    calls = tuple(ToolCall(text_at(each, "name"), text_at(each, "id"), object_at(each, "input")) for each in uses)
    text = text_of(content)
    if not (text or calls):
        return None
    return {"role": "assistant", "text": text, "calls": calls}


def _prompt(content: Any, *, is_typed: bool) -> Said | None:
    whole = text_of(content)
    if message := from_the_site(prompts.woken_with(whole) or prompts.typed_in(whole)):
        return message
    if whole.startswith(prompts.INTERRUPTION):
        return {"role": "ending", "ending": "aborted"}
    text = "\n".join(filter(None, map(prompts.typed_in, texts_in(content))))
    images = tuple("image" for each in blocks_in(content) if each.get("type") == "image")
    if not (is_typed and (text or images)):
        return None
    if not prompts.is_local_command(whole):
        return {"role": "user", "text": text, "files": images}
    if " " in text:  # A bare command, such as /clear, says nothing.
        return {"role": "user", "text": text, "is_aside": True}
    return None
