"""The hooks of Claude Code that wait on the site. Each calls again and again, and perhaps another process each time.

So an answer or a message is handed to them through its row: whoever changes that has it.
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
from rabisite.sessions import catalogue, message_cards, requests, topics
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks import permissions, reports
from rabisite.sessions.models import Message, Request, Session

Json = dict[str, Any]

AGAIN: Json = {"again": True}

_BELIEVED = timedelta(seconds=site_access.WAIT_SECONDS + 10)
_TAKING_SECONDS = 5
_START_SECONDS = 10  # A waiting hook can be ahead of the one that opens its session.


def next_call_by() -> datetime:
    return timezone.now() + _BELIEVED


async def wait_for_answer(request_id: str) -> Json:
    row = Request.objects.filter(fingerprint=request_id, channel=requests.HOOK)
    request = await db.read(row.first)
    if request is None:
        return {}
    with live.Subscription(topics.session(request.session_id)) as notices, contextlib.suppress(TimeoutError):
        async with _listening(row, request.session_id), asyncio.timeout(site_access.WAIT_SECONDS):
            while await db.read(row.filter(state=Request.State.OPEN).exists):
                await notices.take()
            return await db.write(_take_answer, row)
    return AGAIN


async def wait_for_message(session_id: str) -> Json:
    with live.Subscription(topics.session(session_id), topics.message(session_id)) as notices:
        if not await _has_started(session_id, notices):
            return {}
        row = Session.objects.filter(session_id=session_id).exclude(reported=Session.State.ENDED)
        offered = Message.objects.filter(session_id=session_id, state="sending", place=Message.Place.OFFERED)
        with contextlib.suppress(TimeoutError):
            async with _listening(row, session_id), asyncio.timeout(site_access.WAIT_SECONDS):
                while await db.read(row.exists):
                    if await db.read(offered.exists):
                        return await db.write(_take_message, offered)
                    await notices.take()
                    # The hook of a killed terminal may have hung up only after this one came.
                    if await db.read(row.filter(listening_until=None).exists):
                        return AGAIN
                return {}
    return AGAIN


def note_death(session_id: str) -> None:
    """On this machine the site sees that itself, and also whether another terminal has the session."""
    session = catalogue.find(session_id)
    if session and reports.is_ours(session) and not session.process:
        reports.end_session(session, timezone.now())


async def hand_answer(request: Request) -> None:
    row = Request.objects.filter(pk=request.pk)
    unsent = row.filter(state=Request.State.SENDING)
    if not await is_gone_soon(unsent, topics.session(request.session_id), _TAKING_SECONDS):
        untaken = {"reply": "", "verdict": "", "listening_until": timezone.now()}
        if await db.write(requests.move, unsent, Request.State.OPEN, **untaken):
            raise AgentError(Fault.UNANSWERABLE)
    if not await db.read(row.filter(state=Request.State.ANSWERED).exists):
        raise AgentError(Fault.ANSWERED)


async def offer_message(message: Message) -> None:
    """Returns once a hook has taken it."""
    await db.write(message.move, Message.State.SENDING, [Message.State.SENDING], place=Message.Place.OFFERED)
    offered = Message.objects.filter(pk=message.pk, place=Message.Place.OFFERED)
    if await is_gone_soon(offered, topics.message(message.session_id), _TAKING_SECONDS):
        return
    if await db.write(offered.update, place=""):
        await db.write(_stop_listening, Session.objects.filter(session_id=message.session_id), message.session_id)
        raise AgentError(Fault.ASLEEP)


async def is_gone_soon(rows: QuerySet[Any], topic: live.Topic, seconds: float) -> bool:
    with live.Subscription(topic) as notices, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while await db.read(rows.exists):
                await notices.take()
            return True
    return False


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
        live.publish_on_commit([topics.session(session_id), topics.transcript(session_id)])


def _stop_listening(row: QuerySet[Any], session_id: str) -> None:
    row.update(listening_until=timezone.now() if row.model is Request else None)
    live.publish(topics.session(session_id), topics.transcript(session_id))


async def _has_started(session_id: str, notices: live.Subscription) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_START_SECONDS):
            while not ((session := await db.read(catalogue.find, session_id)) and session.reported != "ended"):
                await notices.take()
            return reports.is_ours(session)
    return False


@transaction.atomic
def _take_answer(row: QuerySet[Request]) -> Json:
    request = row.filter(state=Request.State.SENDING).first()
    if request is None:
        return {}
    requests.move(row, Request.State.ANSWERED)
    if session := catalogue.find(request.session_id):
        reports.go_on(session)
    return {"output": permissions.output_for(request.agent_ask, request.agent_answer)}


@transaction.atomic
def _take_message(offered: QuerySet[Message]) -> Json:
    message = offered.first()
    if message is None:
        return AGAIN
    Message.objects.filter(pk=message.pk).update(place="")
    Session.objects.filter(session_id=message.session_id).update(listening_until=None)  # Waking uses the hook up.
    message.announce()
    return {"text": message_cards.for_a_terminal(message), "deliveryId": message.delivery_id}
