"""Reaching a session that the site itself runs."""

from pathlib import Path

from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import answers, message_cards, programs
from rabisite.sessions.conversation import ABSENT, TranscriptPage
from rabisite.sessions.drivers import AgentOffer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local_driver import Circumstances, LocalDriver
from rabisite.sessions.models import Message, Request, Run, Session
from rabisite.sessions.runs import handover, records, runner

_STOP_SECONDS = 20


class RunDriver(LocalDriver):
    def offers(self) -> list[AgentOffer]:
        offered = [each for each in programs.of(self.agent) if each.is_offered]
        return [AgentOffer(each.key, each.name, bool(each.executable)) for each in offered]

    async def check(self, key: str, cwd: str) -> None:
        await runner.Runner(self.agent, await db.write(records.new_session, self.agent, key, cwd, "")).check()

    async def create(self, key: str, cwd: str, title: str) -> str:
        return await runner.create(self.agent, await db.write(records.new_session, self.agent, key, cwd, title))

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        if session.is_in_turn and if_idle:
            raise AgentError(Fault.BUSY)
        if session.is_in_turn or not session.can_be_woken or await handover.give_up_those_in_terminals([session]):
            raise AgentError(Fault.ASLEEP)
        await runner.start_turn(self.agent, session, message_cards.prompt_of(message))

    async def answer(self, session: Session, request: Request) -> None:
        await answers.hand_over(request)

    async def stop(self, session: Session) -> None:
        await answers.order_stop(session, _STOP_SECONDS)

    async def examine(self, session: Session, message: Message) -> tuple[str, Circumstances]:
        # The run is looked at first, because the row and the transcript are final only once that is gone.
        is_running = await db.read(Run.objects.filter(session_id=session.session_id).exists)
        await db.read(session.reload)
        found = ABSENT
        if await _has_transcript(session):
            found = await self.look_in_transcript(session, message)
        has_spoken = session.has_spoken_since(message.started_at)
        is_its_turn = message.state == Message.State.HANDED and not session.has_ended_since(message.started_at)
        return found, Circumstances(
            is_answered=has_spoken and is_its_turn,  # A turn has exactly one prompt.
            is_in_turn=is_running,
            has_queue=False,
            is_final=not (is_running or has_spoken),
        )

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        if not (session.spoke_at or await _has_transcript(session)):
            return TranscriptPage(())
        return await super().transcript(session, before, size, text_limit)


async def _has_transcript(session: Session) -> bool:
    return await in_thread(Path(session.where.transcript).is_file)
