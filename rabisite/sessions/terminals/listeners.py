"""The site's end of `rabisite listen`, through which a terminal takes messages and Stop.

A listener calls again and again, and perhaps another process each time. So an order is
handed to it through a row: whoever changes that has it.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Collection
from datetime import timedelta

import msgspec
from django.core.cache import cache
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from rabisite.clients import site_access
from rabisite.manager import wire
from rabisite.runtime import db, live, tasks
from rabisite.runtime.strings import Json
from rabisite.sessions import answers, catalogue, events, messages, metering, topics, writer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.gauges import Gauges, Window
from rabisite.sessions.models import Message, Session, Whereabouts
from rabisite.sessions.steering import Prompt, SlashCommand
from rabisite.sessions.values import Milliseconds, moment

State, Place = Message.State, Message.Place

# No proxy lies between the site and its own machine, and each call costs the idle site time.
_WAIT_HERE_SECONDS = 900
_BELIEVED = timedelta(seconds=site_access.WAIT_SECONDS + 10)
_OUTCOME_SECONDS = 10
_COMMANDS_LIMIT = 1000
_FAULTS = (Fault.ASLEEP, Fault.NO_COMMAND, Fault.STOPPED, Fault.ENDED)

# For each call from this machine that waits in this process, its session.
_waiting_here: dict[object, str] = {}


class Outcome(wire.Wire, frozen=True):
    """What the terminal did with a prompt. Without a fault, it took it."""

    delivery_id: wire.Id
    fault: str = ""
    detail: str = ""


class MeasuredWindow(wire.Wire, frozen=True):
    minutes: int
    used_percent: float | None = None
    resets_at: Milliseconds = 0


class Measurement(wire.Wire, frozen=True):
    at: Milliseconds  # It may have waited for a site that was down.
    windows: tuple[MeasuredWindow, ...] = ()
    context_percent: float | None = None

    def as_gauges(self) -> Gauges:
        windows = tuple(Window(each.minutes, each.used_percent, moment(each.resets_at)) for each in self.windows)
        return Gauges(moment(self.at) or timezone.now(), windows, self.context_percent)


class Call(wire.Wire, frozen=True):
    session_id: wire.Id
    seconds: int = site_access.WAIT_SECONDS  # that the listener will wait
    outcome: Outcome | None = None  # of the last order
    commands: tuple[SlashCommand, ...] | None = None
    gauges: Measurement | None = None
    is_news: bool = False  # It waits for no order.
    has_left: bool = False


async def serve(call: Call, *, is_here: bool) -> Json:
    allowed = _WAIT_HERE_SECONDS if is_here else site_access.WAIT_SECONDS
    if call.outcome:
        await db.write(_note_outcome, call.outcome)
    if call.has_left:
        await db.write(_note_leaving, call.session_id)
        return {}
    return await _wait(call, min(call.seconds, allowed), is_here=is_here) | {"seconds": allowed}


async def offer(message: Message, prompt: Prompt) -> None:
    """Returns once the terminal has taken it."""
    topic = topics.message(message.session_id)
    own = Message.objects.filter(pk=message.pk, attempt=message.attempt)
    await cache.aset(_key_of(message), wire.dump(prompt), _OUTCOME_SECONDS)
    await db.write(message.move, State.SENDING, [State.SENDING], place=Place.OFFERED)
    offered = own.filter(place=Place.OFFERED)
    await answers.is_gone_soon(offered, topic, answers.TAKING_SECONDS)
    if await db.write(offered.update, place=""):  # No listener has taken it.
        await db.write(_stop_listening, message.session_id)
        raise AgentError(Fault.ASLEEP)
    unconfirmed = own.filter(state__in=(State.SENDING, State.UNCERTAIN), fault="")
    if not await answers.is_gone_soon(unconfirmed, topic, _OUTCOME_SECONDS):
        raise AgentError(Fault.GONE)
    refused = await db.read(own.filter(state=State.SENDING).first)
    if refused:
        raise refused.error


async def keep_believing() -> None:
    """The task that vouches for the listeners whose calls outlast `_BELIEVED`."""
    while True:
        await asyncio.sleep(site_access.WAIT_SECONDS)
        if _waiting_here:
            await db.write(_start_listening, set(_waiting_here.values()))


async def _wait(call: Call, seconds: int, *, is_here: bool) -> Json:
    session_id, deadline = call.session_id, asyncio.get_running_loop().time() + seconds
    watched = (topics.session(session_id), topics.message(session_id))
    with live.Subscription(*watched) as notices, contextlib.suppress(TimeoutError):
        # A listener can be ahead of the hook that opens its session.
        async with asyncio.timeout_at(deadline):
            while not await db.read(_open_terminals([session_id]).exists):
                await notices.take()
        if call.commands is not None:
            await db.write(_note_commands, session_id, call.commands)
        if call.gauges:
            await db.write(metering.record, session_id, call.gauges.as_gauges())
        if call.is_news:
            return {"isNoted": True}
        async with _listening(session_id, is_here=is_here):
            return await _next_order(session_id, notices, deadline)
    return {}


async def _next_order(session_id: str, notices: live.Subscription, deadline: float) -> Json:
    """Only the waiting runs out. An order that is being taken would be lost."""
    row = _open_terminals([session_id])
    offered = Message.objects.filter(session_id=session_id, state=State.SENDING, place=Place.OFFERED)
    # The listener of a killed terminal may have hung up only after this one came.
    while where := await db.read(row.exclude(listening_until=None).first):
        if where.is_stopping:
            await db.write(row.update, is_stopping=False)
            live.publish(topics.session(session_id))
            return {"stop": True}
        if await db.read(offered.exists):
            return await db.write(_take, offered)
        seconds_left = deadline - asyncio.get_running_loop().time()
        if seconds_left <= 0 or not await notices.take(seconds_left):
            break
    return {}


@contextlib.asynccontextmanager
async def _listening(session_id: str, *, is_here: bool) -> AsyncIterator[None]:
    await db.write(_start_listening, [session_id])
    call = object()
    if is_here:
        _waiting_here[call] = session_id
    try:
        yield
    except asyncio.CancelledError:  # It has hung up.
        tasks.spawn(db.write(_stop_listening, session_id))
        raise
    finally:
        _waiting_here.pop(call, None)


def _open_terminals(session_ids: Collection[str]) -> QuerySet[Whereabouts]:
    own = Whereabouts.objects.filter(session__session_id__in=session_ids, is_run_by_site=False)
    return own.exclude(session__reported=Session.State.ENDED)


@transaction.atomic
def _start_listening(session_ids: Collection[str]) -> None:
    rows, now = _open_terminals(session_ids), timezone.now()
    lapsed = list(rows.exclude(listening_until__gt=now).values_list("session__session_id", flat=True))
    rows.update(listening_until=now + _BELIEVED)
    live.publish_on_commit(topic for each in lapsed for topic in topics.all_of(each))


def _stop_listening(session_id: str) -> None:
    _open_terminals([session_id]).update(listening_until=None)
    live.publish(*topics.all_of(session_id))


@transaction.atomic
def _take(offered: QuerySet[Message]) -> Json:
    message = offered.first()
    if message is None:
        return {}
    prompt = cache.get(_key_of(message))
    if prompt is None:
        message.move(State.SENDING, [State.SENDING], place="", fault=Fault.ASLEEP)
        return {}
    message.move(State.SENDING, [State.SENDING], place="")
    return {"prompt": msgspec.json.decode(prompt)}


def _key_of(message: Message) -> str:
    return f"prompt:{message.pk}:{message.attempt}"


@transaction.atomic
def _note_outcome(outcome: Outcome) -> None:
    """A prompt can fail after it was taken, and the two reports can come in either order."""
    message = Message.objects.filter(delivery_id=outcome.delivery_id).first()
    if message is None or (message.state == State.SENDING and message.fault):
        return
    if not outcome.fault:
        messages.declare(outcome.delivery_id, arrived=True)
        return
    fault = Fault(outcome.fault) if outcome.fault in _FAULTS else Fault.REFUSED
    cause = {"place": "", "fault": fault, "detail": AgentError(fault, outcome.detail).detail}
    if message.state == State.SENDING:  # `offer` still waits, and raises it.
        message.move(State.SENDING, [State.SENDING], **cause)
    elif message.command or message.state != State.RECEIVED:
        message.move(State.REFUSED, (State.UNCERTAIN, *Message.WITH_AGENT), **cause)


@transaction.atomic
def _note_commands(session_id: str, commands: tuple[SlashCommand, ...]) -> None:
    if session := catalogue.find(session_id):
        writer.locate(session, slash_commands=msgspec.to_builtins(list(commands[:_COMMANDS_LIMIT])))


@transaction.atomic
def _note_leaving(session_id: str) -> None:
    """On this machine the site sees that itself, and also whether another terminal has the session."""
    session = catalogue.find(session_id)
    if session and session.is_in_terminal and not session.where.process:
        writer.apply(session, events.Closed())
