"""A session's inbox: its messages, in the order in which they were written.

A tool's result and a hook's answer enter the conversation at once. So they may carry a message only when nothing that
the user wrote earlier is still on another way.
"""

from dataclasses import dataclass

from rabisite.runtime import db
from rabisite.sessions import tracing
from rabisite.sessions.models import Message

State = Message.State


@dataclass(frozen=True)
class Inbox:
    ready: list[Message]  # These may go now, in this order.
    is_held_up: bool  # The model lacks something of the user's that is on another way.

    @property
    def is_empty(self) -> bool:
        return not (self.ready or self.is_held_up)


async def follow(session_id: str) -> None:
    """Find out what has become of those that have left. One that was lost is queued again, in its old place."""
    for message in await db.read(list, Message.objects.under_way().filter(session_id=session_id)):
        await tracing.follow(message)


def of(session_id: str, source: str, prompt: str = "") -> Inbox:
    """`prompt` is what begins the present turn. A message in it has arrived, whatever its row says."""
    ready = []
    for message in Message.objects.pending(source).filter(session_id=session_id):
        if message.state == State.QUEUED:
            ready.append(message)
        elif _is_on_another_way(message) and message.delivery_id not in prompt:
            return Inbox(ready, is_held_up=True)
    return Inbox(ready, is_held_up=False)


def _is_on_another_way(message: Message) -> bool:
    if message.kind == Message.Kind.PROMPT:
        return False
    return message.state != State.HANDED or message.is_in_agents_queue
