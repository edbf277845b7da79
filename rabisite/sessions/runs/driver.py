"""Claude Code, Codex and ACP agents, where the site itself runs them."""

from pathlib import Path

from rabisite.runtime import db, live
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import message_cards, topics
from rabisite.sessions.conversation import ABSENT, MODEL, Excerpt, Trace, TranscriptPage
from rabisite.sessions.drivers import AgentOffer, Driver
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks import transcript_file, waiters
from rabisite.sessions.hooks.kinds import KINDS
from rabisite.sessions.models import Host, Message, Request, Run, Session
from rabisite.sessions.runs import handover, programs, records, runner

Place = Message.Place

_STOP_SECONDS = 20


class RunDriver(Driver):
    refusal = Fault.REFUSED
    can_trace = True
    can_read_transcript = True
    has_window = False

    def drives(self, host: Host) -> bool:
        return host.agent_type == records.HOST_TYPE

    def kind_of(self, host: Host) -> str:
        return host.home

    def name_of(self, host: Host) -> str:
        program = programs.find(host.home)
        return program.name if program else host.home

    def can_wake(self, session: Session) -> bool:
        return session.reported != Session.State.ENDED

    def works_here(self, session: Session) -> bool:
        return True

    def can_stop(self, session: Session) -> bool:
        return True

    def offers(self) -> list[AgentOffer]:
        return [AgentOffer(each.key, each.name, bool(each.executable)) for each in programs.every()]

    async def check(self, key: str, cwd: str) -> None:
        await runner.Runner(await db.write(records.new_session, key, cwd, "")).check()

    async def create(self, key: str, cwd: str, title: str) -> str:
        return await runner.create(key, cwd, title)

    async def look_for(self, session_id: str) -> None:
        """The site made each of these sessions, so it knows them all."""

    async def refresh(self, session: Session) -> None:
        """Its runner keeps the row up to date."""

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        if session.is_in_turn and if_idle:
            raise AgentError(Fault.BUSY)
        if session.is_in_turn or not self.can_wake(session) or await self._has_gone_to_a_terminal(session):
            raise AgentError(Fault.ASLEEP)
        await runner.start_turn(session, message_cards.for_a_terminal(message))

    async def answer(self, session: Session, request: Request) -> None:
        await waiters.hand_answer(request)

    async def stop(self, session: Session) -> None:
        """The runner may be in another process of the site, so it is told through its row."""
        stopping = Run.objects.filter(session_id=session.session_id, is_stopping=True)
        await db.write(Run.objects.filter(session_id=session.session_id).update, is_stopping=True)
        live.publish(topics.session(session.session_id))
        if not await waiters.is_gone_soon(stopping, topics.session(session.session_id), _STOP_SECONDS):
            raise AgentError(Fault.TIMEOUT)

    async def trace(self, session: Session, message: Message) -> Trace:
        return await db.read(_trace, session.session_id, message)

    async def ending_of(self, session: Session, message: Message) -> str:
        return session.ending if session.ended_at and session.ended_at > message.started_at else ""

    async def excerpt(self, session: Session, size: int, room: int) -> Excerpt:
        return await in_thread(transcript_file.excerpt, session.transcript, size, room)

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        if not session.spoke_at and not await in_thread(Path(session.transcript).is_file):
            return TranscriptPage(())
        return await in_thread(transcript_file.page, session.transcript, before, size, text_limit)

    def resume_arguments(self, session: Session) -> list[str]:
        kind = KINDS.get(session.host.kind)
        return [*kind.resume, session.session_id] if kind else []

    async def _has_gone_to_a_terminal(self, session: Session) -> bool:
        if not await in_thread(handover.in_terminals, [session]):
            return False
        return await db.write(handover.to_a_terminal, session.session_id, session.seq)


def _trace(session_id: str, message: Message) -> Trace:
    """The run is looked at first, because the row and the transcript are final only once that is gone."""
    is_running = Run.objects.filter(session_id=session_id).exists()
    session = Session.objects.get(session_id=session_id)
    has_spoken = bool(session.spoke_at and session.spoke_at > message.started_at)
    # A turn has exactly one prompt, so a reply in the turn that this message began is a reply to it.
    is_its_turn = not (session.ended_at and session.ended_at > message.started_at)
    if has_spoken and is_its_turn and message.state == Message.State.HANDED:
        return Trace(True, place=MODEL)
    place = ABSENT
    if Path(session.transcript).is_file():
        place = transcript_file.look_for(session.transcript, message.delivery_id)
    if place == MODEL:
        return Trace(True, place=MODEL)
    if place == Place.CONVERSATION:
        return Trace(True, place=Place.CONVERSATION if is_running else Place.UNANSWERED)
    if is_running or has_spoken:
        raise AgentError(Fault.NO_TRANSCRIPT)
    return Trace(False, place=ABSENT)
