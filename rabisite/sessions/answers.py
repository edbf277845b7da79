"""The way of an answer, or of Stop, to an agent that waits for it on the site: a hook, or a run.

The two may be in different processes, so it passes through a row. Whoever changes that has it.
"""

import asyncio
import contextlib
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from rabisite.runtime import db, live
from rabisite.sessions import catalogue, events, requests, states, topics, writer
from rabisite.sessions.asks import AgentAnswer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Request, Session, Whereabouts

State = Request.State

TAKING_SECONDS = 5

_LOOK_SECONDS = 2  # A notice from another process can be lost.


async def hand_over(request: Request) -> None:
    """Returns once the agent has taken the answer that the row holds."""
    row = Request.objects.filter(pk=request.pk)
    unsent = row.filter(state=State.SENDING)
    if not await is_gone_soon(unsent, topics.session(request.session_id), TAKING_SECONDS):
        untaken = {"reply": "", "verdict": "", "listening_until": timezone.now()}
        if await db.write(requests.move, unsent, State.OPEN, **untaken):
            raise AgentError(Fault.UNANSWERABLE)
    if not await db.read(row.filter(state=State.ANSWERED).exists):
        raise AgentError(Fault.ANSWERED)


async def wait_for(request: Request) -> AgentAnswer | None:
    """None if the request ends in another way."""
    row = Request.objects.filter(pk=request.pk)
    with live.Subscription(topics.session(request.session_id)) as notices:
        while True:
            state = await db.read(row.values_list("state", flat=True).first)
            if state == State.OPEN:
                await notices.take(_LOOK_SECONDS)
            elif state != State.SENDING:
                return None
            elif answer := await db.write(_take, request):
                return answer


@transaction.atomic
def end(session_id: str, rows: QuerySet[Request], state: str) -> None:
    """The session works again, unless another request still waits."""
    if requests.move(rows, state) and (session := catalogue.find(session_id)):
        writer.apply(session, events.WentOn())


async def order_stop(session: Session, seconds: float) -> None:
    row = Whereabouts.objects.filter(session=session)
    await db.write(row.update, is_stopping=True)
    live.publish(topics.session(session.session_id))
    unheeded = row.filter(is_stopping=True, session__reported__in=states.IN_TURN)
    try:
        if not await is_gone_soon(unheeded, topics.session(session.session_id), seconds):
            raise AgentError(Fault.TIMEOUT)
    finally:
        await db.write(row.update, is_stopping=False)  # It must not stop a later turn.


async def is_gone_soon(rows: QuerySet[Any], topic: live.Topic, seconds: float) -> bool:
    with live.Subscription(topic) as notices, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while await db.read(rows.exists):
                await notices.take()
            return True
    return False


@transaction.atomic
def _take(request: Request) -> AgentAnswer | None:
    row = Request.objects.filter(pk=request.pk, state=State.SENDING)
    answered = row.first()
    if answered is None:
        return None
    end(request.session_id, row, State.ANSWERED)
    return answered.agent_answer
