"""A session's inbox: its messages, in the order in which they were written.

A tool's result and a hook's answer enter the conversation at once. So they may carry a message only when nothing that
the user wrote earlier is still on another way.
"""

from dataclasses import dataclass, field
from datetime import timedelta

from django.utils import timezone

from rabisite.runtime import db
from rabisite.sessions import catalogue, tracing
from rabisite.sessions.models import Message

State = Message.State

_WRITING_TAKES = timedelta(seconds=5)  # until a transcript shows where a message is


@dataclass
class Inbox:
    ready: list[Message] = field(default_factory=list)  # These may go now, in this order.
    is_held_up: bool = False  # The model lacks something of the user's that is on another way.
    is_steered: bool = False  # An urgent reply enters the turn once the running tool has ended.

    @property
    def is_empty(self) -> bool:
        return not (self.ready or self.is_held_up or self.is_steered)


async def follow(session_id: str) -> None:
    """Find out what has become of those that have left. One that was lost is queued again, in its old place."""
    for message in await db.read(list, Message.objects.under_way().filter(session_id=session_id)):
        await tracing.follow(message)


def of(session_id: str, source: str, prompt: str = "") -> Inbox:
    """For a hook. `prompt` is what begins the present turn. A message in it has arrived, whatever its row says."""
    found, pending = Inbox(), _pending(session_id, source)
    session = catalogue.find(session_id) if pending else None
    can_be_woken = bool(session and session.can_be_woken)
    for message in pending:
        if message.command and not can_be_woken:
            continue  # It cannot run for now, and must not keep the rest back for good.
        if message.state != State.QUEUED:
            found.is_held_up = _is_on_another_way(message) and message.delivery_id not in prompt
        elif message.kind == Message.Kind.REPLY and can_be_woken:
            found.is_held_up = True  # The sender gives it as the user's own message.
        else:
            found.ready.append(message)
        if found.is_held_up:
            break
    return found


def for_a_tool(session_id: str, source: str) -> Inbox:
    """The model hears nothing of a reply that waits for the turn's end, unless that keeps something else back."""
    found, pending = Inbox(), _pending(session_id, source)
    session = catalogue.find(session_id) if pending else None
    can_be_steered = bool(session and session.can_be_steered)
    is_behind_a_reply = False
    for message in pending:
        if can_be_steered and _is_about_to_enter(message):
            break
        if message.state != State.QUEUED:
            found.is_held_up = _is_on_another_way(message)
        elif message.waits_for_turns_end:
            is_behind_a_reply = True
        elif is_behind_a_reply and not message.is_urgent:
            found.is_held_up = True
        else:
            found.ready.append(message)
        if found.is_held_up:
            break
    found.is_steered = can_be_steered and any(map(_is_about_to_enter, pending))
    return found


def has_queued(session_id: str, source: str) -> bool:
    return any(each.state == State.QUEUED for each in _pending(session_id, source))


def _pending(session_id: str, source: str) -> list[Message]:
    return list(Message.objects.pending(source).filter(session_id=session_id))


def _is_about_to_enter(message: Message) -> bool:
    if not message.is_urgent or message.state == State.UNCERTAIN:
        return False
    if message.state != State.HANDED or message.place == Message.Place.QUEUE:
        return True
    return not message.place and timezone.now() - message.started_at < _WRITING_TAKES


def _is_on_another_way(message: Message) -> bool:
    if message.kind == Message.Kind.PROMPT:
        return False
    return message.state != State.HANDED or message.is_in_agents_queue
