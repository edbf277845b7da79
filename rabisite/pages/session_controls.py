"""What the owner can do with a session now: its open requests, the replies on their way, and the reply box."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import Q

from plans.panel import deliveries, stopped_session
from plans.panel.deliveries import Delivery
from rabisite.manager import key_of
from rabisite.runtime import quick_sql
from rabisite.sessions import controls
from rabisite.sessions.models import Message, Request, Session

State = Message.State

_RECENT = timedelta(minutes=10)
_FEEDBACK = (Message.Kind.DECISION, Message.Kind.ANSWER, Message.Kind.COMMENT)


@dataclass
class SessionControls:
    session: Session
    requests: list[Request] = field(default_factory=list)
    outbox: list[tuple[Message, Delivery]] = field(default_factory=list)
    was_overtaken: bool = False  # The terminal's answer came a moment before one from here.
    nonce: str = field(default_factory=lambda: secrets.token_hex(12))

    @property
    def tag(self) -> str:
        return tag_of(self.session.session_id)

    @property
    def turn(self) -> str:
        return controls.turn_of(self.session)

    @property
    def takes_replies(self) -> bool:
        return controls.takes_replies(self.session)

    @property
    def resume_command(self) -> str:
        return stopped_session.resume_command(self.session)

    @property
    def takeover_command(self) -> str:
        """For a session that the site runs."""
        if not self.session.is_run_by_site or self.resume_command:
            return ""
        return stopped_session.command_for(self.session)


def tag_of(session_id: str) -> str:
    """Stands for the session in element ids."""
    return key_of(session_id)[:12]


def of(session: Session, now: datetime) -> SessionControls:
    found, session_id = SessionControls(session), session.session_id
    # What a host last reported is no longer known to wait once that is away.
    if session.state == Session.State.WAITING:
        found.requests = list(Request.objects.waiting_in(session_id))
    found.was_overtaken = quick_sql.has_rows(Request, session_id=session_id, needs_notice=True)
    unfinished = _unfinished(session_id, now) if quick_sql.has_rows(Message, session_id=session_id) else []
    for message in unfinished:
        # A command may begin no turn, and then nothing else shows that it has run.
        is_last_command = message.command and message is unfinished[-1]
        if message.state != State.RECEIVED or is_last_command or _began_this_turn(message, session):
            found.outbox.append((message, deliveries.of_message(message, session, now)))
    return found


def _unfinished(session_id: str, now: datetime) -> list[Message]:
    """What the user wrote, and those prompts that only a person can settle."""
    is_over = Q(state=State.RECEIVED) | Q(state=State.HANDED, body="")
    replies = Q(kind=Message.Kind.REPLY) & (~is_over | Q(started_at__gt=now - _RECENT))
    feedback = Q(kind__in=_FEEDBACK, pictures_of=None) & ~is_over
    doubts = Q(kind=Message.Kind.PROMPT, state=State.UNCERTAIN, source="")
    rows = Message.objects.filter(replies | feedback | doubts, session_id=session_id)
    return list(rows.exclude(state=State.WITHDRAWN).order_by("pk"))


def _began_this_turn(message: Message, session: Session) -> bool:
    return session.is_in_turn and not (session.ended_at and session.ended_at > message.started_at)
