"""What one line of Claude Code's or Codex's transcript says. Neither format is promised, so all else is skipped."""

import contextlib
import html
import re
from datetime import datetime
from typing import Any

from rabisite import manager
from rabisite.sessions import envelopes
from rabisite.sessions.conversation import ToolCall
from rabisite.sessions.hooks import prompts

Json = dict[str, Any]
Said = dict[str, Any]  # the fields of a `conversation.Entry`

CODEXS_CALLS = ("function_call", "custom_tool_call")
CODEXS_RESULTS = ("function_call_output", "custom_tool_call_output")

_CLAUDES_HOOK = "Stop hook feedback:\n"
_CODEXS_HOOK = re.compile(r"<hook_prompt[^>]*>(.*)</hook_prompt>", re.DOTALL)
_CLAUDES_WAKE = re.compile(r"<task-notification>.{0,300}?<system-reminder>\nrabisite: (.*)\n</system-reminder>", re.S)
_CODEXS_IMAGE_TAG = re.compile(r"<image(?: name=[^>]*)?>|</image>")


def said_in(record: Any) -> Said | None:
    match record:
        case {"isSidechain": True}:
            return None
        case {"type": "user", "isCompactSummary": True, "message": {"content": content}}:
            return {"role": "summary", "text": text_of(content)}
        case {"type": "user", "isMeta": True, "message": {"content": content}}:
            return _from_a_hook(text_of(content).removeprefix(_CLAUDES_HOOK))
        case {"type": "user", "message": {"content": content}}:
            return _prompt(content, is_typed=_is_by_a_person(record))
        case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": content} as queued}:
            return _prompt(content, is_typed=_is_by_a_person(queued) and not queued.get("isMeta"))
        case {"type": "assistant", "isApiErrorMessage": True, "message": {"content": content}}:
            return {"role": "ending", "ending": "error", "text": text_of(content)}
        case {"type": "assistant", "message": {"model": "<synthetic>"}}:
            return None  # a notice of Claude Code's own
        case {"type": "assistant", "message": {"content": content}}:
            return _reply(content)
        case {"type": "response_item", "payload": dict(item)}:
            return _codexs_item(item)
        case {"type": "event_msg", "payload": {"type": "turn_aborted"}}:
            return {"role": "ending", "ending": "aborted"}
        case {"type": "event_msg", "payload": {"type": "task_complete", "error": dict(error)}}:
            return {"role": "ending", "ending": "error", "text": text_at(error, "message")}
        case {"type": "compacted", "payload": {"message": str(text)}} if text:
            return {"role": "summary", "text": text}
    return None


def title_in(record: Any) -> str:
    """The title that this line would give its session."""
    said = said_in(record)
    if not said or said["role"] != "user" or said.get("is_aside") or envelopes.is_wrapped(said["text"]):
        return ""
    is_bare_command = said["text"].startswith("/") and " " not in said["text"]
    return "" if is_bare_command else prompts.shortened(said["text"])


def is_the_models(record: Any) -> bool:
    said = said_in(record)
    return bool(said and said["role"] == "assistant")


def woken_with(prompt: str) -> str:
    """The message in a prompt that Claude Code has made of a waking hook's text."""
    wrapped = _CLAUDES_WAKE.match(prompt)
    return wrapped[1] if wrapped else ""


def text_at(record: Any, name: str) -> str:
    value = record.get(name) if isinstance(record, dict) else None
    return value if isinstance(value, str) else ""


def time_of(record: Json) -> datetime | None:
    return manager.moment(str(record.get("timestamp")))


def content_of(record: Json) -> Any:
    return record["message"].get("content") if isinstance(record.get("message"), dict) else None


def object_in(text: str) -> Json | None:
    with contextlib.suppress(manager.ManagerError):
        if isinstance(found := manager.parse_json(text.encode()), dict):
            return found
    return None


def arguments_of(call: Json) -> Json:
    """Of one of Codex's calls."""
    if (given := object_in(text_at(call, "arguments"))) is not None:
        return given
    return {"input": call["input"]} if "input" in call else {}


def blocks_in(content: Any) -> list[Json]:
    return [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []


def texts_in(content: Any) -> list[str]:
    found = [
        each.get("text") for each in blocks_in(content) if each.get("type") in ("text", "input_text", "output_text")
    ]
    return [each for each in (content, *found) if isinstance(each, str)]


def text_of(content: Any) -> str:
    return "\n".join(texts_in(content))


def _codexs_item(item: Json) -> Said | None:
    match item:
        case {"type": "message", "role": "user"}:
            return _prompt(item.get("content"), is_typed=_has_the_users_words(item))
        case {"type": "message", "role": "assistant"}:
            return _reply(item.get("content"))
        case {"type": str(kind), "name": str(name)} if kind in CODEXS_CALLS:
            return {"role": "assistant", "calls": (ToolCall(name, text_at(item, "call_id"), arguments_of(item)),)}
    return None


def _is_by_a_person(record: Json) -> bool:
    """An older Claude Code does not say."""
    return text_at(record.get("origin"), "kind") in ("", "human")


def _has_the_users_words(item: Json) -> bool:
    """An older Codex does not say."""
    match item:
        case {"internal_chat_message_metadata_passthrough": {"content_item_kinds": list(kinds)}} if kinds:
            return any(str(each).startswith("user.") for each in kinds)
    return True


def _reply(content: Any) -> Said | None:
    calls = tuple(
        ToolCall(
            text_at(each, "name"), text_at(each, "id"), each["input"] if isinstance(each.get("input"), dict) else {}
        )
        for each in blocks_in(content)
        if each.get("type") == "tool_use"
    )
    text = text_of(content)
    return {"role": "assistant", "text": text, "calls": calls} if text or calls else None


def _prompt(content: Any, *, is_typed: bool) -> Said | None:
    whole = text_of(content)
    if wrapped := _CODEXS_HOOK.fullmatch(whole):
        return _from_a_hook(html.unescape(wrapped[1]))
    if woken := woken_with(whole):
        return _from_a_hook(woken)
    if envelopes.is_wrapped(whole):
        return _from_a_hook(whole)
    if whole.startswith(prompts.INTERRUPTION):
        return {"role": "ending", "ending": "aborted"}
    if not is_typed:
        return None
    blocks = (each for each in texts_in(content) if not _CODEXS_IMAGE_TAG.fullmatch(each))
    text = "\n".join(filter(None, map(prompts.typed_in, blocks)))
    if prompts.is_local_command(whole):
        return {"role": "user", "text": text, "is_aside": True} if " " in text else None
    images = tuple("image" for each in blocks_in(content) if each.get("type") in ("image", "input_image"))
    return {"role": "user", "text": text, "files": images} if text or images else None


def _from_a_hook(text: str) -> Said | None:
    if (plain := envelopes.parse_plain(text)) and plain.kind == "reply":
        return {"role": "user", "text": plain.body}
    return {"role": "user", "text": text} if envelopes.is_wrapped(text) else None
