"""The reply that a model is still writing. It is kept in its run's row until the transcript has it."""

import asyncio
import contextlib
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.db import Error

from rabisite.runtime import db, live, tasks
from rabisite.sessions import topics, transcripts
from rabisite.sessions.conversation import Entry
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.models import Run

_PAUSE_SECONDS = 0.25  # between two writes
_LOOKS, _LOOK_SECONDS = 20, 0.1  # for the whole reply in the transcript
_LAST_MESSAGES = 3


@dataclass(frozen=True)
class Draft:
    key: str  # It is the same for as long as the reply is.
    text: str

    def is_among(self, entries: Sequence[Entry]) -> bool:
        """Whether the transcript has the reply by now."""
        text, is_its_turn = self.text.strip(), True
        for entry in reversed(entries[-_LAST_MESSAGES:]):
            said = entry.text.strip()
            if entry.role == "user" and not entry.is_aside:
                is_its_turn = False  # An earlier reply may begin alike. The same one may have been overtaken.
            elif entry.role == "assistant" and (text == said or (is_its_turn and text in said)):
                return True
        return False


def of(session_id: str) -> Draft | None:
    runs = Run.objects.filter(session_id=session_id).exclude(draft="")
    if found := runs.values_list("draft_key", "draft").first():
        return Draft(*found)
    return None


async def is_in_transcript(session_id: str, draft: Draft) -> bool:
    with contextlib.suppress(AgentError):
        page = await transcripts.read(session_id, size=_LAST_MESSAGES)
        return draft.is_among(page.entries)
    return False


class DraftWriter:
    def __init__(self, session: LocalSession) -> None:
        self._session = session
        self._text = ""
        self._finished = ""  # the last reply that is whole, until it has been dealt with
        self._has_begun = asyncio.Event()
        self._is_whole = asyncio.Event()

    def note(self, text: str) -> None:
        text = text.replace("\0", "")[: transcripts.TEXT_LIMIT]
        if text.strip():
            self._text = text
            self._has_begun.set()
        elif self._text:
            self._finished, self._text = self._text, ""
            self._is_whole.set()

    async def run(self) -> None:
        while True:
            await self._has_begun.wait()
            key = uuid.uuid4().hex
            with contextlib.suppress(Error):
                await self._follow(key)
            self._is_whole.clear()
            if not self._text:
                self._has_begun.clear()
            with contextlib.suppress(Error):
                await self._hand_to_transcript(Draft(key, self._finished))

    async def _follow(self, key: str) -> None:
        """Pages hear only of its start and its end. In between, they ask for this one row."""
        stored = ""
        while True:
            await tasks.wait_for_event(self._is_whole, _PAUSE_SECONDS)
            text = self._finished if self._is_whole.is_set() else self._text
            if text != stored and (stored or not self._is_whole.is_set()):
                await self._store(Draft(key, text))
                if not stored:
                    self._announce()
                stored = text
            if self._is_whole.is_set():
                return

    async def _hand_to_transcript(self, draft: Draft) -> None:
        """An agent writes its transcript a moment after it has reported the reply."""
        for _look in range(_LOOKS):
            if await is_in_transcript(self._session.session_id, draft):
                break
            await asyncio.sleep(_LOOK_SECONDS)
        await self._store(Draft("", ""))
        self._announce()

    async def _store(self, draft: Draft) -> None:
        row = Run.objects.filter(session_id=self._session.session_id)
        await db.write(row.update, draft_key=draft.key, draft=draft.text)

    def _announce(self) -> None:
        live.publish(topics.transcript(self._session.session_id))
