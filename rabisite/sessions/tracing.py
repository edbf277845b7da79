"""Finding out what became of a message that has left: only the agent's own record can say that the model has it."""

import contextlib

from django.utils import timezone

from rabisite.manager import wire
from rabisite.runtime import db
from rabisite.sessions import catalogue, drivers, sessions
from rabisite.sessions.conversation import ABSENT, CANCELLED, MODEL, REMOVED, Trace
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Session

State = Message.State


async def follow(message: Message) -> None:
    """Ask the agent, and record its answer. The message stays as it is while the agent cannot say."""
    if message.command:
        return
    if message.state == State.HANDED or message.is_uncertain(timezone.now()):
        with contextlib.suppress(AgentError):
            await db.write(record, message, await trace(message))


async def trace(message: Message) -> Trace:
    session = await sessions.known(message.session_id)
    return await drivers.of(session).trace(session, message)


async def ending_of(message: Message) -> str:
    """How the turn that took the message up has ended. Empty while it has not."""
    session = await sessions.known(message.session_id)
    return await drivers.of(session).ending_of(session, message)


def record(message: Message, found: Trace) -> None:
    place = found.place
    as_it_was = [message.state]
    if place == MODEL:
        message.move(State.RECEIVED, as_it_was, body="", place="", fault="", detail="")
        if message.pictures_of:
            message.pictures_of.note_pictures(are_shown=message.showing == Message.Showing.SHOWN)
    elif place in (CANCELLED, ABSENT):
        _record_loss(message, place)
    elif place == REMOVED:
        message.move(State.WITHDRAWN, as_it_was, place="", fault=Fault.REMOVED, delivery_id=_next_id(message))
    elif (message.state, message.place) != (State.HANDED, place):
        message.move(State.HANDED, as_it_was, place=place, fault="", detail="")


def _record_loss(message: Message, place: str) -> None:
    # A person may have walked away. A program that sent a prompt was told of the doubt, and decides itself.
    is_from_a_person = bool(message.feedback_id) or message.kind == Message.Kind.REPLY
    was_promised = message.state == State.HANDED or is_from_a_person
    state, delivery_id = State.REFUSED, message.delivery_id
    if message.may_resend and was_promised:
        state = State.QUEUED
    if place == CANCELLED:  # The agent would drop a repeat of that id.
        delivery_id = _next_id(message)
    fields = {"may_resend": False, "place": "", "fault": Fault.LOST, "detail": "", "delivery_id": delivery_id}
    if _was_stopped_at_its_terminal(message):
        fields["is_kept_back"] = True
    message.move(state, [message.state], **fields)


def _was_stopped_at_its_terminal(message: Message) -> bool:
    """Esc can drop a message that waited in the agent. Sending it again would undo that Esc."""
    session = catalogue.find(message.session_id)
    if not (session and session.is_in_terminal and session.reported == Session.State.IDLE):
        return False
    return session.ending == "aborted" and session.has_ended_since(message.started_at)


def _next_id(message: Message) -> str:
    suffix = f"-{message.attempt + 1}"
    return message.message_id[: wire.ID_LIMIT - len(suffix)] + suffix
