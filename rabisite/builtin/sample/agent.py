"""The sample's sessions. No agent is behind them, so an answer only ends its request, and a reply only waits."""

from django.db import transaction
from django.utils.translation import gettext as _

from rabisite.builtin.sample import transcripts
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import events, requests, writer
from rabisite.sessions.agents import Agent
from rabisite.sessions.conversation import TranscriptPage
from rabisite.sessions.drivers import Driver
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Request, Session

KIND = "sample"


class Sample(Agent, Driver):
    key, name = KIND, KIND
    refusal = Fault.SAMPLE
    has_connection = True
    can_trace = has_folders = False

    def kind_of(self, variant: str) -> str:
        return KIND

    def name_of(self, variant: str) -> str:
        return _("%(agent)s (sample)") % {"agent": variant}

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        raise AgentError(self.refusal)

    async def answer(self, session: Session, request: Request) -> None:
        await db.write(_end_turn, session, request)

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        entries = await in_thread(transcripts.read, session)
        wanted = [each for each in entries if before is None or each.seq < before]
        shown = wanted[-size:]
        earlier = shown[0].seq if len(shown) < len(wanted) else None
        return TranscriptPage(tuple(shown), earlier)


@transaction.atomic
def _end_turn(session: Session, request: Request) -> None:
    requests.move(Request.objects.filter(pk=request.pk), Request.State.ANSWERED)
    words = _("This is the sample, so nothing ran. A real agent would go on now with your answer.")
    answer = request.agent_answer
    said = [part for each in answer.answers for part in each.parts]
    transcripts.go_on(session, "\n".join([*said, answer.text]).strip(), words)
    writer.apply(session, events.TurnEnded("completed", last_words=words))
