"""Handing a message to its session, at most once for each id. `tracing` finds out what becomes of it."""

import asyncio
import contextlib
import uuid
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from rabisite import manager
from rabisite.runtime import db, leases, tasks
from rabisite.sessions import drivers, sessions, tracing
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Session

State = Message.State

_MARGIN = timedelta(seconds=5)
_STARTED_AT = timezone.now()
_UNSETTLED = (State.SENDING, State.UNCERTAIN)
_NO_ERROR = {"fault": "", "detail": ""}
# The session does not have the message, and may take it later.
_PASSING = (Fault.AWAY, Fault.ASLEEP)


class IdInUse(Exception):
    """The id belongs to a message with another session or text."""

    def __init__(self, message: Message) -> None:
        super().__init__(message.message_id)
        self.message = message


async def send(message_id: str, session_id: str, body: str, sender: Mapping[str, str]) -> Message:
    """Hand `body` over now, or refuse it. An id is sent again only if it provably never arrived."""
    return await tasks.finish(_send(_new(message_id, session_id, body, sender, may_resend=True)))


def claim_prompt(message_id: str, session_id: str, body: str, sender: Mapping[str, str]) -> Message | None:
    """Take the right to send a prompt, in the caller's transaction. None if its id may have arrived already."""
    with contextlib.suppress(IdInUse):
        message, is_ours = _claim(_new(message_id, session_id, body, sender))
        if is_ours:
            return message
    return None


async def send_prompt(message: Message) -> None:
    """Hand a claimed prompt over. It is refused rather than wait behind a turn, or leave after its deadline."""
    await tasks.finish(_attempt(message, if_idle_until=message.deadline))


@transaction.atomic
def queue(message_id: str, session_id: str, body: str, sender: Mapping[str, str], **fields: Any) -> Message:
    """Keep a message until its session can take it. An id that is known already stays as it is."""
    if known := Message.objects.filter(message_id=message_id).first():
        return known
    message = _new(message_id, session_id, body, sender, may_resend=True, state=State.QUEUED, attempt=0, **fields)
    message.save()
    message.announce()
    return message


async def hand_over(message: Message) -> Message:
    """Try a queued message. It stays queued if its session cannot take it now."""
    if await db.write(_begin, message, [State.QUEUED]):
        await tasks.finish(_attempt(message, may_wait=True))
    return message


def note_handed(message: Message) -> bool:
    """A queued message goes to the model in a tool's result. Returns whether it was still queued."""
    with transaction.atomic():
        return _begin(message, [State.QUEUED]) and message.move(State.HANDED, _UNSETTLED)


def for_pictures_of(message: Message) -> Message:
    """A message for the pictures that a hook could not carry. If it is lost, they are still due."""
    follower = _new(f"pictures-{uuid.uuid4().hex[:16]}", message.session_id, "pictures", message.sender)
    follower.state, follower.pictures_of = State.HANDED, message
    follower.save()
    return follower


def declare(delivery_id: str, *, arrived: bool) -> None:
    """A hook has passed the message on, or a person has looked for it in its session."""
    for message in Message.objects.filter(Q(delivery_id=delivery_id) | Q(message_id=delivery_id)):
        if arrived:
            message.move(State.HANDED, _UNSETTLED, **_NO_ERROR)
        else:
            message.move(State.REFUSED, _UNSETTLED, fault=Fault.LOST, detail="")


def send_again(message: Message) -> None:
    """A person asks for it, after it was refused or withdrawn."""
    message.move(State.QUEUED, (State.REFUSED, State.WITHDRAWN), may_resend=True, is_kept_back=False, **_NO_ERROR)


def hurry(message: Message) -> None:
    """A person no longer wants a reply to wait for the end of the turn."""
    if message.kind == Message.Kind.REPLY and not message.command:
        message.move(State.QUEUED, [State.QUEUED], is_urgent=True)


@transaction.atomic
def keep_back(session_id: str) -> list[int]:
    """Refuse what is queued, and also what is under way, should that come back. Returns their keys."""
    own = Message.objects.filter(session_id=session_id, is_kept_back=False)
    found = list(own.under_way() | own.filter(state=State.QUEUED))
    for message in found:
        message.move(message.state, [message.state], is_kept_back=True)
    return [each.pk for each in found]


@transaction.atomic
def let_go(kept: Collection[int]) -> None:
    """Undo `keep_back`, for a turn that could not be stopped."""
    rows = Message.objects.filter(pk__in=kept)
    rows.update(is_kept_back=False)
    for message in rows.filter(state=State.REFUSED, fault=Fault.STOPPED):
        message.move(State.QUEUED, [State.REFUSED], **_NO_ERROR)


def refuse_for_ended(message: Message) -> None:
    message.move(State.REFUSED, [State.QUEUED], fault=Fault.ENDED, detail="")


def withdraw(message: Message) -> None:
    """A person takes back a message that the agent does not have."""
    message.move(State.WITHDRAWN, (State.QUEUED, State.REFUSED), fault=Fault.WITHDRAWN, detail="")


def replace(message: Message) -> None:
    """Its writer has decided otherwise. Only one that is already in the conversation still reaches the model."""
    message.move(message.state, [message.state], is_replaced=True)


async def recall(message: Message) -> None:
    """Take a replaced message out of its agent's queue, where the agent allows that."""
    with contextlib.suppress(AgentError):
        session = await sessions.known(message.session_id)
        await drivers.of(session).recall(session, message)
        await tracing.follow(message)


async def act_on(message: Message, action: str) -> bool:
    """What a person chose to do about a message. Returns whether there is such an action."""
    match action:
        case "again":
            await db.write(send_again, message)
        case "now":
            await db.write(hurry, message)
        case "withdraw":
            await db.write(withdraw, message)
        case "arrived" | "lost":
            await db.write(declare, message.delivery_id, arrived=action == "arrived")
        case "run":
            await tasks.finish(run_now(message))
        case _:
            return False
    return True


def is_due(message: Message, session: Session) -> bool:
    """Whether a queued message should leave now. A reply stays here during a turn, where it can be withdrawn."""
    if not (session.can_be_woken and session.host.is_connected):
        return False
    if message.is_urgent and session.can_be_steered:
        return True
    return not session.is_in_turn or (session.agent.has_queue and message.kind != Message.Kind.REPLY)


async def run_now(message: Message) -> None:
    """Wake the session in which a message is stranded."""
    session = await sessions.known(message.session_id)
    await drivers.of(session).run(session, message)
    await tracing.follow(message)


def budget() -> timedelta:
    """The longest that a send can take: finding the session, and then the call."""
    seconds = max(each.call_seconds() for each in drivers.every())
    return 2 * timedelta(seconds=seconds) + _MARGIN


async def mark_interrupted() -> None:
    """At a single process's start, mark the sends that the previous run left unfinished as uncertain."""
    if leases.is_alone():
        left = Message.objects.filter(state=State.SENDING, started_at__lt=_STARTED_AT)
        for message in await db.read(list, left):
            await db.write(message.move, State.UNCERTAIN, [State.SENDING])
    await asyncio.Event().wait()


def _new(message_id: str, session_id: str, body: str, sender: Mapping[str, str], **fields: Any) -> Message:
    now = timezone.now()
    return Message(
        message_id=message_id,
        delivery_id=message_id,
        session_id=session_id,
        body=body,
        sender=dict(sender),
        digest=manager.key_of(session_id, body),
        started_at=now,
        deadline=now,
        **fields,
    )


async def _send(wanted: Message) -> Message:
    message, is_ours = await db.write(_claim, wanted)
    if is_ours:
        await _attempt(message)
    elif message.is_uncertain(timezone.now()):
        await tracing.follow(message)
    return message


@transaction.atomic
def _claim(wanted: Message) -> tuple[Message, bool]:
    """The record under the wanted id, and whether this caller has the right to send it."""
    message = Message.objects.filter(message_id=wanted.message_id).first()
    if message is None:
        message, wanted.state, wanted.attempt = wanted, State.QUEUED, 0
        message.save()
    elif message.digest != wanted.digest and message.state != State.REFUSED:
        raise IdInUse(message)
    content = {name: getattr(wanted, name) for name in ("session_id", "body", "sender", "digest", "may_resend")}
    content["is_kept_back"] = False
    return message, _begin(message, (State.QUEUED, State.REFUSED), **content)


def _begin(message: Message, only_from: Collection[str], **fields: Any) -> bool:
    if message.showing:  # Those of an earlier attempt were lost with it.
        fields["showing"] = Message.Showing.DUE
    if message.kind != Message.Kind.PROMPT:
        fields["is_late"] = _is_overtaken(message)
    return message.begin(only_from, timezone.now(), budget(), place="", **_NO_ERROR, **fields)


def _is_overtaken(message: Message) -> bool:
    later = Message.objects.filter(session_id=message.session_id, pk__gt=message.pk).exclude(kind=Message.Kind.PROMPT)
    return later.filter(state__in=Message.WITH_AGENT, command="").exists()


async def _attempt(message: Message, *, may_wait: bool = False, if_idle_until: datetime | None = None) -> None:
    try:
        session = await _fit_session(message, if_idle_until)
    except AgentError as error:
        await _fail(message, error, is_uncertain=False, may_wait=may_wait)
        return
    try:
        await drivers.of(session).send(session, message, if_idle=bool(if_idle_until))
    except AgentError as error:
        await _fail(message, error, is_uncertain=error.is_uncertain, may_wait=may_wait)
        return
    # A message that cannot be traced is never sent again, so its text need not be kept.
    await _settle(message, State.HANDED, body=message.body if session.agent.can_trace else "")


async def _fit_session(message: Message, if_idle_until: datetime | None) -> Session:
    session = await sessions.known(message.session_id)
    if session.reported == Session.State.ARCHIVED:
        raise AgentError(Fault.ARCHIVED)
    # The deadline passed before the send began, for example during sleep.
    if if_idle_until and timezone.now() > if_idle_until:
        raise AgentError(Fault.TOO_LATE)
    return session


async def _fail(message: Message, error: AgentError, *, is_uncertain: bool, may_wait: bool) -> None:
    state, place = State.REFUSED, ""
    if may_wait and error.fault in _PASSING:
        state = State.QUEUED
    elif is_uncertain:
        state, place = State.UNCERTAIN, message.place
    await _settle(message, state, fault=error.fault, detail=error.detail, place=place)


async def _settle(message: Message, state: str, **fields: Any) -> None:
    if not await db.write(message.move, state, _UNSETTLED, **fields):
        await db.read(message.refresh_from_db)  # Something else has settled it.
