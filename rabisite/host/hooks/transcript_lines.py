"""What one line of Claude Code's or Codex's transcript says. Neither format is promised, so all else is skipped."""

import html
import re
from datetime import datetime
from typing import Any

from rabisite import manager
from rabisite.host import envelopes

Said = dict[str, Any]  # the fields of a `conversation.Entry`

_CLAUDES_HOOK = "Stop hook feedback:\n"
_CODEXS_HOOK = re.compile(r"<hook_prompt[^>]*>(.*)</hook_prompt>", re.DOTALL)
_CLAUDES_WAKE = re.compile(r"<task-notification>.{0,300}?<system-reminder>\nrabisite: (.*)\n</system-reminder>", re.S)
# What the agents write in the user's name: context, the output of commands, notices.
_NOT_TYPED = re.compile(r"\s*(?:<\w+(?:[-_ ]\w+)+[^>]{0,200}>|\[Request interrupted|# AGENTS\.md instructions)")


def said_in(record: Any) -> Said | None:
    match record:
        case {"isSidechain": True}:
            return None
        case {"type": "user", "isCompactSummary": True, "message": {"content": content}}:
            return {"role": "summary", "text": _text(content)}
        case {"type": "user", "isMeta": True, "message": {"content": content}}:
            return _from_a_hook(_text(content).removeprefix(_CLAUDES_HOOK))
        case {"type": "user" | "assistant" as role, "message": {"content": content}}:
            return _message(role, content)
        case {"type": "response_item", "payload": {"type": "message", "role": "user" | "assistant" as role} as item}:
            return _message(role, item.get("content"))
        case {"type": "response_item", "payload": {"type": "function_call" | "custom_tool_call", "name": str(name)}}:
            return {"role": "assistant", "tools": (name,)}
        case {"type": "compacted", "payload": {"message": str(text)}} if text:
            return {"role": "summary", "text": text}
    return None


def is_the_models(record: Any) -> bool:
    """Claude Code also writes a failed request, and other notices, in the model's name."""
    match record:
        case {"isApiErrorMessage": True} | {"message": {"model": "<synthetic>"}}:
            return False
    said = said_in(record)
    return bool(said and said["role"] == "assistant")


def woken_with(prompt: str) -> str:
    """The message in a prompt that Claude Code has made of a waking hook's text."""
    wrapped = _CLAUDES_WAKE.match(prompt)
    return wrapped[1] if wrapped else ""


def text_at(record: Any, name: str) -> str:
    value = record.get(name) if isinstance(record, dict) else None
    return value if isinstance(value, str) else ""


def time_of(record: dict[str, Any]) -> datetime | None:
    return manager.moment(str(record.get("timestamp")))


def _message(role: str, content: Any) -> Said | None:
    if role == "assistant":
        tools = tuple(str(each.get("name")) for each in blocks_in(content) if each.get("type") == "tool_use")
        return {"role": role, "text": text, "tools": tools} if (text := _text(content)) or tools else None
    if wrapped := _CODEXS_HOOK.fullmatch(_text(content)):
        return _from_a_hook(html.unescape(wrapped[1]))
    if woken := woken_with(_text(content)):
        return _from_a_hook(woken)
    if envelopes.is_wrapped(_text(content)):
        return _from_a_hook(_text(content))
    typed = "\n".join(each for each in texts_in(content) if not _NOT_TYPED.match(each))
    return {"role": role, "text": typed} if typed.strip() else None


def _from_a_hook(text: str) -> Said | None:
    if (plain := envelopes.parse_plain(text)) and plain.kind == "reply":
        return {"role": "user", "text": plain.body}
    return {"role": "user", "text": text} if envelopes.is_wrapped(text) else None


def blocks_in(content: Any) -> list[dict[str, Any]]:
    return [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []


def texts_in(content: Any) -> list[str]:
    found = [
        each.get("text") for each in blocks_in(content) if each.get("type") in ("text", "input_text", "output_text")
    ]
    return [each for each in (content, *found) if isinstance(each, str)]


def _text(content: Any) -> str:
    return "\n".join(texts_in(content))
