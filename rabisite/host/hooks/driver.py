"""Claude Code, Codex and other agents that call the site from their hooks, and cannot be called back."""

import asyncio
from datetime import datetime, timedelta

from django.utils import timezone

from rabisite.host import envelopes, topics
from rabisite.host.conversation import ABSENT, MODEL, Excerpt, Trace, TranscriptPage
from rabisite.host.drivers import Driver
from rabisite.host.errors import Fault, HostError
from rabisite.host.hooks import kinds, replies, transcript_file
from rabisite.host.models import Host, Message, Session
from rabisite.runtime import db, live

State, Place = Message.State, Message.Place

_CONFIRMATION_SECONDS = 10
_WRITING_TAKES = timedelta(seconds=10)  # The agent writes its transcript a little after the hook.


class HooksDriver(Driver):
    refusal = Fault.ASLEEP
    can_trace = True
    can_read_transcript = True

    def drives(self, host: Host) -> bool:
        return host.agent_type in (*kinds.KINDS, kinds.GENERIC)

    async def look_for(self, session_id: str) -> None:
        """These sessions report themselves, so there is nobody to ask."""

    async def refresh(self, session: Session) -> None:
        """The last hook's report is the latest that there is."""

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        """The hook confirms what it has passed on, perhaps to another process."""
        text = envelopes.write(message.sender, message.body, message.delivery_id, timezone.now())
        unconfirmed = Message.objects.filter(pk=message.pk, state__in=(State.SENDING, State.UNCERTAIN))
        with live.Subscription(topics.message(session.session_id)) as notices:
            replies.of(session.session_id).put(message.delivery_id, text)
            try:
                async with asyncio.timeout(_CONFIRMATION_SECONDS):
                    while await db.read(unconfirmed.exists):
                        await notices.take()
            except TimeoutError:
                raise HostError(Fault.GONE) from None

    async def trace(self, session: Session, message: Message) -> Trace:
        return await asyncio.to_thread(_trace_in_transcript, session, message, timezone.now())

    async def ending_of(self, session: Session, message: Message) -> str:
        if session.ended_at and session.ended_at > message.started_at:
            return session.ending
        return ""

    async def excerpt(self, session: Session, size: int, room: int) -> Excerpt:
        return await asyncio.to_thread(transcript_file.excerpt, session.transcript, size, room)

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        return await asyncio.to_thread(transcript_file.page, session.transcript, before, size, text_limit)

    def resume_arguments(self, session: Session) -> list[str]:
        kind = kinds.KINDS.get(session.host.agent_type)
        # An id that begins with a dash would be read as an option.
        if not (kind and session.transcript) or session.session_id.startswith("-"):
            return []
        return [*kind.resume, session.session_id]


def _trace_in_transcript(session: Session, message: Message, now: datetime) -> Trace:
    has_spoken = bool(session.spoke_at and session.spoke_at > message.started_at)
    try:
        is_there, is_answered = transcript_file.look_for(session.transcript, message.delivery_id)
    except HostError:
        # Without a transcript, the only proof is that the model has spoken since.
        if message.state == State.HANDED and has_spoken:
            return Trace(True, place=MODEL)
        raise
    if is_there and (is_answered or has_spoken):
        return Trace(True, place=MODEL)
    if is_there:
        return Trace(True, place=Place.CONVERSATION if session.is_in_turn else Place.UNANSWERED)
    has_moved_on = bool(session.updated_at and session.updated_at > message.started_at)
    if now - message.started_at > _WRITING_TAKES and (has_moved_on or message.state != State.HANDED):
        return Trace(False, place=ABSENT)
    raise HostError(Fault.NO_TRANSCRIPT)
