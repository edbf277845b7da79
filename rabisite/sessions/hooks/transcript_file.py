"""The conversation in Claude Code's or Codex's transcript. An entry's `seq` is its offset."""

import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from rabisite.sessions import envelopes
from rabisite.sessions.conversation import ABSENT, CALLS_LIMIT, MODEL, CallResult, Entry, Excerpt, TranscriptPage
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks import rewinds, tool_results, transcript_bytes, transcript_lines
from rabisite.sessions.hooks.transcript_bytes import Transcript, record_in
from rabisite.sessions.models import Message

_GAP = " … "
# Rows that repeat a message without its being in the conversation.
_COPIES = ("queue-operation", "api-request-blob", "last-prompt")


def page(path: str, before: int | None, size: int, text_limit: int) -> TranscriptPage:
    """`size` messages, and the tool calls among them."""
    entries: list[Entry] = []
    messages, earliest = 0, 0
    with transcript_bytes.opened(path) as transcript:
        for offset, entry in _entries(transcript, before):
            if entry and (messages == size or len(entries) - messages == CALLS_LIMIT):
                earliest = int(entries[-1].seq)
                break
            earliest = offset
            if entry:
                entries.append(entry.with_text(entry.text[:text_limit]))
                messages += not entry.has_only_calls
        else:
            if (transcript.length if before is None else before) <= transcript_bytes.REACH:
                earliest = 0
    return TranscriptPage(tuple(reversed(entries)), earliest or None)


def excerpt(path: str, size: int, room: int) -> Excerpt:
    entries: list[Entry] = []
    typed: list[str] = []
    messages, summary = 0, ""
    with transcript_bytes.opened(path) as transcript:
        for entry in filter(None, (each for _, each in _entries(transcript, None))):
            text = entry.text if len(entry.text) <= room else entry.text[: room // 2] + _GAP + entry.text[-room // 2 :]
            if entry.role == "summary":
                summary = summary or text
            elif entry.role != "ending" and messages < size:
                entries.append(entry.with_text(text))
                messages += not entry.has_only_calls
            is_request = entry.role == "user" and text and not entry.is_aside
            if is_request and len(typed) < 3 and not envelopes.is_wrapped(entry.text):
                typed.append(text)
            if summary and messages == size and typed:
                break
    return Excerpt(tuple(reversed(entries)), tuple(reversed(typed)), summary)


def look_for(path: str, delivery_id: str) -> str:
    """Where the message is: before a reply of the model, in the conversation, in the agent's queue, or nowhere.

    It fails where the part that can be read does not settle that.
    """
    wanted = delivery_id.encode()
    later: list[bytes] = []
    place = ABSENT
    with transcript_bytes.opened(path) as transcript:
        for _offset, line in transcript.lines_before():
            if wanted in line and record_in(line).get("type") in _COPIES:
                place = Message.Place.QUEUE
            elif wanted in line:
                is_answered = any(transcript_lines.is_the_models(record_in(each)) for each in reversed(later))
                return MODEL if is_answered else Message.Place.CONVERSATION
            later.append(line)
        if place == ABSENT and transcript.length > transcript_bytes.REACH:
            raise AgentError(Fault.NO_TRANSCRIPT)
    return place


def _entries(transcript: Transcript, before: int | None) -> Iterator[tuple[int, Entry | None]]:
    """Last first, so a call's result is known before the call."""
    lines = transcript.lines_before(before)
    if before is not None:  # The row that began the later page says which of these it has taken back.
        lines = itertools.chain([(before, transcript.line_at(before))], lines)
    results: dict[str, CallResult] = {}
    summary = ""  # if that is the entry after this one
    for offset, record in rewinds.standing((offset, record_in(line)) for offset, line in lines):
        if offset == before:
            continue
        results.update(tool_results.in_record(record))
        entry = None
        if said := transcript_lines.said_in(record):
            at = transcript_lines.time_of(record)
            said["calls"] = tuple(replace(each, result=results.pop(each.id, None)) for each in said.get("calls", ()))
            entry = Entry(offset, at=at.timestamp() * 1000 if at else 0, **said)
            # Codex first writes a summary as if it were the model's reply.
            is_repeated = entry.role == "assistant" and entry.text and summary.endswith(entry.text)
            summary = entry.text if entry.role == "summary" else ""
            entry = None if is_repeated else entry
        yield offset, entry
