"""The header that says who a message is from. Pure.

It is a claim, not evidence, and is read only for display. Whatever is ambiguous is no envelope.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

MARK = "[消息源]"

_CONTENT, _REPLY = "[消息内容]", "[回传参数]"
# The newer Manager writes headings, and each field as an item of a list.
_HEADING, _CONTENT_HEADING, _ITEM = "## 消息源", "## 消息内容", "- "
_KINDS = {"Agent": "agent", "AgentHook": "agent_hook", "计划": "plan", "消息端": "message_adapter", "系统": "system"}
# For each key its name, then the names that RabiRoute 0.2.0 writes.
_NAMES = {
    "type": ("类型", "消息源类型"),
    "agentAdapter": ("处理端", "Agent 端"),
    "sessionName": ("会话", "会话名称"),
    "sessionId": ("会话 ID",),
    "agentType": ("角色", "Agent 类型"),
    "workspace": ("工作目录",),
    "planName": ("计划名称",),
    "planId": ("计划 ID",),
    "eventType": ("事件类型",),
    "eventName": ("事件名称",),
    "eventId": ("事件 ID",),
    "actorType": ("触发方类型",),
    "actorName": ("触发方名称",),
    "actorId": ("触发方 ID",),
    "messageAdapter": ("消息端",),
    "conversationType": ("会话类型",),
    "senderName": ("发送者名称",),
    "senderId": ("发送者 ID",),
    "messageId": ("消息 ID",),
    "messageGroupId": ("消息组 ID",),
    "routeName": ("消息路线",),
    "routeId": ("消息路线 ID",),
    "sentAt": ("投递时间", "消息包发送时间"),
    "deliveryId": ("投递 ID",),
}
_KEYS = {name: key for key, names in _NAMES.items() for name in names}
_AGENT, _AGENT_EXTRAS = {"agentAdapter", "sessionName", "sessionId"}, {"agentType", "workspace"}
_ROUTE = {"routeName", "routeId"}
_CHAT = {"conversationType", "sessionName", "sessionId", "senderName", "senderId", "messageId", "messageGroupId"}
REQUIRED = {
    "agent": _AGENT,
    "agent_hook": _AGENT,
    "plan": {"planName", "planId"},
    "message_adapter": {"messageAdapter"},
    "system": {"eventType", "eventName", "eventId"},
}
_OPTIONAL = {
    "agent": _AGENT_EXTRAS,
    "agent_hook": _AGENT_EXTRAS,
    "plan": _AGENT | _AGENT_EXTRAS,
    "message_adapter": _CHAT | _ROUTE,  # A chat's name and id are written like a session's.
    "system": {"actorType", "actorName", "actorId"} | _ROUTE,
}

_BREAK = r"\r?\n"
_START = re.compile(rf"({re.escape(MARK)}|{_HEADING}){_BREAK}")
_HEADER_END = {
    start: re.compile(rf"{_BREAK}{_BREAK}{re.escape(end)}(?:{_BREAK}|\Z)")
    for start, end in ((MARK, _CONTENT), (_HEADING, _CONTENT_HEADING))
}
_FIELD = re.compile(r"([^：:]*)[：:](.*)", re.DOTALL)
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_REPLY_LINE = re.compile(rf"^[^\S\n]*{re.escape(_REPLY)}", re.MULTILINE)
_REPLY_BLOCK = re.compile(rf"{_BREAK}{_BREAK}{re.escape(_REPLY)}{_BREAK}")
_FENCE = re.compile(r"^ {0,3}(?:```|~~~)", re.MULTILINE)
_RESERVED = "|".join(map(re.escape, (MARK, _CONTENT, _REPLY, _HEADING, _CONTENT_HEADING, "[rabisite ")))
_RESERVED_LINE = re.compile(rf"^(?=[^\S\n]*(?:{_RESERVED}))", re.MULTILINE)
# Rabi's header is Chinese. A terminal shows a message as it is, so there the site writes one short last line.
_LAST_LINE = re.compile(r"\n\n\[rabisite (reply|plan) (\S{1,300})\]\s*\Z")


class _Ambiguous(Exception):
    pass


@dataclass(frozen=True)
class Envelope:
    raw: str
    kind: str  # a key of `REQUIRED`
    fields: Mapping[str, str]  # Those of its kind, under the keys of a Manager's `messageSource`.
    body: str
    sent_at: str = ""
    delivery_id: str = ""
    reply: Mapping[str, Any] | None = None


def parse(text: str) -> Envelope | None:
    start = _START.match(text)
    end = start and _HEADER_END[start[1]].search(text, start.end())
    if not (start and end):
        return None
    try:
        lines = re.split(_BREAK, text[start.end() : end.start()])
        if start[1] == _HEADING:
            lines = [_item(each) for each in lines]
        fields = _fields(lines)
        kind = _KINDS.get(fields.pop("type", ""), "")
        sent_at, delivery_id = fields.pop("sentAt", ""), fields.pop("deliveryId", "")
        if not _is_complete(kind, fields):
            return None
        body, reply = _split_reply(text[end.end() :], delivery_id)
    except _Ambiguous:
        return None
    return Envelope(text, kind, fields, body, sent_at, delivery_id, reply)


@dataclass(frozen=True)
class PlainEnvelope:
    kind: str  # reply or plan
    headline: str
    body: str
    delivery_id: str


def write_plain(headline: str, body: str, delivery_id: str) -> str:
    """A reply has no headline."""
    kind = "plan" if headline else "reply"
    return "\n\n".join(filter(None, [_one_line(headline), body, f"[rabisite {kind} {delivery_id}]"]))


def parse_plain(text: str) -> PlainEnvelope | None:
    if not (last := _LAST_LINE.search(text, max(0, len(text) - 400))):
        return None
    if last[1] == "reply":
        return PlainEnvelope("reply", "", text[: last.start()], last[2])
    headline, _, body = text[: last.start()].partition("\n\n")
    return PlainEnvelope("plan", headline, body, last[2])


def is_wrapped(text: str) -> bool:
    """Whether it looks like a message from Rabi or from the site."""
    return text.startswith((MARK, _HEADING)) or parse_plain(text) is not None


def is_source(source: Mapping[str, str]) -> bool:
    """Whether `write` can make an envelope of this `messageSource`."""
    return _is_complete(source.get("type", ""), _cleaned(source))


def write(source: Mapping[str, str], body: str, delivery_id: str, now: datetime) -> str:
    """An envelope that `parse` reads back. Nothing in `body` or in a field can pass for a part of it."""
    kind = next(name for name, each in _KINDS.items() if each == source["type"])
    stamps = {"sentAt": f"{now.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC", "deliveryId": _one_line(delivery_id)}
    fields = {"type": kind} | _cleaned(source) | stamps
    header = [f"{_NAMES[key][0]}：{fields[key]}" for key in _NAMES if fields.get(key)]
    return "\n".join([MARK, *header, "", _CONTENT, _RESERVED_LINE.sub("> ", body)])


def _cleaned(source: Mapping[str, str]) -> dict[str, str]:
    kind = source.get("type", "")
    allowed = REQUIRED.get(kind, set()) | _OPTIONAL.get(kind, set())
    return {key: line for key, value in source.items() if key in allowed and (line := _one_line(value))}


def _one_line(value: str) -> str:
    return " ".join(_UNSAFE.sub(" ", value).split())


def _is_value(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip()) and not _UNSAFE.search(value)


def _item(line: str) -> str:
    if not line.startswith(_ITEM):
        raise _Ambiguous
    return line.removeprefix(_ITEM)


def _fields(lines: list[str]) -> dict[str, str]:
    if lines[0].startswith(("类型：", "类型:")):
        parts = re.split("[｜|]", lines[0])
        if len(parts) > 2:
            raise _Ambiguous
        lines = parts + lines[1:]
    fields = {}
    for line in lines:
        match = _FIELD.fullmatch(line)
        if match is None:
            raise _Ambiguous
        key, value = _KEYS.get(match[1].strip(" ")), match[2].strip(" ")
        if key is None or key in fields or not _is_value(value):
            raise _Ambiguous
        fields[key] = value
    return fields


def _is_complete(kind: str, fields: Mapping[str, str]) -> bool:
    if kind not in REQUIRED or not REQUIRED[kind] <= fields.keys() <= REQUIRED[kind] | _OPTIONAL[kind]:
        return False
    names_an_agent = kind == "plan" and fields.keys() & (_AGENT | _AGENT_EXTRAS)
    return not names_an_agent or fields.keys() >= _AGENT


def _split_reply(body: str, delivery_id: str) -> tuple[str, dict[str, Any] | None]:
    marks = _REPLY_LINE.findall(body)
    if not marks:
        return body, None
    block = _REPLY_BLOCK.search(body)
    if len(marks) > 1 or not block or _FENCE.search(body, 0, block.start()):
        raise _Ambiguous
    try:
        reply = json.loads(body[block.end() :], object_pairs_hook=_without_repeats, parse_constant=_no_constant)
    except (ValueError, RecursionError):
        raise _Ambiguous from None
    if not (isinstance(reply, dict) and _is_value(reply.get("deliveryId"))):
        raise _Ambiguous
    if delivery_id not in ("", reply["deliveryId"]) or reply.get("responsePolicy") not in ("none", "required"):
        raise _Ambiguous
    return body[: block.start()], reply


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise _Ambiguous
    return dict(pairs)


def _no_constant(name: str) -> None:
    raise _Ambiguous
