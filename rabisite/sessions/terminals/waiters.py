"""The hooks that wait on the site. Each calls again and again, and perhaps another process each time.

So a message is handed to them through its row: whoever changes that has it.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from rabisite.clients import site_access
from rabisite.runtime import db, live, tasks
from rabisite.runtime.strings import Json
from rabisite.sessions import answers, catalogue, events, local_agents, message_cards, requests, topics, writer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Request, Session, Whereabouts

AGAIN: Json = {"again": True}

_BELIEVED = timedelta(seconds=site_access.WAIT_SECONDS + 10)
_START_SECONDS = 10  # A waiting hook can be ahead of the one that opens its session.


def next_call_by() -> datetime:
    return timezone.now() + _BELIEVED


async def wait_for_answer(request_id: str) -> Json:
    row = Request.objects.filter(fingerprint=request_id, channel=requests.HOOK)
    request = await db.read(row.first)
    if request is None or not (session := await db.read(catalogue.find, request.session_id)):
        return {}
    with contextlib.suppress(TimeoutError):
        async with _listening(row, request.session_id), asyncio.timeout(site_access.WAIT_SECONDS):
            answer, agent = await answers.wait_for(request), local_agents.named(session.agent.key)
            if not (answer and agent):
                return {}
            return {"output": agent.answer_output(request.agent_ask, answer)}
    return AGAIN


async def wait_for_message(session_id: str) -> Json:
    with live.Subscription(topics.session(session_id), topics.message(session_id)) as notices:
        if not await _has_started(session_id, notices):
            return {}
        row = _whereabouts_of(session_id).exclude(session__reported=Session.State.ENDED)
        with contextlib.suppress(TimeoutError):
            async with _listening(row, session_id), asyncio.timeout(site_access.WAIT_SECONDS):
                return await _next_order(session_id, row, notices)
    return AGAIN


def note_death(session_id: str) -> None:
    """On this machine the site sees that itself, and also whether another terminal has the session."""
    session = catalogue.find(session_id)
    if session and session.is_in_terminal and not session.where.process:
        writer.apply(session, events.Closed())


async def offer_message(message: Message) -> None:
    """Returns once a hook has taken it."""
    await db.write(message.move, Message.State.SENDING, [Message.State.SENDING], place=Message.Place.OFFERED)
    offered = Message.objects.filter(pk=message.pk, place=Message.Place.OFFERED)
    if await answers.is_gone_soon(offered, topics.message(message.session_id), answers.TAKING_SECONDS):
        return
    if await db.write(offered.update, place=""):
        await db.write(_stop_listening, _whereabouts_of(message.session_id), message.session_id)
        raise AgentError(Fault.ASLEEP)


async def _next_order(session_id: str, row: QuerySet[Whereabouts], notices: live.Subscription) -> Json:
    offered = Message.objects.filter(session_id=session_id, state="sending", place=Message.Place.OFFERED)
    while where := await db.read(row.first):
        # The hook of a killed terminal may have hung up only after this one came.
        if where.listening_until is None:
            return AGAIN
        if where.is_stopping:
            await db.write(row.update, is_stopping=False, listening_until=None)
            live.publish(topics.session(session_id))
            return {"stop": True}
        if await db.read(offered.exists):
            return await db.write(_take_message, offered)
        await notices.take()
    return {}


def _whereabouts_of(session_id: str) -> QuerySet[Whereabouts]:
    return Whereabouts.objects.filter(session__session_id=session_id)


@contextlib.asynccontextmanager
async def _listening(row: QuerySet[Any], session_id: str) -> AsyncIterator[None]:
    await db.write(_start_listening, row, session_id)
    try:
        yield
    except asyncio.CancelledError:  # The hook has hung up.
        tasks.spawn(db.write(_stop_listening, row, session_id))
        raise


@transaction.atomic
def _start_listening(row: QuerySet[Any], session_id: str) -> None:
    was_listening = row.filter(listening_until__gt=timezone.now()).exists()
    if row.update(listening_until=next_call_by()) and not was_listening:
        live.publish_on_commit(topics.all_of(session_id))


def _stop_listening(row: QuerySet[Any], session_id: str) -> None:
    if row.model is Request:  # Without a time, a request is one that needs no hook.
        row.update(listening_until=timezone.now())
    else:
        row.update(listening_until=None)
    live.publish(*topics.all_of(session_id))


async def _has_started(session_id: str, notices: live.Subscription) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            while True:
                session = await db.read(catalogue.find, session_id)
                if session and session.reported != Session.State.ENDED:
                    return session.is_in_terminal
                await notices.take()
    return False


@transaction.atomic
def _take_message(offered: QuerySet[Message]) -> Json:
    message = offered.first()
    if message is None:
        return AGAIN
    Message.objects.filter(pk=message.pk).update(place="")
    _whereabouts_of(message.session_id).update(listening_until=None)  # Waking uses the hook up.
    message.announce()
    return {"text": message_cards.for_a_terminal(message), "deliveryId": message.delivery_id}
