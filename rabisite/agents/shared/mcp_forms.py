"""A form that an MCP server asks the user to fill in, as a request, and the answer as its result. Pure."""

import contextlib
import math
from typing import Any

from django.utils.translation import gettext

from rabisite.agents.shared.records import blocks_in, object_at, text_at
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
    required = schema.get("required")
    if not isinstance(required, list):
        required = []
    questions = tuple(_question(server, name, field, is_required=name in required) for name, field in fields.items())
    return AgentAsk("question", server, message, questions=questions, original=fields)


def result_for(ask: AgentAsk, answer: AgentAnswer) -> Json:
    if answer.verdict == asks.DENY:
        return {"action": "decline"}
    content = {}
    for question, given in zip(ask.questions, answer.answers, strict=True):
        field = ask.original[question.id]
        choices = _choices_of(field)
        if chosen := [choices[label] for label in given.selected if label in choices]:
            content[question.id] = chosen[0]
        elif given.text:
            content[question.id] = _value_of(given.text, field["type"])
    return {"action": "accept", "content": content}


def _question(server: str, name: str, field: Json, *, is_required: bool) -> AgentQuestion:
    labels = list(_choices_of(field))
    if not is_required:  # Every question must have an answer.
        labels.append(gettext("Leave this out"))
    return AgentQuestion(
        text_at(field, "title") or name,
        id=name,
        header=server,
        detail=text_at(field, "description"),
        options=tuple(map(AgentOption, labels)),
    )


def _choices_of(field: Json) -> dict[str, Any]:
    """Their values, by their labels."""
    if field["type"] == "boolean":
        return dict(_TRUTHS)
    if isinstance(field.get("enum"), list):
        return {str(each): each for each in field["enum"]}
    titled = [each for each in blocks_in(field.get("oneOf")) if "const" in each]
    return {text_at(each, "title") or str(each["const"]): each["const"] for each in titled}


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
