"""A run and its session in the database. Each function is one transaction."""

import uuid
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import msgspec
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from rabisite.runtime import leases, live
from rabisite.sessions import catalogue, events, going_on, hosts, requests, topics, writer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.models import Message, Offer, Request, Run, Session, Whereabouts
from rabisite.sessions.models.runs import RUN_BELIEVED

IDLE_LIMIT = 4  # processes between turns. One takes some hundred megabytes.


@dataclass(frozen=True)
class Orders:
    must_stop: bool
    must_leave: bool
    is_in_a_terminal: bool  # One has taken the session over.
    offer_ids: list[int]


def topic_of(session_id: str) -> live.Topic:
    """The session's run has an order, has dealt with one, or has gone."""
    return ("run", session_id)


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
    keep_settings(opened)


@transaction.atomic
def keep_settings(opened: LocalSession) -> None:
    """A new session has no row yet, and gets them when it has opened."""
    if session := catalogue.find(opened.session_id):
        commands = msgspec.to_builtins(list(opened.slash_commands))
        writer.locate(session, run_settings=opened.run_settings, slash_commands=commands)


@transaction.atomic
def report(opened: LocalSession, event: events.Event, **details: Any) -> None:
    if session := catalogue.find(opened.session_id):
        writer.apply_to_fresh(session, event, timezone.now(), details)
        writer.locate(session, transcript=opened.transcript)


@transaction.atomic
def begin_turn(run: Run, opened: LocalSession, began: events.TurnBegan) -> bool:
    """False if the run is to leave instead."""
    session = catalogue.find(run.session_id)
    if not (session and Run.objects.filter(pk=run.pk, is_leaving=False).update(idle_since=None)):
        return False
    writer.apply_to_fresh(session, began, timezone.now(), {})
    writer.locate(session, transcript=opened.transcript, listening_until=timezone.now() + RUN_BELIEVED)
    return True


@transaction.atomic
def end_turn(run: Run, opened: LocalSession, end: events.TurnEnded, *, keeps_words: bool, is_last: bool) -> None:
    """With `keeps_words`, a turn that said nothing leaves the last words as they were."""
    row, session = Run.objects.filter(pk=run.pk), catalogue.find(run.session_id)
    if not (session and row.update(idle_since=timezone.now())):
        return
    if keeps_words and not end.last_words:
        end = replace(end, last_words=session.last_words)
    _end_turn(session, replace(end, may_lack_a_model=keeps_words), opened.transcript, timezone.now())
    if is_last:
        let_go(row)
    idle = Run.objects.filter(is_leaving=False).exclude(idle_since=None).order_by("-idle_since")
    let_go(Run.objects.filter(pk__in=list(idle.values_list("pk", flat=True)[IDLE_LIMIT:])))


@transaction.atomic
def let_go(runs: QuerySet[Run]) -> None:
    """Their holders close them."""
    for run in runs.filter(is_leaving=False):
        Run.objects.filter(pk=run.pk).update(is_leaving=True)
        run.offers.filter(state=Offer.State.WAITING).update(state=Offer.State.SETTLED, fault=Fault.ASLEEP)
        live.publish_on_commit([topic_of(run.session_id)])


def orders_for(run: Run) -> Orders:
    session = catalogue.find(run.session_id)
    waiting = Offer.objects.filter(run=run, state=Offer.State.WAITING).order_by("pk")
    if session is None:
        return Orders(must_stop=True, must_leave=True, is_in_a_terminal=False, offer_ids=[])
    return Orders(
        must_stop=session.is_in_turn and session.where.is_stopping,
        must_leave=Run.objects.filter(pk=run.pk, is_leaving=True).exists(),
        is_in_a_terminal=not session.is_run_by_site,
        offer_ids=list(waiting.values_list("pk", flat=True)),
    )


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
    row = Run.objects.filter(pk=run.pk)
    alive_until = row.values_list("alive_until", flat=True).first()
    row.delete()
    session = catalogue.find(run.session_id)
    # A message may have waited for the process to go.
    live.publish_on_commit([topic_of(run.session_id), *topics.all_of(run.session_id)])
    if not (alive_until and session and session.is_run_by_site):
        return
    writer.describe(session, stored_doing={})  # Its work in the background has gone with it.
    if session.is_blank and not session.is_in_turn:  # It never had a turn, so there is nothing to resume.
        writer.apply(session, events.Closed())
    _end_turn(session, end, transcript, alive_until)


def _end_turn(session: Session, end: events.TurnEnded, transcript: str, alive_at: datetime) -> None:
    requests.move(Request.objects.waiting_in(session.session_id), Request.State.WITHDRAWN)
    if session.where.is_stopping:  # A message that the stopped turn had not yet taken in must not begin another.
        Message.objects.under_way().filter(session_id=session.session_id).update(may_resend=False)
    if session.is_in_turn:
        going_on.end_turn(session, end, alive_at)
    writer.locate(session, listening_until=None, is_stopping=False, transcript=transcript or session.where.transcript)
