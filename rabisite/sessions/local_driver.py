"""What a terminal's session and one that the site runs have in common: a transcript on their machine."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from rabisite.runtime.offloading import in_thread
from rabisite.sessions.conversation import ABSENT, MODEL, REMOVED, Excerpt, Trace, TranscriptPage
from rabisite.sessions.drivers import Driver
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Message, Session
from rabisite.sessions.steering import SlashCommand

Place = Message.Place


@dataclass(frozen=True)
class Circumstances:
    """What a driver knows of a message, beside what the transcript says."""

    is_answered: bool  # The model has certainly had it, whatever the transcript shows so far.
    is_in_turn: bool  # A turn runs, or is about to.
    has_queue: bool  # The agent's queue is still there.
    is_final: bool  # If the transcript lacks it now, it always will.


class LocalDriver(Driver):
    def __init__(self, agent: LocalAgent) -> None:
        self.agent = agent

    @abstractmethod
    async def examine(self, session: Session, message: Message) -> tuple[str, Circumstances]:
        """Where the transcript has the message, which is empty if that cannot be read. And what else is known."""

    async def slash_commands(self, session: Session) -> Sequence[SlashCommand]:
        return await in_thread(self.agent.slash_commands, session.local)

    async def trace(self, session: Session, message: Message) -> Trace:
        found, known = await self.examine(session, message)
        if found == REMOVED:  # Taking it for lost would send it again.
            return Trace(REMOVED)
        # In mid-turn, the model may have spoken before it had the message.
        has_spoken = session.has_spoken_since(message.started_at) and not message.is_urgent
        if found == MODEL or known.is_answered or (found == Place.CONVERSATION and has_spoken):
            return Trace(MODEL)
        if found == Place.CONVERSATION and known.is_in_turn:
            return Trace(Place.CONVERSATION)
        if found == Place.CONVERSATION:
            return Trace(Place.UNANSWERED)
        if found == Place.QUEUE and known.has_queue:
            return Trace(Place.QUEUE)
        if found and known.is_final:
            return Trace(ABSENT)
        raise AgentError(Fault.NO_TRANSCRIPT)

    async def look_in_transcript(self, session: Session, message: Message) -> str:
        try:
            return await in_thread(self.agent.transcripts.look_for, session.local, message.delivery_id)
        except AgentError:
            return ""

    async def ending_of(self, session: Session, message: Message) -> str:
        if session.has_ended_since(message.started_at):
            return session.ending
        return ""

    async def excerpt(self, session: Session, size: int, room: int) -> Excerpt:
        return await in_thread(self.agent.transcripts.excerpt, session.local, size, room)

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        return await in_thread(self.agent.transcripts.page, session.local, before, size, text_limit)
