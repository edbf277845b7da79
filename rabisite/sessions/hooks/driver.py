"""Claude Code, Codex and other agents that call the site from their hooks or their tools."""

from datetime import datetime, timedelta

from django.utils import timezone

from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, message_cards, requests, topics
from rabisite.sessions.conversation import ABSENT, MODEL, Excerpt, Trace, TranscriptPage
from rabisite.sessions.drivers import Driver
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks import codex, kinds, replies, reports, transcript_file, waiters, watcher
from rabisite.sessions.models import Host, Message, Request, Session

State, Place = Message.State, Message.Place

_CONFIRMATION_SECONDS = 10
_WRITING_TAKES = timedelta(seconds=10)  # The agent writes its transcript a little after the hook.


class HooksDriver(Driver):
    refusal = Fault.ASLEEP
    can_trace = True
    can_read_transcript = True

    def drives(self, host: Host) -> bool:
        return host.agent_type in (*kinds.KINDS, kinds.GENERIC)

    def name_of(self, host: Host) -> str:
        return kinds.KINDS[host.agent_type].name if host.agent_type in kinds.KINDS else "MCP"

    def reports_state(self, host: Host) -> bool:
        return host.agent_type != kinds.GENERIC

    def can_wake(self, session: Session) -> bool:
        if session.reported == Session.State.ENDED:
            return False
        return codex.takes_messages(session) or bool(
            session.listening_until and session.listening_until > timezone.now()
        )

    def works_here(self, session: Session) -> bool:
        return session.transcript != reports.ELSEWHERE

    def can_stop(self, session: Session) -> bool:
        return codex.is_shared(session)

    async def look_for(self, session_id: str) -> None:
        """These sessions report themselves, so there is nobody to ask."""

    async def refresh(self, session: Session) -> None:
        await watcher.look(session)

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        text = message_cards.for_a_terminal(message)
        if reply := replies.of(session.session_id):
            reply.put(message.delivery_id, text, has_another_way=session.can_be_woken)
        elif not await self._is_ready_to_wake(session):
            raise AgentError(Fault.ASLEEP)
        elif codex.is_shared(session):
            await codex.start_turn(session, text)
            return
        elif codex.takes_messages(session):
            # Codex's queue is not in the transcript, so a message that is missing there may still come.
            await db.write(message.move, State.SENDING, [State.SENDING], place=Place.QUEUE)
            await codex.queue(session, text)
            return
        else:
            await waiters.offer_message(message)
        # The hook confirms what it has passed on, perhaps to another process.
        unconfirmed = Message.objects.filter(pk=message.pk, state__in=(State.SENDING, State.UNCERTAIN))
        if not await waiters.is_gone_soon(unconfirmed, topics.message(session.session_id), _CONFIRMATION_SECONDS):
            raise AgentError(Fault.GONE)

    async def _is_ready_to_wake(self, session: Session) -> bool:
        """After /clear or sleep the row may be behind, and the message would reach another conversation."""
        if not session.can_be_woken:
            return False
        await self.refresh(session)
        fresh = await db.read(catalogue.find, session.session_id)
        return bool(fresh and fresh.can_be_woken and fresh.state == Session.State.IDLE)

    async def answer(self, session: Session, request: Request) -> None:
        if request.channel == requests.HOOK:
            await waiters.hand_answer(request)
        else:
            await codex.answer(session, request)

    async def stop(self, session: Session) -> None:
        if not self.can_stop(session):
            raise AgentError(Fault.UNANSWERABLE)
        await codex.stop(session)

    async def trace(self, session: Session, message: Message) -> Trace:
        return await in_thread(_trace_in_transcript, session, message, timezone.now())

    async def ending_of(self, session: Session, message: Message) -> str:
        return session.ending if _has_ended_since(session, message) else ""

    async def excerpt(self, session: Session, size: int, room: int) -> Excerpt:
        return await in_thread(transcript_file.excerpt, session.transcript, size, room)

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        return await in_thread(transcript_file.page, session.transcript, before, size, text_limit)

    def resume_arguments(self, session: Session) -> list[str]:
        kind = kinds.KINDS.get(session.host.agent_type)
        # An id that begins with a dash would be read as an option.
        if not (kind and session.transcript) or session.session_id.startswith("-"):
            return []
        return [*kind.resume, session.session_id]


def _has_ended_since(session: Session, message: Message) -> bool:
    return bool(session.ended_at and session.ended_at > message.started_at)


def _trace_in_transcript(session: Session, message: Message, now: datetime) -> Trace:
    has_spoken = bool(session.spoke_at and session.spoke_at > message.started_at)
    try:
        place = transcript_file.look_for(session.transcript, message.delivery_id)
    except AgentError:
        # Without a transcript, the only proof is that the model has spoken since.
        if message.state == State.HANDED and has_spoken:
            return Trace(True, place=MODEL)
        raise
    if place == MODEL or (place == Place.CONVERSATION and has_spoken):
        return Trace(True, place=MODEL)
    if place == Place.CONVERSATION:
        # The hook that starts the turn may come a moment after this line.
        is_starting = now - message.started_at < _WRITING_TAKES and not _has_ended_since(session, message)
        return Trace(True, place=Place.CONVERSATION if session.is_in_turn or is_starting else Place.UNANSWERED)
    # Codex's queue outlives its process. Claude Code's does not.
    if session.host.agent_type == kinds.CODEX.key and message.place == Place.QUEUE:
        raise AgentError(Fault.NO_TRANSCRIPT)
    if place == Place.QUEUE and session.reported != Session.State.ENDED:
        return Trace(True, place=Place.QUEUE)
    has_moved_on = bool(session.updated_at and session.updated_at > message.started_at)
    if now - message.started_at > _WRITING_TAKES and (
        has_moved_on or place == Place.QUEUE or message.state != State.HANDED
    ):
        return Trace(False, place=ABSENT)
    raise AgentError(Fault.NO_TRANSCRIPT)
