"""Reaching a session that the site itself runs."""

from datetime import timedelta
from pathlib import Path

from django.utils import timezone

from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import answers, message_cards, programs
from rabisite.sessions.choices import Choices, Menu
from rabisite.sessions.conversation import ABSENT, TranscriptPage
from rabisite.sessions.drivers import AgentOffer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local_driver import Circumstances, LocalDriver
from rabisite.sessions.models import Message, Request, Run, Session
from rabisite.sessions.runs import handover, offers, records, runner, upkeep
from rabisite.sessions.steering import Prompt

_STOP_SECONDS = 20
_WRITING_TAKES = timedelta(seconds=3)  # An agent writes its transcript a little after it has reported.


class RunDriver(LocalDriver):
    def offers(self) -> list[AgentOffer]:
        offered = [each for each in programs.of(self.agent) if each.is_offered]
        return [AgentOffer(each.key, each.name, bool(each.executable)) for each in offered]

    async def menu(self, key: str, cwd: str) -> Menu:
        session = await db.write(records.new_session, self.agent, key, cwd, "")
        return await runner.Runner(self.agent, session).menu()

    async def create(self, key: str, cwd: str, title: str, choices: Choices) -> str:
        session = await db.write(records.new_session, self.agent, key, cwd, title)
        await runner.Runner(self.agent, session, choices).open()
        return session.session_id

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        if session.is_in_turn and if_idle:
            raise AgentError(Fault.BUSY)
        if session.is_in_turn and not (message.is_urgent and session.can_be_steered):
            raise AgentError(Fault.ASLEEP)
        if not session.can_be_woken or await handover.give_up_those_in_terminals([session]):
            raise AgentError(Fault.ASLEEP)
        if await self._give(session, message_cards.prompt_of(message)):
            await db.write(message.note_carried_pictures)

    async def _give(self, session: Session, prompt: Prompt) -> bool:
        """To the process that the session has, or else to a new one. Returns whether that took the pictures."""
        await upkeep.wait_for_leaving(session.session_id)
        if held := runner.held_for(session.session_id):
            return await held.give(prompt)
        if run := await db.read(Run.objects.filter(session_id=session.session_id).first):
            return await offers.make(run, prompt)
        await db.read(session.reload)  # Its last process may have stored settings since.
        if not (session.is_run_by_site and session.can_be_woken):
            raise AgentError(Fault.ASLEEP)
        started = runner.Runner(self.agent, session)
        await started.open()
        return await started.give(prompt)

    async def answer(self, session: Session, request: Request) -> None:
        await answers.hand_over(request)

    async def stop(self, session: Session) -> None:
        await answers.order_stop(session, _STOP_SECONDS)

    async def examine(self, session: Session, message: Message) -> tuple[str, Circumstances]:
        # The run is looked at first, because the row and the transcript are final only once that rests.
        runs = Run.objects.filter(session_id=session.session_id)
        may_write = await db.read(runs.exclude(idle_since__lt=timezone.now() - _WRITING_TAKES).exists)
        await db.read(session.reload)
        found = ABSENT
        if await _has_transcript(session):
            found = await self.look_in_transcript(session, message)
        # What the model says after an urgent message may still be its reply to the prompt before.
        has_replied = session.has_spoken_since(message.started_at) and not message.is_urgent
        is_its_turn = message.state == Message.State.HANDED and not session.has_ended_since(message.started_at)
        return found, Circumstances(
            is_answered=has_replied and is_its_turn,
            is_in_turn=may_write,
            has_queue=may_write and message.is_urgent,
            is_final=not (may_write or has_replied),
        )

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        if not (session.spoke_at or await _has_transcript(session)):
            return TranscriptPage(())
        return await super().transcript(session, before, size, text_limit)


async def _has_transcript(session: Session) -> bool:
    return await in_thread(Path(session.where.transcript).is_file)
