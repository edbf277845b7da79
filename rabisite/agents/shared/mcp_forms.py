"""A form that an MCP server asks the user to fill in, as a request, and the answer as its result. Pure."""

import contextlib
import math
from typing import Any

from rabisite.agents.shared.records import object_at, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AgentOption, AgentQuestion

_TRUTHS = {"true": True, "false": False}
_PLAIN_TYPES = ("string", "number", "integer", "boolean")


def ask_of(server: str, message: str, schema: Any, url: str = "") -> AgentAsk:
    """A server may instead ask the user to visit `url`, and to say that they will."""
    if url:
        return AgentAsk("permission", server, message, asks.arguments_of({"url": url}))
    fields = object_at(schema, "properties")
    if not fields:
        return AgentAsk("permission", server, message, is_partial=not isinstance(schema, dict))
    if not all(text_at(field, "type") in _PLAIN_TYPES for field in fields.values()):
        return AgentAsk("permission", server, message, is_partial=True)
    questions = tuple(_question(server, name, field) for name, field in fields.items())
    return AgentAsk("question", server, message, questions=questions, original=fields)


def result_for(ask: AgentAsk, answer: AgentAnswer) -> Json:
    if answer.verdict == asks.DENY:
        return {"action": "decline"}
    content = {}
    for question, given in zip(ask.questions, answer.answers, strict=True):
        if given.parts:
            content[question.id] = _value_of(given.parts[0], ask.original[question.id]["type"])
    return {"action": "accept", "content": content}


def _question(server: str, name: str, field: Json) -> AgentQuestion:
    choices = field.get("enum")
    if field["type"] == "boolean":
        choices = list(_TRUTHS)
    if not isinstance(choices, list):
        choices = []
    return AgentQuestion(
        text_at(field, "title") or name,
        id=name,
        header=server,
        detail=text_at(field, "description"),
        options=tuple(AgentOption(str(each)) for each in choices),
    )


def _value_of(text: str, kind: str) -> Any:
    """What does not fit its type goes as it was typed, and the server says what is wrong."""
    if kind == "boolean":
        return _TRUTHS.get(text, text)
    with contextlib.suppress(ValueError):
        if kind == "integer":
            return int(text)
        if kind == "number" and math.isfinite(float(text)):
            return float(text)
    return text
