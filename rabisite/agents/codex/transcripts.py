"""What one line of Codex's transcript says. The format is not promised, so all else is skipped."""

import contextlib
import html
import re
from collections.abc import Iterable, Iterator

from rabisite.agents.codex import allowance, history, nested_calls, questions, tool_calls
from rabisite.agents.codex.nested_calls import Unfolded
from rabisite.agents.shared import prompts
from rabisite.agents.shared.records import Said, blocks_in, from_the_site, object_at, text_at, text_of, texts_in
from rabisite.agents.shared.transcript_bytes import Transcript
from rabisite.agents.shared.transcript_file import Row, TranscriptFiles
from rabisite.runtime.strings import Json
from rabisite.sessions.conversation import CallResult, ToolCall
from rabisite.sessions.gauges import LIMITED

_PREAMBLE = prompts.preamble_of(
    r"ide_\w+|environment_context|user_instructions|turn_aborted|hook_prompt|subagent_notification|user_shell_command"
)
_EDITOR, _REQUEST = "# Context from my IDE setup", "## My request for Codex:"
_HOOK = re.compile(r"<hook_prompt[^>]*>(.*)</hook_prompt>", re.DOTALL)
_IMAGE_TAG = re.compile(r"<image(?: name=[^>]*)?>|</image>")


class CodexTranscripts(TranscriptFiles):
    def opened(self, path: str) -> contextlib.AbstractContextManager[Transcript]:
        return history.opened(path)

    def said_in(self, record: Json) -> Said | None:
        item = object_at(record, "payload")
        if isinstance(nested := record.get("payload"), Unfolded):
            return {"role": "assistant", "calls": nested.calls} if nested.calls else None
        match record.get("type"), item:
            case "response_item", {"type": "message", "role": "user"}:
                return _prompt(item)
            case "response_item", {"type": "message", "role": "assistant", "content": content} if text_of(content):
                return {"role": "assistant", "text": text_of(content)}
            case "response_item", {"type": "function_call", "name": questions.TOOL}:
                asked = questions.listed_in(tool_calls.arguments_of(item))
                return {"role": "assistant", "text": questions.in_words(asked), "is_question": True}
            case "event_msg", {"item": {"type": "EnteredReviewMode", "user_facing_hint": str(target)}}:
                return {"role": "user", "text": f"/review {target}"}
            case "response_item", {"type": str(kind), "name": str(name)} if kind in tool_calls.CALLS:
                call = ToolCall(name, text_at(item, "call_id"), tool_calls.arguments_of(item))
                return {"role": "assistant", "calls": (call,)}
            case "event_msg", {"type": "turn_aborted"}:
                return {"role": "ending", "ending": "aborted"}
            case "event_msg", {"type": "task_complete", "error": dict(error)}:
                return _failure(error)
            case "compacted", {"message": str(text)} if text:
                return {"role": "summary", "text": text}
        return None

    def results_in(self, record: Json) -> Iterator[tuple[str, CallResult]]:
        match record:
            case {"type": "response_item", "payload": {"type": str(kind)} as item} if kind in tool_calls.RESULTS:
                yield text_at(item, "call_id"), tool_calls.result_in(item)
            case {"payload": Unfolded(calls)}:
                yield from ((each.id, each.result) for each in calls if each.result)

    def standing(self, rows: Iterable[Row]) -> Iterator[Row]:
        return nested_calls.unfolded(self._not_taken_back(rows))

    def _not_taken_back(self, rows: Iterable[Row]) -> Iterator[Row]:
        """An older Codex writes how many turns were taken back. Today's starts a new file instead."""
        to_drop = 0
        for row in rows:
            is_dropped = to_drop > 0
            match row[1]:
                case {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": int(turns)}}:
                    to_drop += max(turns, 0)
                case {"type": "event_msg", "payload": {"type": "task_started"}} if to_drop:
                    to_drop -= 1
            if not is_dropped:
                yield row


TRANSCRIPTS = CodexTranscripts()


def typed_in(prompt: str) -> str:
    """Empty if the user typed none of it."""
    if answers := questions.answers_in(prompt):
        return "\n".join(answers.values())
    text = prompts.without(_PREAMBLE, prompt)
    if text.startswith(_EDITOR):
        return text.partition(_REQUEST)[2].strip()
    if text.startswith("# AGENTS.md instructions") or _IMAGE_TAG.fullmatch(text):
        return ""
    return text


def _failure(error: Json) -> Said:
    message = text_at(error, "message")
    if allowance.names_a_reset(text_at(error, "codex_error_info"), message):
        return {"role": "ending", "ending": LIMITED, "text": message}
    return {"role": "ending", "ending": "error", "text": message}


def _prompt(item: Json) -> Said | None:
    content = item.get("content")
    if hooked := _HOOK.fullmatch(text_of(content)):
        return from_the_site(html.unescape(hooked[1]))
    if message := from_the_site(text_of(content)):
        return message
    text = "\n".join(filter(None, map(typed_in, texts_in(content))))
    images = tuple("image" for each in blocks_in(content) if each.get("type") == "input_image")
    if not ((text or images) and _has_the_users_words(item)):
        return None
    return {"role": "user", "text": text, "files": images, "is_aside": bool(questions.answers_in(text_of(content)))}


def _has_the_users_words(item: Json) -> bool:
    """An older Codex does not say."""
    match item:
        case {"internal_chat_message_metadata_passthrough": {"content_item_kinds": list(kinds)}} if kinds:
            return any(str(each).startswith("user.") for each in kinds)
    return True
