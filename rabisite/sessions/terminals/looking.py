"""Finding the open terminals on this machine, and correcting their rows by what is seen."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cache
from pathlib import Path

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import events, hosts, local_agents, requests, writer
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.models import Host, Request, Session
from rabisite.sessions.sightings import Sighting
from rabisite.sessions.terminals import corrections, discovery

State = Session.State

_OPEN = (State.IDLE, State.BUSY, State.WAITING)
_FOUND_AT_ONCE = 20  # One that is open reads as ended until it has been looked at.
_FORGOTTEN = timedelta(days=3)


def _agents() -> list[LocalAgent]:
    return [each for each in local_agents.every() if each.installation]


async def search(installed: list[Host]) -> None:
    for agent in _agents():
        found = await discovery.changed(agent, [each for each in installed if each.agent is agent])
        for batch in db.batches(found, _FOUND_AT_ONCE):
            added = [await db.write(discovery.add, agent, each) for each in batch]
            await _look(agent, [each for each in added if each])


async def look_at(sessions: Sequence[Session], *, is_asking: bool = False) -> dict[str, Sighting]:
    """Returns what was seen, by session."""
    found: dict[str, Sighting] = {}
    for agent in _agents():
        own = [each for each in sessions if each.agent is agent]
        found |= await _look(agent, own, is_asking=is_asking)
    return found


async def _look(agent: LocalAgent, sessions: Sequence[Session], *, is_asking: bool = False) -> dict[str, Sighting]:
    found: dict[str, Sighting] = {}
    if not sessions:
        return found
    asked, given = await db.read(_with_their_requests, sessions)
    for session, own, seen in zip(sessions, asked, await in_thread(agent.sight, given), strict=True):
        has_grown = seen.facts.size != session.where.transcript_size
        # An agent may know a subagent as another session, and would say that this one is working.
        if agent.lists_requests(session.local) or not any(each.is_a_subagents for each in own):
            are_all_known = bool(own) and all(each.channel for each in own)
            has_changed = has_grown or is_asking or not are_all_known
            await agent.confirm(session.local, seen, has_changed=has_changed)
        is_left_open = bool(own) and session.reported != State.WAITING
        has_new_request = (is_asking and bool(seen.asked)) or _lists_others(session, seen, own)
        now = timezone.now()
        if has_grown or is_left_open or has_new_request or corrections.is_news(session, seen, now):
            await db.write(corrections.apply, session, seen, now)
        found[session.session_id] = seen
    return found


def _with_their_requests(sessions: Sequence[Session]) -> tuple[list[list[Request]], list[LocalSession]]:
    """The open requests of each, and each as its agent is given it."""
    waiting = list(Request.objects.waiting())
    answered: list[Request] = []
    for batch in db.batches([each.session_id for each in sessions]):
        questions = Request.objects.filter(session_id__in=batch, kind=Request.Kind.QUESTION)
        answered += questions.filter(state=Request.State.ANSWERED, channel=requests.DIRECT)
    asked, given = [], []
    for session in sessions:
        own = [each for each in waiting if each.session_id == session.session_id]
        done = [each.agent_ask for each in answered if each.session_id == session.session_id]
        asked.append(own)
        given.append(replace(session.local, asks=[each.agent_ask for each in own], answered=done))
    return asked, given


def _lists_others(session: Session, seen: Sighting, own: list[Request]) -> bool:
    """Whether the agent's own list of its requests differs from the rows."""
    if seen.asked is None:
        return False
    listed = {requests.fingerprint_of(session.session_id, name) for name in seen.asked}
    return listed != {each.fingerprint for each in own}


def _terminals_here() -> QuerySet[Session]:
    keys = [each.key for each in _agents()]
    here = Session.objects.filter(host__agent_type__in=keys, host__machine__is_here=True)
    return here.exclude(whereabouts__is_run_by_site=True)


def _listed() -> set[str]:
    """The sessions that agents say are open, whatever their rows say."""
    found: set[str] = set()
    for host in hosts.installed():
        if isinstance(host.agent, LocalAgent):
            found.update(host.agent.open_in(Path(host.home)))
    return found


def open_ids() -> set[str]:
    is_open = Q(reported__in=_OPEN) | Q(session_id__in=_listed())
    return set(_terminals_here().filter(is_open).values_list("session_id", flat=True))


def open_sessions(session_ids: set[str]) -> list[Session]:
    found: list[Session] = []
    for batch in db.batches(list(session_ids)):
        found += _terminals_here().filter(session_id__in=batch)
    listed = cache(_listed)
    return [each for each in found if each.reported in _OPEN or each.session_id in listed()]


@transaction.atomic
def give_up_on_the_silent() -> None:
    """Sessions whose process cannot be seen from here."""
    silent = Session.objects.filter(
        host__agent_type__in=local_agents.keys(), updated_at__lt=timezone.now() - _FORGOTTEN
    )
    for session in silent.exclude(reported=State.ENDED):
        if session.is_in_terminal and not (session.where.process or session.can_be_woken):
            writer.apply(session, events.Closed())
