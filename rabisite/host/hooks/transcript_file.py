"""Reading an agent's transcript file from its end, so that its length costs nothing. An entry's `seq` is its offset."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from rabisite import manager
from rabisite.access.policy import MIB
from rabisite.host import envelopes
from rabisite.host.conversation import ABSENT, MODEL, Entry, Excerpt, TranscriptPage
from rabisite.host.errors import Fault, HostError
from rabisite.host.hooks import transcript_lines
from rabisite.host.models import Message

_BLOCK = 256 * 1024
_REACH = 16 * MIB  # how far back one read looks
_GAP = " … "
_HEAD = 2 * MIB
# Rows that repeat a message without its being in the conversation.
_COPIES = ("queue-operation", "api-request-blob", "last-prompt")


def page(path: str, before: int | None, size: int, text_limit: int) -> TranscriptPage:
    entries: list[Entry] = []
    earliest = 0
    with _opened(path) as file:
        for offset, entry in _entries(file, before):
            if entry and len(entries) == size:
                break
            earliest = offset
            if entry:
                entries.append(entry.with_text(entry.text[:text_limit]))
    return TranscriptPage(tuple(reversed(entries)), earliest or None)


def excerpt(path: str, size: int, room: int) -> Excerpt:
    messages: list[Entry] = []
    typed: list[str] = []
    summary = ""
    with _opened(path) as file:
        for entry in filter(None, (each for _, each in _entries(file, None))):
            text = entry.text if len(entry.text) <= room else entry.text[: room // 2] + _GAP + entry.text[-room // 2 :]
            if entry.role == "summary":
                summary = summary or text
            elif len(messages) < size:
                messages.append(entry.with_text(text))
            if entry.role == "user" and len(typed) < 3 and not envelopes.is_wrapped(entry.text):
                typed.append(text)
            if summary and len(messages) == size and typed:
                break
    return Excerpt(tuple(reversed(messages)), tuple(reversed(typed)), summary)


def look_for(path: str, delivery_id: str) -> str:
    """Where the message is: before a reply of the model, in the conversation, in the agent's queue, or nowhere.

    It fails where the part that can be read does not settle that.
    """
    wanted = delivery_id.encode()
    later: list[bytes] = []
    place = ABSENT
    with _opened(path) as file:
        for _offset, line in _lines(file, None):
            if wanted in line and _record(line).get("type") in _COPIES:
                place = Message.Place.QUEUE
            elif wanted in line:
                is_answered = any(transcript_lines.is_the_models(_record(each)) for each in reversed(later))
                return MODEL if is_answered else Message.Place.CONVERSATION
            later.append(line)
        if place == ABSENT and file.seek(0, 2) > _REACH:
            raise HostError(Fault.NO_TRANSCRIPT)
    return place


def last_records(path: str, reach: int) -> Iterator[dict[str, Any]]:
    """Last first, until one begins over `reach` bytes from the end."""
    with _opened(path) as file:
        floor = file.seek(0, 2) - reach
        for offset, line in _lines(file, None):
            if record := _record(line):
                yield record
            if offset < floor:
                return


def first_records(path: str) -> Iterator[dict[str, Any]]:
    with _opened(path) as file:
        while file.tell() < _HEAD and (line := file.readline(_HEAD)):
            if record := _record(line):
                yield record


def _record(line: bytes) -> dict[str, Any]:
    with contextlib.suppress(manager.ManagerError):  # The agent may be in the middle of this line.
        if isinstance(record := manager.parse_json(line), dict):
            return record
    return {}


@contextlib.contextmanager
def _opened(path: str) -> Iterator[IO[bytes]]:
    try:
        if Path(path).suffix != ".jsonl" or not Path(path).is_file():
            raise HostError(Fault.NO_TRANSCRIPT)
        with Path(path).open("rb") as file:
            yield file
    except (OSError, ValueError):
        raise HostError(Fault.NO_TRANSCRIPT) from None


def _entries(file: IO[bytes], before: int | None) -> Iterator[tuple[int, Entry | None]]:
    for offset, line in _lines(file, before):
        entry, record = None, _record(line)
        if said := transcript_lines.said_in(record):
            at = transcript_lines.time_of(record)
            entry = Entry(offset, at=at.timestamp() * 1000 if at else 0, **said)
        yield offset, entry


def _lines(file: IO[bytes], before: int | None) -> Iterator[tuple[int, bytes]]:
    """Yield lines and their offsets, last first. A line that starts beyond the read limit comes empty."""
    length = file.seek(0, 2)
    end = length if before is None else min(before, length)
    floor, rest = max(0, end - _REACH), b""
    while end > floor:
        start = file.seek(max(floor, end - _BLOCK))
        rest, *whole = (block := file.read(end - start) + rest).split(b"\n")
        offset = start + len(block) + 1
        for line in reversed(whole):
            offset -= len(line) + 1
            yield offset, line
        end = start
    yield floor, b"" if floor else rest
