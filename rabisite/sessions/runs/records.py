"""A run and its session in the database. Each function is one transaction."""

import uuid
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from rabisite.runtime import leases, live
from rabisite.sessions import catalogue, events, hosts, requests, topics, writer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.models import Request, Run, Session, Whereabouts
from rabisite.sessions.models.runs import RUN_BELIEVED


def new_session(agent: LocalAgent, key: str, cwd: str, title: str) -> Session:
    """Unsaved, and without an id. `key` is that of one of the agent's commands."""
    home, variant = None, ""
    if agent.installation:
        home = agent.installation.usual_home()
    if key != agent.key:
        variant = key
    host = hosts.of(agent, hosts.this_machine(), home, variant)
    return Session(host=host, stored_title=title, is_named=True, is_blank=True, **writer.place_of(cwd))


def claim(session_id: str) -> Run:
    """An agent may name a new session only later. Until then the mark stands in for its id."""
    mark = uuid.uuid4().hex
    try:
        with transaction.atomic():
            return Run.objects.create(
                mark=mark,
                session_id=session_id or mark,
                holder=leases.PROCESS,
                alive_until=timezone.now() + RUN_BELIEVED,
            )
    except IntegrityError:
        raise AgentError(Fault.ASLEEP) from None


@transaction.atomic
def note_opened(run: Run, session: Session, opened: LocalSession, pid: int | None) -> None:
    run.session_id = session.session_id = opened.session_id
    Run.objects.filter(pk=run.pk).update(session_id=run.session_id, pid=pid)
    if session.pk is None:
        # The agent's own hook may have reported it a moment ago, as a session in a terminal.
        Session.objects.filter(session_id=session.session_id, is_blank=True).delete()
    writer.apply(session, events.Opened())
    known = {"transcript": opened.transcript, "agent_session_id": opened.agent_session_id}
    writer.locate(session, is_run_by_site=True, is_stopping=False, **known)


@transaction.atomic
def report(opened: LocalSession, event: events.Event, **details: Any) -> None:
    if session := catalogue.find(opened.session_id):
        writer.apply_to_fresh(session, event, timezone.now(), details)
        writer.locate(session, transcript=opened.transcript)
        if isinstance(event, events.TurnBegan):
            writer.locate(session, listening_until=timezone.now() + RUN_BELIEVED)


@transaction.atomic
def renew(run: Run) -> bool:
    """Returns whether the run is still this process's. Without this, its session soon reads as unknown."""
    until = timezone.now() + RUN_BELIEVED
    if not Run.objects.filter(pk=run.pk).update(alive_until=until):
        return False
    where = Whereabouts.objects.filter(session__session_id=run.session_id)
    where.exclude(listening_until=None).update(listening_until=until)
    return True


@transaction.atomic
def finish(run: Run, end: events.TurnEnded, transcript: str) -> None:
    """Its process is gone."""
    was_running = Run.objects.filter(pk=run.pk).delete()[0]
    session = catalogue.find(run.session_id)
    if not (was_running and session):
        return
    requests.move(Request.objects.waiting_in(session.session_id), Request.State.WITHDRAWN)
    if session.is_in_turn:
        writer.apply(session, end)
    elif session.is_blank:  # It never had a turn, so there is nothing to resume.
        writer.apply(session, events.Closed())
    writer.locate(session, listening_until=None, is_stopping=False, transcript=transcript or session.where.transcript)
    live.publish_on_commit(topics.all_of(session.session_id))  # A message may have waited for the process to go.
