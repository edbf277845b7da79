"""Storing what an agent's client reports."""

import asyncio
import time
import uuid

from rabisite.runtime import db, tasks
from rabisite.sessions import answers, events, messages, metering, requests, todos, writer
from rabisite.sessions.asks import AgentAnswer, AgentAsk
from rabisite.sessions.gauges import Gauges
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.models import Message, Request, Session
from rabisite.sessions.runs import activity, records
from rabisite.sessions.runs.drafts import DraftWriter

_REPLY_SECONDS = 0.5  # An agent may report every few letters.


class Reporter:
    """The `TurnListener` of one run."""

    def __init__(self, row: Session, session: LocalSession) -> None:
        self._row, self._session = row, session
        self._spoke_at = float("-inf")
        self._open_requests = 0
        self.drafts = DraftWriter(session)
        self.is_in_turn = asyncio.Event()
        self.activity = activity.Follower(self.is_in_turn)
        self.is_asking = asyncio.Event()
        self.has_its_answers = asyncio.Event()
        self.has_its_answers.set()

    def note_prompt(self) -> None:
        """The first reply to each prompt counts, however soon it follows the last."""
        self._spoke_at = float("-inf")
        self.note_sign()

    def note_sign(self) -> None:
        self.activity.note_sign()

    async def ask(self, asked: AgentAsk) -> AgentAnswer:
        self._count_requests(+1)
        try:
            await self.is_in_turn.wait()  # A subagent may ask between turns. The runner then begins one.
            await self.note_reply()
            return await self._wait_for_answer(asked)
        finally:
            self._count_requests(-1)

    async def note_reply(self) -> None:
        if time.monotonic() - self._spoke_at > _REPLY_SECONDS:
            self._spoke_at = time.monotonic()
            await db.write(records.report, self._session, events.Spoke())

    def note_draft(self, text: str) -> None:
        self.drafts.note(text)

    async def note_gauges(self, gauges: Gauges) -> None:
        await db.write(metering.record, self._session.session_id, gauges)

    async def note_settings(self) -> None:
        await db.write(records.keep_settings, self._session)

    async def note_todos(self, stored: todos.Stored) -> None:
        if stored != self._session.todos:
            self._session.todos = stored
            await db.write(records.report, self._session, events.Heard(), stored_todos=stored)

    async def queue_reply(self, text: str) -> None:
        message_id, session_id = f"reply-{uuid.uuid4().hex[:16]}", self._session.session_id
        await db.write(messages.queue, message_id, session_id, text, {"type": "user"}, kind=Message.Kind.REPLY)

    async def _wait_for_answer(self, asked: AgentAsk) -> AgentAnswer:
        request = await db.write(writer.ask, self._row, events.Asked(asked), channel=requests.DIRECT)
        try:
            # Without an answer it was closed, and the end of the process is about to cancel this.
            return await answers.wait_for(request) or await asyncio.Future[AgentAnswer]()
        except asyncio.CancelledError:
            row = Request.objects.waiting().filter(pk=request.pk)
            tasks.spawn(db.write(answers.end, request.session_id, row, Request.State.WITHDRAWN))
            raise

    def _count_requests(self, change: int) -> None:
        self._open_requests += change
        if self._open_requests:
            self.is_asking.set()
            self.has_its_answers.clear()
        else:
            self.is_asking.clear()
            self.has_its_answers.set()
