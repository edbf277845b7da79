"""What the owner does to a session: answer its request, reply to it, stop it, or put it away."""

import contextlib

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone, translation

from rabisite.access.models import Act
from rabisite.manager import key_of, wire
from rabisite.runtime import db, live, tasks
from rabisite.sessions import drivers, messages, requests, sessions, topics
from rabisite.sessions.asks import AgentAnswer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Request, Session
from rabisite.sessions.runs import handover

State = Request.State

REPLY_LIMIT = 8000  # characters; one hook can carry that many


async def answer(request: Request, given: AgentAnswer, who: str) -> None:
    """Give the agent this answer, unless another came first. Raises an `AgentError` that says why not."""
    await tasks.finish(_answer(request, given, who))


async def _answer(request: Request, given: AgentAnswer, who: str) -> None:
    session = await sessions.fresh(request.session_id)  # The terminal may have answered a moment ago.
    await db.write(_claim, request, given)
    ours = Request.objects.filter(pk=request.pk, state=State.SENDING)
    try:
        await drivers.of(session).answer(session, request)
    except AgentError as error:
        # If it did arrive after all, the agent's next report closes the request.
        state = State.ELSEWHERE if error.fault == Fault.ANSWERED else State.OPEN
        await db.write(requests.move, ours, state, reply="", verdict="")
        raise
    await db.write(requests.move, ours, State.ANSWERED)
    subject = f"{request.session_id} / {request.kind} {request.agent_ask.tool}".strip()
    await db.write(Act.objects.create, who=who, kind=Act.Kind.ANSWER, subject=subject, detail=given.verdict)


@transaction.atomic
def _claim(request: Request, given: AgentAnswer) -> None:
    """Of several answers, the one that changes the row counts."""
    request.refresh_from_db()
    if request.is_open and not request.can_be_answered_here:
        raise AgentError(Fault.UNANSWERABLE)
    still_open = Request.objects.filter(pk=request.pk, state=State.OPEN)
    if not requests.move(still_open, State.SENDING, reply=wire.dump(given), verdict=given.verdict):
        raise AgentError(Fault.ANSWERED)
    request.refresh_from_db()


@transaction.atomic
def reply(session: Session, text: str, nonce: str) -> Message:
    """It resumes an ended session. The same form with the same text is one message, however often it is posted."""
    handover.to_the_site(session.session_id)
    message_id = "reply-" + key_of(session.session_id, nonce, text)[:16]
    about = {"kind": Message.Kind.REPLY, "language": translation.get_language()}
    return messages.queue(message_id, session.session_id, text, {"type": "user"}, **about)


async def stop(session_id: str, turn: str) -> bool:
    """Stop the turn that the user saw. Returns whether that was still running."""
    session = await sessions.fresh(session_id)
    if not session.is_in_turn or turn != turn_of(session):
        return False
    await drivers.of(session).stop(session)
    with contextlib.suppress(AgentError):
        await sessions.fresh(session_id)
    return True


def turn_of(session: Session) -> str:
    return str(session.ended_seq or 0)


def dismiss_failure(session: Session, turn: str) -> None:
    if turn == turn_of(session):
        Session.objects.filter(pk=session.pk).update(dismissed_at=session.ended_at or timezone.now())
        live.publish(*topics.all_of(session.session_id))


def archive(rows: QuerySet[Session], *, is_wanted: bool = True) -> None:
    """Take sessions off the list until their next turn. The agent keeps them."""
    rows.update(archived_at=timezone.now() if is_wanted else None)
    live.publish(topics.HOSTS)
