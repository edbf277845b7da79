"""The task that hands queued messages over when their sessions can take them, and follows each to the model."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.utils import timezone

from rabisite.runtime import db, live
from rabisite.runtime.pictures import Pictures
from rabisite.sessions import catalogue, drivers, messages, topics, tracing
from rabisite.sessions.models import Message, Session

State = Message.State

_GATHER_SECONDS = 0.1
_SOON_SECONDS, _LATER_SECONDS = 2, 30
_RECENT = timedelta(minutes=2)


class Plans:
    """What the sender needs from the room above, which replaces `plans` with its own."""

    changes: tuple[live.Topic, ...] = ()  # After one of these, `source` may differ.

    def source(self) -> str:
        """The present Manager. A message about another's plan waits."""
        return ""

    async def pictures_of(self, message: Message) -> Pictures:
        return Pictures()


plans = Plans()


async def run() -> None:
    with live.Subscription(topics.ANY_MESSAGE, topics.ANY_TRANSCRIPT, topics.HOSTS, *plans.changes) as notices:
        received: Collection[live.Topic] = [topics.HOSTS]
        while True:
            work = await db.read(_open_messages)
            sessions = await db.read(catalogue.among, work.keys())
            due = [each for each in work if _is_due(sessions.get(each), work[each], received)]
            await asyncio.gather(*(_serve(sessions.get(each), work[each]) for each in due))
            await asyncio.sleep(_GATHER_SECONDS)
            received = await _next_notices(notices, work)


def _open_messages() -> dict[str, list[Message]]:
    """By session, in the order in which they were written."""
    found = defaultdict(list)
    for message in Message.objects.pending(plans.source()).exclude(session_id=""):
        found[message.session_id].append(message)
    return found


async def _next_notices(notices: live.Subscription, work: dict[str, list[Message]]) -> list[live.Topic]:
    """The notices that concern a message, or none if it is time to look anyway."""
    since, seconds = timezone.now() - _RECENT, _LATER_SECONDS
    if any(each.started_at > since for waiting in work.values() for each in waiting):
        seconds = _SOON_SECONDS
    look_at = time.monotonic() + seconds
    while received := await notices.take(max(0, look_at - time.monotonic()) if work else None):
        if relevant := [each for each in received if each[0] != topics.ANY_TRANSCRIPT[0] or each[1] in work]:
            return relevant
    return []


def _is_due(session: Session | None, waiting: list[Message], received: Collection[live.Topic]) -> bool:
    if received:
        return any(each[1:] in ((), (waiting[0].session_id,)) for each in received)
    if session and session.agent.can_trace and not session.agent.announces_messages:
        return True
    # No notice comes when a deadline passes, so check.
    return any(each.state != State.HANDED for each in waiting)


async def _serve(session: Session | None, waiting: list[Message]) -> None:
    """A session hears messages in the order in which they were written."""
    for message in waiting:
        await tracing.follow(message)
        if message.is_replaced and message.is_in_agents_queue:
            await messages.recall(message)
    for message in waiting:
        if session and message.state == State.QUEUED and not messages.is_due(message, session):
            return  # It waits for the end of the turn, for the session's next hook, or for its host to reconnect.
        if message.state == State.QUEUED and not (message.fault and _was_just_tried(message)):
            if message.showing and session and drivers.of(session).carries_pictures(session):
                message.pictures = await plans.pictures_of(message)
            await messages.hand_over(message)
        if message.state in (State.QUEUED, State.SENDING, State.UNCERTAIN):
            return


def _was_just_tried(message: Message) -> bool:
    """Prevents a busy loop: a host that has just died still counts as connected for a moment."""
    return abs(timezone.now() - message.started_at).total_seconds() < _SOON_SECONDS / 2
