"""The sample's conversations. Like an agent's, each is a file, with the language and the times of its loading."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import msgspec
from django.utils import timezone

from rabisite.builtin.sample import places, sources
from rabisite.sessions.conversation import CallResult, Entry, ToolCall
from rabisite.sessions.models import Session

_NO_ARGUMENTS = ("name", "output", "failed")


def described(now: datetime) -> dict[str, list[Entry]]:
    """By session."""
    found = {}
    for group in sources.read_folder("conversations", now).values():
        for session_id, entries in group.items():
            found[session_id] = [_entry(seq, each, now) for seq, each in enumerate(entries)]
    return found


def write(session_id: str, entries: Sequence[Entry]) -> None:
    file = places.transcript_of(session_id)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(".draft")  # A page may be reading the file.
    draft.write_bytes(msgspec.json.encode(entries))
    draft.replace(file)


def read(session: Session) -> list[Entry]:
    try:
        return msgspec.json.decode(places.transcript_of(session.session_id).read_bytes(), type=list[Entry])
    except FileNotFoundError:  # An earlier release loaded the sample, or it came from a backup.
        said = [Entry(0, "user", text=session.title), Entry(1, "assistant", text=session.last_words)]
        return [each for each in said if each.text]


def go_on(session: Session, answer: str, words: str) -> None:
    """Add the user's answer, if it had words, and what the agent says to it."""
    entries, at = read(session), _milliseconds(timezone.now())
    if answer:
        entries.append(Entry(len(entries), "user", at, answer, is_aside=True))
    entries.append(Entry(len(entries), "assistant", at, words))
    write(session.session_id, entries)


def _entry(seq: int, given: dict[str, Any], now: datetime) -> Entry:
    at = _milliseconds(sources.time_of(given, now))
    if "user" in given:
        return Entry(seq, "user", at, given["user"])
    if "ending" in given:
        return Entry(seq, "ending", at, ending=given["ending"])
    calls = tuple(_call(f"{seq}-{place}", each) for place, each in enumerate(given.get("calls", ())))
    return Entry(seq, "assistant", at, given.get("agent", ""), calls=calls)


def _call(call_id: str, given: dict[str, Any]) -> ToolCall:
    arguments = {name: value for name, value in given.items() if name not in _NO_ARGUMENTS}
    result = None
    if "output" in given:
        result = CallResult(is_error=given.get("failed", False), output=given["output"])
    return ToolCall(given["name"], call_id, arguments, result)


def _milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)
