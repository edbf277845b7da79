"""The hooks that wait for the answer to a request. Each calls again and again."""

import asyncio
import contextlib
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from rabisite.clients import site_access
from rabisite.runtime import db, live, tasks
from rabisite.runtime.strings import Json
from rabisite.sessions import answers, catalogue, local_agents, requests, topics
from rabisite.sessions.asks import AgentAnswer
from rabisite.sessions.models import Request

_BELIEVED = timedelta(seconds=site_access.WAIT_SECONDS + 10)


def next_call_by() -> datetime:
    return timezone.now() + _BELIEVED


async def wait_for_answer(request_id: str) -> Json:
    row = Request.objects.filter(fingerprint=request_id, channel=requests.HOOK)
    request = await db.read(row.first)
    if request is None or not (session := await db.read(catalogue.find, request.session_id)):
        return {}
    await db.write(_listen_until, row, next_call_by())
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(site_access.WAIT_SECONDS):
                answer, agent = await answers.wait_for(request), local_agents.named(session.agent.key)
            answer = answer or await db.read(_answer_taken_before, row)
            if not (answer and agent):
                return {}
            return {"output": agent.answer_output(request.agent_ask, answer)}
    except asyncio.CancelledError:  # The hook has hung up.
        tasks.spawn(db.write(_listen_until, row, timezone.now()))
        raise
    return {"again": True}


def _answer_taken_before(row: QuerySet[Request]) -> AgentAnswer | None:
    """A hook that calls again has not had it: its last call ran out, or broke, just as that took the answer."""
    answered = row.filter(state=Request.State.ANSWERED).exclude(reply="").first()
    return answered.agent_answer if answered else None


def _listen_until(row: QuerySet[Request], until: datetime) -> None:
    now = timezone.now()
    for request in row:
        was_listening = request.listening_until is not None and request.listening_until > now
        row.update(listening_until=until)
        if was_listening != (until > now):
            live.publish(*topics.all_of(request.session_id))
