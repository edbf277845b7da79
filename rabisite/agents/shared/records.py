"""Reading JSON that no format promises. Whatever has another shape counts as missing. Pure."""

import contextlib
from datetime import datetime
from typing import Any

from rabisite import manager
from rabisite.runtime.strings import Json
from rabisite.sessions import envelopes
from rabisite.sessions.values import moment

Said = dict[str, Any]  # the fields of a `conversation.Entry`

_NUMBER_LIMIT = 2**53


def object_in(content: bytes) -> Json:
    with contextlib.suppress(manager.ManagerError):  # The agent may be in the middle of writing it.
        return as_object(manager.parse_json(content))
    return {}


def as_object(value: Any) -> Json:
    if isinstance(value, dict):
        return value
    return {}


def object_at(record: Any, name: str) -> Json:
    return as_object(as_object(record).get(name))


def text_at(record: Any, name: str) -> str:
    value = as_object(record).get(name)
    if isinstance(value, str):
        return value
    return ""


def number_at(record: Any, name: str) -> float | None:
    """A count, a share or a time. None of those is negative."""
    value = as_object(record).get(name)
    if isinstance(value, int | float) and 0 <= value < _NUMBER_LIMIT:
        return float(value)
    return None


def moment_at(record: Any, name: str, milliseconds: int = 1000) -> datetime | None:
    """A time since 1970, in units of that many milliseconds."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        return moment((number_at(record, name) or 0) * milliseconds)
    return None


def time_of(record: Json) -> datetime | None:
    return manager.moment(str(record.get("timestamp")))


def content_of(record: Json) -> Any:
    return object_at(record, "message").get("content")


def blocks_in(content: Any) -> list[Json]:
    if not isinstance(content, list):
        return []
    return [each for each in content if isinstance(each, dict)]


def texts_in(content: Any) -> list[str]:
    kinds = ("text", "input_text", "output_text")
    found = [each.get("text") for each in blocks_in(content) if each.get("type") in kinds]
    return [each for each in (content, *found) if isinstance(each, str)]


def text_of(content: Any) -> str:
    return "\n".join(texts_in(content))


def from_the_site(text: str) -> Said | None:
    """None unless the text is a message that the site or Rabi has sent."""
    if (plain := envelopes.parse_plain(text)) and plain.kind == "reply":
        return {"role": "user", "text": plain.body, "prompt_id": plain.delivery_id}
    if envelopes.is_wrapped(text):
        return {"role": "user", "text": text}
    return None
