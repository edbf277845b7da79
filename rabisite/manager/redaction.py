"""Taking a Manager's tokens and passwords out of an answer that a model will read."""

import re
from typing import Any

import msgspec

from rabisite.manager.errors import ManagerError
from rabisite.manager.transport import Reply

HIDDEN = "[hidden by rabisite]"

_KEYS = r"(?:api|access|encrypt|aes|private|secret)[_-]?key"
_NAME = rf"(?:token|secret|password|passwd|{_KEYS}|credential|authorization|cookie)s?"
_SECRET_KEY = re.compile(rf"{_NAME}\Z", re.IGNORECASE)
# These are given to an agent so that it can send them back.
_FOR_AGENTS = re.compile(r"(?:page|next|cursor|continuation|review)[_-]?token\Z", re.IGNORECASE)
# In an address, a header line, or JSON that is itself inside a text.
_IN_TEXT = re.compile(rf"""({_NAME}(?:=|\\?"\s*:\s*\\?")|\bBearer\s+)[^\s&"'\\<>]+""", re.IGNORECASE)
# Plans, memories and skills are written by people and models, and must survive being read and written back.
_OWN_WORDS = "/api/roles/"


def cleaned(reply: Reply, path: str) -> Reply:
    headers = {name: HIDDEN if _is_secret(name) else _in_text(value) for name, value in reply.headers.items()}
    if not reply.is_text:
        return Reply(reply.status, headers, reply.body)
    in_texts = not path.startswith(_OWN_WORDS)
    try:
        body = msgspec.json.encode(_in_json(reply.json, in_texts))
    except (ManagerError, RecursionError):
        body = _in_text(reply.body.decode(errors="replace")).encode() if in_texts else reply.body
    return Reply(reply.status, headers, body)


def _is_secret(name: str) -> bool:
    return bool(_SECRET_KEY.search(name)) and not _FOR_AGENTS.search(name)


def _in_text(text: str) -> str:
    return _IN_TEXT.sub(lambda found: found[1] + HIDDEN, text)


def _in_json(value: Any, in_texts: bool, is_secret: bool = False) -> Any:
    if isinstance(value, dict):
        return {name: _in_json(item, in_texts, is_secret or _is_secret(name)) for name, item in value.items()}
    if isinstance(value, list):
        return [_in_json(item, in_texts, is_secret) for item in value]
    if not isinstance(value, str) or not value:
        return value
    if is_secret:
        return HIDDEN
    return _in_text(value) if in_texts else value
