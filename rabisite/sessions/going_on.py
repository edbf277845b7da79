"""Whether a session is to go on by itself, after a usage limit or a restart of the site. A room above sends for it."""

from collections.abc import Callable
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from rabisite.manager import key_of
from rabisite.sessions import catalogue, events, writer
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.models import Message, Session

# One that could not go on for this long waits for a person, since its work may have been overtaken.
LAPSES_AFTER = timedelta(days=3)


def _never(session_id: str) -> bool:
    return False


is_a_task: Callable[[str], bool] = _never  # The room above replaces it.


def waiting() -> QuerySet[Session]:
    """Those that the site is to send for, in the order in which they stopped."""
    return catalogue.rows().filter(goes_on_at__isnull=False).order_by("ended_at", "pk")


def message_id_of(session: Session) -> str:
    """It names the end of the last turn, so that one end is followed by one message."""
    return "resume-" + key_of(session.session_id, session.ended_seq)[:20]


def message_of(session: Session) -> Message | None:
    return Message.objects.filter(message_id=message_id_of(session)).first()


def has_left(session: Session) -> bool:
    """Whether the message that follows its last end has left for the agent, or may have."""
    message = message_of(session)
    return message is not None and (message.was_handed or not message.is_void)


def end_turn(session: Session, end: events.TurnEnded, alive_at: datetime) -> None:
    """Of a session that the site runs. `alive_at` is when its process was last known to be there."""
    may_be_resumed = end.ending == "interrupted" and _may_be_resumed(session)
    writer.apply(session, end)
    if session.where.is_stopping:
        return
    if end.ending == LIMITED:
        writer.apply(session, events.AwaitsReset())
    elif may_be_resumed:
        writer.apply(session, events.AwaitsRestart(alive_at))


@transaction.atomic
def ask_for(session: Session, turn: str) -> bool:
    """A person wants it to go on after the limit that they saw. Returns whether it will."""
    session.reload()
    if turn == str(session.ended_seq) and session.can_be_told_to_go_on:
        writer.apply(session, events.AwaitsReset())
    return session.will_go_on


@transaction.atomic
def cancel(session_id: str) -> bool:
    """Returns whether it was to go on, and now will not."""
    session = waiting().filter(session_id=session_id).first()
    if session is None or has_left(session):
        return False
    writer.apply(session, events.StaysPut())
    return True


def _may_be_resumed(session: Session) -> bool:
    """A turn that itself followed an interruption may be what brings the site down."""
    is_second_try = session.ending == "interrupted" and has_left(session)
    return is_a_task(session.session_id) and not is_second_try
