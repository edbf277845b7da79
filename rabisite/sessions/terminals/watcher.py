"""The task that looks at the terminals on this machine, for what no hook reports."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from rabisite.runtime import db, live
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import events, hosts, local_agents, topics, writer
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Request, Session
from rabisite.sessions.terminals import corrections, discovery

State = Session.State

_LOOK_SECONDS, _SEARCH_SECONDS = 1, 10
_FOUND_AT_ONCE = 20  # One that is open reads as ended until it has been looked at.
_FORGOTTEN = timedelta(days=3)


async def run() -> None:
    searched_at = float("-inf")
    with live.AfterPages(topics.ANY_SESSION) as notices:
        while True:
            must_search = time.monotonic() - searched_at >= _SEARCH_SECONDS
            is_watching = await look_at_all(must_search=must_search)
            if must_search:
                searched_at = time.monotonic()
            await asyncio.sleep(_LOOK_SECONDS)
            if not is_watching:
                await notices.take(_SEARCH_SECONDS / 2)


async def look_at_all(*, must_search: bool = True) -> bool:
    """Returns whether any session is open."""
    sessions = await db.read(_open_sessions)
    for agent in _watched():
        await _look(agent, [each for each in sessions if each.agent is agent])
        if must_search:
            await _search(agent)
    if must_search:
        await db.write(_give_up_on_the_silent)
    return bool(sessions)


async def look(session: Session, *, is_asking: bool = False) -> None:
    """At one session, now. With `is_asking`, a hook has just said that it waits."""
    for agent in _watched():
        if agent is session.agent and session.host.is_here:
            await _look(agent, [session], is_asking=is_asking)


def _watched() -> list[LocalAgent]:
    return [each for each in local_agents.every() if each.installation]


async def _search(agent: LocalAgent) -> None:
    found = await discovery.changed(agent)
    for batch in db.batches(found, _FOUND_AT_ONCE):
        added = [await db.write(discovery.add, agent, each) for each in batch]
        await _look(agent, [each for each in added if each])


async def _look(agent: LocalAgent, sessions: Sequence[Session], *, is_asking: bool = False) -> None:
    if not sessions:
        return
    waiting: list[Request] = await db.read(list, Request.objects.waiting())
    asked = [[each for each in waiting if each.session_id == session.session_id] for session in sessions]
    given = [
        replace(session.local, asks=[each.agent_ask for each in own])
        for session, own in zip(sessions, asked, strict=True)
    ]
    for session, own, seen in zip(sessions, asked, await in_thread(agent.sight, given), strict=True):
        has_grown = seen.facts.size != session.where.transcript_size
        # An agent may know a subagent as another session, and would say that this one is working.
        if not any(each.is_a_subagents for each in own):
            await agent.confirm(session.local, seen, has_changed=has_grown or is_asking or not own)
        is_left_open = bool(own) and session.reported != State.WAITING
        has_new_request = bool(seen.asked) and (is_asking or not own)
        now = timezone.now()
        if has_grown or is_left_open or has_new_request or corrections.is_news(session, seen, now):
            await db.write(corrections.apply, session, seen, now)


def _open_sessions() -> list[Session]:
    listed: list[str] = []
    for host in hosts.installed():
        if isinstance(host.agent, LocalAgent):
            listed += host.agent.open_in(Path(host.home))
    is_open = Q(reported__in=(State.IDLE, State.BUSY, State.WAITING)) | Q(session_id__in=listed)
    here = Session.objects.filter(host__agent_type__in=[each.key for each in _watched()], host__machine__is_here=True)
    return [each for each in here.filter(is_open) if each.is_in_terminal]


@transaction.atomic
def _give_up_on_the_silent() -> None:
    """Sessions whose process cannot be seen from here."""
    silent = Session.objects.filter(
        host__agent_type__in=local_agents.keys(), updated_at__lt=timezone.now() - _FORGOTTEN
    )
    for session in silent.exclude(reported=State.ENDED):
        if session.is_in_terminal and not (session.where.process or session.can_be_woken):
            writer.apply(session, events.Closed())
