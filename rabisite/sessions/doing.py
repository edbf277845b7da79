"""What a session is doing: its running calls, its work in the background, and its last sign of life. Pure."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec

Stored = dict[str, Any]

SILENCE = timedelta(minutes=5)


@dataclass(frozen=True)
class Call:
    tool: str  # as the agent names it
    subject: str = ""  # one line: the command, the file, or a subagent's description
    is_command: bool = False
    since: datetime | None = None


@dataclass(frozen=True)
class Doing:
    is_known: bool = False  # False where its calls cannot be seen
    calls: tuple[Call, ...] = ()  # oldest first. If it is known that there are none, the model thinks or writes.
    subagents: tuple[Call, ...] = ()
    background: tuple[Call, ...] = ()  # commands
    heard_at: datetime | None = None


def dump(doing: Doing) -> Stored:
    if doing == Doing():
        return {}
    stored: Stored = msgspec.json.decode(msgspec.json.encode(doing))
    return stored


def load(stored: Stored) -> Doing:
    return msgspec.convert(stored, Doing)
