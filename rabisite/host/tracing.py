"""Finding out what became of a message that has left: only the agent's own record can say that the model has it."""

import asyncio
import contextlib
from datetime import datetime, timedelta

from django.utils import timezone

from rabisite.host import sessions
from rabisite.host.conversation import Trace
from rabisite.host.errors import Fault, HostError
from rabisite.host.hooks import transcript_file
from rabisite.host.models import Message, Session
from rabisite.manager import wire
from rabisite.runtime import db

State, Place = Message.State, Message.Place

# Places that a trace can name, beside those of `Message.Place`.
MODEL, CANCELLED, REMOVED, ABSENT = "model", "cancelled", "removed", "absent"

_WRITING_TAKES = timedelta(seconds=10)  # An agent with hooks writes its transcript a little later.


async def follow(message: Message) -> None:
    """Ask the agent, and record its answer. The message stays as it is while the agent cannot say."""
    if message.state == State.HANDED or message.is_uncertain(timezone.now()):
        with contextlib.suppress(HostError):
            await db.write(record, message, await trace(message))


async def trace(message: Message) -> Trace:
    session = await sessions.known(message.session_id)
    if session.host.is_hooked:
        return await asyncio.to_thread(_trace_in_transcript, session, message, timezone.now())
    asked = {"sessionId": message.session_id, "promptId": message.delivery_id}
    return await sessions.bridge_of(session).call("trace", asked, Trace)


async def ending_of(message: Message) -> str:
    """How the turn that took the message up has ended. Empty while it has not."""
    session = await sessions.known(message.session_id)
    if not session.host.is_hooked:
        return (await trace(message)).ending
    return session.ending if session.ended_at and session.ended_at > message.started_at else ""


def record(message: Message, found: Trace) -> None:
    place = found.place or _place_by_an_older_bridge(found)
    as_it_was = [message.state]
    if place == MODEL:
        message.move(State.RECEIVED, as_it_was, body="", place="", fault="", detail="")
    elif place in (CANCELLED, ABSENT):
        _record_loss(message, place)
    elif place == REMOVED:
        message.move(State.WITHDRAWN, as_it_was, place="", fault=Fault.REMOVED, delivery_id=_next_id(message))
    elif (message.state, message.place) != (State.HANDED, place):
        message.move(State.HANDED, as_it_was, place=place, fault="", detail="")


def _record_loss(message: Message, place: str) -> None:
    # Whoever was told that a send is uncertain decides on it themselves. Feedback is the site's to deliver.
    was_promised = message.state == State.HANDED or bool(message.feedback_id)
    state = State.QUEUED if message.may_resend and was_promised else State.REFUSED
    delivery_id = _next_id(message) if place == CANCELLED else message.delivery_id
    fields = {"may_resend": False, "place": "", "fault": Fault.LOST, "detail": "", "delivery_id": delivery_id}
    message.move(state, [message.state], **fields)


def _next_id(message: Message) -> str:
    suffix = f"-{message.attempt + 1}"
    return message.message_id[: wire.ID_LIMIT - len(suffix)] + suffix


def _place_by_an_older_bridge(found: Trace) -> str:
    """It says "arrived" of a message that was cancelled too, so only a completed turn proves anything."""
    if not found.arrived:
        return ABSENT
    return MODEL if found.ending == "completed" else ""


def _trace_in_transcript(session: Session, message: Message, now: datetime) -> Trace:
    has_spoken = bool(session.spoke_at and session.spoke_at > message.started_at)
    try:
        is_there, is_answered = transcript_file.look_for(session.transcript, message.delivery_id)
    except HostError:
        if message.state == State.HANDED and has_spoken:  # Without a transcript, that is all that can be known.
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
