"""The task that hands queued messages over when their sessions can take them, and follows each to the model."""

import asyncio

from django.db.models import QuerySet
from django.utils import timezone

from rabisite.runtime import db, live, pictures, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.pictures import Pictures
from rabisite.sessions import attachments, catalogue, drivers, messages, topics, tracing
from rabisite.sessions.models import Message, Session

State = Message.State

_GATHER_SECONDS = 0.1
_FIRST_PAUSE_SECONDS, _DOUBLINGS = 0.125, 4
_SOON_SECONDS, _LATER_SECONDS = 2, 30
_RECENT_SECONDS = 120


class Plans:
    """What the sender needs from the room above, which replaces `plans` with its own."""

    changes: tuple[live.Topic, ...] = ()  # After one of these, `source` may differ.

    def source(self) -> str:
        """The present Manager. A message about another's plan waits."""
        return ""

    async def pictures_of(self, message: Message, room: int) -> Pictures:
        return Pictures()


plans = Plans()


async def run() -> None:
    await tasks.race(_attend_to_all(), attachments.drop_old_regularly())


async def pictures_of(message: Message, room: int) -> Pictures:
    if message.attachments:
        return await in_thread(attachments.pictures_of, message, room)
    return await plans.pictures_of(message, room)


async def _attend_to_all() -> None:
    """Each session has a task of its own, so that a slow agent holds up no other."""
    attended: set[str] = set()

    async def attend(session_id: str) -> None:
        await _attend(session_id)
        attended.remove(session_id)
        notices.put(topics.message(session_id))  # One may have been queued since its last look.

    with live.Subscription(topics.ANY_MESSAGE, topics.HOSTS, *plans.changes) as notices:
        async with asyncio.TaskGroup() as group:
            while True:
                for session_id in await db.read(_sessions_with_messages) - attended:
                    attended.add(session_id)
                    group.create_task(attend(session_id))
                await notices.take()


async def _attend(session_id: str) -> None:
    """Until the session has no message that is queued or under way."""
    watched = (topics.message(session_id), topics.session(session_id), topics.HOSTS, *plans.changes)
    with live.Subscription(*watched) as changes, live.Subscription(topics.transcript(session_id)) as lines:
        while True:
            session, waiting = await db.read(_look_up, session_id)
            if not waiting:
                return
            await _serve(session, waiting)
            await tasks.race(changes.take(_seconds_to_next_look(session, waiting)), _gathered(lines))


async def _gathered(lines: live.Subscription) -> None:
    """A transcript can grow many times a second."""
    await asyncio.sleep(_GATHER_SECONDS)
    await lines.take()


def _pending() -> QuerySet[Message]:
    return Message.objects.pending(plans.source()).exclude(session_id="")


def _sessions_with_messages() -> set[str]:
    return set(_pending().values_list("session_id", flat=True))


def _look_up(session_id: str) -> tuple[Session | None, list[Message]]:
    return catalogue.find(session_id), list(_pending().filter(session_id=session_id))


def _seconds_to_next_look(session: Session | None, waiting: list[Message]) -> float | None:
    """No notice comes when a pause or a deadline passes, and only some agents announce their messages."""
    if pauses := [pause for each in waiting if (pause := _pause_left(each))]:
        return min(pauses)
    must_be_asked = session and session.agent.can_trace and not session.agent.announces_messages
    if not must_be_asked and all(each.state == State.HANDED for each in waiting):
        return None
    if min(map(_seconds_since_tried, waiting)) < _RECENT_SECONDS:
        return _SOON_SECONDS
    return _LATER_SECONDS


async def _serve(session: Session | None, waiting: list[Message]) -> None:
    """A session hears messages in the order in which they were written, but for those that are urgent."""
    for message in waiting:
        await tracing.follow(message)
        if message.is_replaced and message.is_in_agents_queue:
            await messages.recall(message)
        if session and _has_outlived(message, session):
            await db.write(messages.refuse_for_ended, message)
    is_behind = False  # one that waits for the turn's end, the session's next hook, or its host
    for message in waiting:
        if message.state == State.QUEUED:
            is_due = session is None or messages.is_due(message, session)
            if not is_due or (is_behind and not message.is_urgent):
                is_behind = True
                continue
            if not _pause_left(message):
                await _hand_over(message, session)
        if message.state in (State.QUEUED, State.SENDING, State.UNCERTAIN):
            return


def _has_outlived(message: Message, session: Session) -> bool:
    """A plan's message waits for the session that the plan gets next. A reply was meant for this one, now."""
    is_a_waiting_reply = message.kind == Message.Kind.REPLY and message.state == State.QUEUED
    return is_a_waiting_reply and session.reported == Session.State.ENDED


async def _hand_over(message: Message, session: Session | None) -> None:
    if message.showing and session and drivers.of(session).carries_pictures(session):
        message.pictures = await pictures_of(message, pictures.ROOM)
    await messages.hand_over(message)


def _pause_left(message: Message) -> float:
    """Prevents a busy loop: a host that has just died still counts as connected for a moment."""
    if message.state != State.QUEUED or not message.fault:
        return 0
    pause = _FIRST_PAUSE_SECONDS * 2.0 ** min(message.attempt - 1, _DOUBLINGS)
    return max(0, pause - _seconds_since_tried(message))


def _seconds_since_tried(message: Message) -> float:
    return abs(timezone.now() - message.started_at).total_seconds()
