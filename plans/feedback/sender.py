"""The task that hands queued messages over when their sessions can take them, and follows each to the model."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from plans import topics
from plans.cache import details, freshness
from plans.feedback import files
from plans.models import PlanKey, Submission
from rabisite.runtime import db, live
from rabisite.sessions import catalogue, messages, tracing
from rabisite.sessions import topics as host_topics
from rabisite.sessions.models import Message, Session

State = Message.State

_GATHER_SECONDS = 0.1
_SOON_SECONDS, _LATER_SECONDS = 2, 30
_RECENT = timedelta(minutes=2)
_EVERYTHING = {topics.HOSTS, topics.STATE}


async def run() -> None:
    with live.Subscription(host_topics.ANY_MESSAGE, host_topics.ANY_TRANSCRIPT, *_EVERYTHING) as notices:
        received: Collection[live.Topic] = _EVERYTHING
        while True:
            work = await db.read(_open_messages)
            sessions = await db.read(catalogue.among, work.keys())
            due = [each for each in work if _is_due(sessions.get(each), work[each], received)]
            await asyncio.gather(*(_serve(sessions.get(each), work[each]) for each in due))
            await asyncio.sleep(_GATHER_SECONDS)
            received = await _next_notices(notices, work)


async def finish_interrupted() -> None:
    """Feedback may have reached the Manager just before the site stopped. Reading its plan queues the message."""
    with live.Subscription(topics.READY, topics.STATE) as notices:
        while True:
            for key in await db.read(_plans_with_unqueued_feedback):
                await asyncio.shield(details.refresh(key))
            is_owed = await db.read(Submission.objects.filter(owes_message=True, state=Submission.State.DONE).exists)
            await notices.take(_LATER_SECONDS if is_owed else None)


def _plans_with_unqueued_feedback() -> set[PlanKey]:
    rows: QuerySet[Submission] = Submission.objects.filter(owes_message=True, source=freshness.read().source)
    may_have_arrived = rows.exclude(state__in=(Submission.State.REFUSED, Submission.State.DISMISSED))
    return {PlanKey(*each) for each in may_have_arrived.values_list(*PlanKey._fields)}


def _open_messages() -> dict[str, list[Message]]:
    """By session, in the order in which they were written."""
    found = defaultdict(list)
    for message in Message.objects.pending(freshness.read().source).exclude(session_id=""):
        found[message.session_id].append(message)
    return found


async def _next_notices(notices: live.Subscription, work: dict[str, list[Message]]) -> list[live.Topic]:
    """The notices that concern a message, or none if it is time to look anyway."""
    since = timezone.now() - _RECENT
    is_recent = any(each.started_at > since for waiting in work.values() for each in waiting)
    look_at = time.monotonic() + (_SOON_SECONDS if is_recent else _LATER_SECONDS)
    while received := await notices.take(max(0, look_at - time.monotonic()) if work else None):
        if relevant := [each for each in received if each[0] != host_topics.ANY_TRANSCRIPT[0] or each[1] in work]:
            return relevant
    return []


def _is_due(session: Session | None, waiting: list[Message], received: Collection[live.Topic]) -> bool:
    if received:
        return any(each in _EVERYTHING or each[1:] == (waiting[0].session_id,) for each in received)
    if session and session.host.driver.can_trace and not session.host.driver.announces_messages:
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
            if message.showing and session and session.host.driver.takes_pictures:
                message.pictures = await files.pictures_of(message)
            await messages.hand_over(message)
        if message.state in (State.QUEUED, State.SENDING, State.UNCERTAIN):
            return


def _was_just_tried(message: Message) -> bool:
    """Prevents a busy loop: a host that has just died still counts as connected for a moment."""
    return abs(timezone.now() - message.started_at).total_seconds() < _SOON_SECONDS / 2
