"""Conversations that are kept as one JSON object a line. An entry's `seq` is the offset of its line."""

import contextlib
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from rabisite.agents.shared import transcript_bytes
from rabisite.agents.shared.records import Said, object_in, time_of
from rabisite.agents.shared.transcript_bytes import Transcript
from rabisite.runtime.strings import Json
from rabisite.sessions import envelopes
from rabisite.sessions.conversation import (
    ABSENT,
    CALLS_LIMIT,
    CONVERSATION,
    MODEL,
    QUEUE,
    CallResult,
    Entry,
    Excerpt,
    TranscriptPage,
)
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.agent import Transcripts
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import FoundTranscript, TranscriptFacts

Row = tuple[int, Json]  # a line's offset, and what it holds

_GAP = " … "
_TYPED = 3  # prompts in an excerpt


class TranscriptFiles(Transcripts, ABC):
    # The types of the rows that repeat a message without its being in the conversation.
    copies: tuple[str, ...] = ()

    @abstractmethod
    def said_in(self, record: Json) -> Said | None: ...

    @abstractmethod
    def results_in(self, record: Json) -> Iterable[tuple[str, CallResult]]:
        """Each with the id of its call."""

    def standing(self, rows: Iterable[Row]) -> Iterable[Row]:
        """Without the turns that the user took back. They come last first."""
        return rows

    def opened(self, path: str) -> contextlib.AbstractContextManager[Transcript]:
        return transcript_bytes.opened(path)

    def page(self, session: LocalSession, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        entries: list[Entry] = []
        messages, earliest = 0, 0
        with self.opened(session.transcript) as transcript:
            for offset, entry in self._entries(transcript, before):
                if entry and (messages == size or len(entries) - messages == CALLS_LIMIT):
                    earliest = int(entries[-1].seq)
                    break
                earliest = offset
                if entry:
                    entries.append(entry.with_text(entry.text[:text_limit]))
                    messages += not entry.has_only_calls
            else:
                if (before or transcript.length) <= transcript_bytes.REACH:
                    earliest = 0
        return TranscriptPage(tuple(reversed(entries)), earliest or None)

    def excerpt(self, session: LocalSession, size: int, room: int) -> Excerpt:
        with self.opened(session.transcript) as transcript:
            return excerpt_of((entry for _, entry in self._entries(transcript, None) if entry), size, room)

    def look_for(self, session: LocalSession, delivery_id: str) -> str:
        wanted = delivery_id.encode()
        later: list[bytes] = []
        place = ABSENT
        with self.opened(session.transcript) as transcript:
            for _offset, line in transcript.lines_before():
                if wanted in line and object_in(line).get("type") in self.copies:
                    place = QUEUE
                elif wanted in line and any(self.is_the_models(object_in(each)) for each in reversed(later)):
                    return MODEL
                elif wanted in line:
                    return CONVERSATION
                later.append(line)
            if place == ABSENT and transcript.length > transcript_bytes.REACH:
                raise AgentError(Fault.NO_TRANSCRIPT)
        return place

    def is_the_models(self, record: Json) -> bool:
        said = self.said_in(record)
        return bool(said and said["role"] == "assistant")

    def _entries(self, transcript: Transcript, before: int | None) -> Iterator[tuple[int, Entry | None]]:
        """Last first, so a call's result is known before the call."""
        lines = transcript.lines_before(before)
        if before is not None:  # The row that began the later page says which of these it has taken back.
            lines = itertools.chain([(before, transcript.line_at(before))], lines)
        results: dict[str, CallResult] = {}
        later = Entry(0, "ending")
        for offset, record in self.standing((offset, object_in(line)) for offset, line in lines):
            if offset == before:
                continue
            results.update(self.results_in(record))
            said = self.said_in(record)
            if said is None:
                yield offset, None
                continue
            said["calls"] = tuple(replace(each, result=results.pop(each.id, None)) for each in said.get("calls", ()))
            if at := time_of(record):
                said["at"] = at.timestamp() * 1000
            entry = Entry(offset, **said)
            # An agent may first write a summary as if it were the model's reply.
            is_summary = later.role == "summary" and entry.text and later.text.endswith(entry.text)
            later = entry
            if not (is_summary and entry.role == "assistant"):
                yield offset, entry


def excerpt_of(last_first: Iterable[Entry], size: int, room: int) -> Excerpt:
    entries: list[Entry] = []
    typed: list[str] = []
    messages, summary = 0, ""
    for entry in last_first:
        text = entry.text
        if len(text) > room:
            text = text[: room // 2] + _GAP + text[-room // 2 :]
        if entry.role == "summary":
            summary = summary or text
        elif entry.role != "ending" and messages < size:
            entries.append(entry.with_text(text))
            messages += not entry.has_only_calls
        is_request = entry.role == "user" and text and not entry.is_aside
        if is_request and len(typed) < _TYPED and not envelopes.is_wrapped(entry.text):
            typed.append(text)
        if summary and messages == size and typed:
            break
    return Excerpt(tuple(reversed(entries)), tuple(reversed(typed)), summary)


def found(files: Iterable[tuple[str, Path]]) -> Iterator[FoundTranscript]:
    """Of files, each with its session's id."""
    for session_id, file in files:
        with contextlib.suppress(OSError):
            status = file.stat()
            yield FoundTranscript(session_id, str(file), status.st_size, status.st_mtime)


def facts_of(file: Path, read: Callable[[str], TranscriptFacts]) -> TranscriptFacts:
    """It is read again only when it has changed. Empty if it is not on this machine."""
    try:
        status = file.stat()
        return _read(read, str(file), status.st_size, status.st_mtime)
    except (OSError, ValueError, AgentError):
        return TranscriptFacts()


@lru_cache(maxsize=256)
def _read(read: Callable[[str], TranscriptFacts], path: str, size: int, modified: float) -> TranscriptFacts:
    facts = read(path)
    facts.size = size
    return facts
