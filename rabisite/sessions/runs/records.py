"""A run and its session in the database. Each function is one transaction."""

import uuid
from typing import Any

from django.db import IntegrityError, transaction
from django.utils import timezone

from rabisite.machine import repositories
from rabisite.runtime import leases, live, paths
from rabisite.sessions import catalogue, requests, topics
from rabisite.sessions.asks import AgentAnswer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks import reports
from rabisite.sessions.models import Host, Request, Run, Session
from rabisite.sessions.models.runs import RUN_BELIEVED
from rabisite.sessions.runs.protocols import TurnResult

HOST_TYPE = "run"


def host_for(key: str) -> Host:
    """One for each agent, whose key stands in place of a folder."""
    return Host.objects.get_or_create(agent_type=HOST_TYPE, home=key)[0]


def new_session(key: str, cwd: str, title: str) -> Session:
    """Unsaved, and without an id."""
    place = repositories.of(cwd).columns | {"cwd": cwd, "workspace": paths.workspace_identity(cwd)}
    return Session(host=host_for(key), stored_title=title, is_named=True, is_blank=True, **place)


def claim(session_id: str) -> Run:
    """Codex names a new session only later, so until then the mark stands in for its id."""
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
def note_opened(run: Run, session: Session, pid: int | None) -> None:
    run.session_id = session.session_id
    Run.objects.filter(pk=run.pk).update(session_id=run.session_id, pid=pid)
    if session.pk is None:
        # Claude Code's own hook may have reported it a moment ago, as a session in a terminal.
        Session.objects.filter(session_id=session.session_id, is_blank=True).delete()
        reports.change(session, updated_at=timezone.now(), state_at=timezone.now())
    else:
        update(session, agent_session_id=session.agent_session_id)


@transaction.atomic
def begin_turn(session: Session, text: str) -> None:
    if row := catalogue.find(session.session_id):
        reports.begin_turn(row, text)
        reports.change(row, updated_at=timezone.now(), listening_until=timezone.now() + RUN_BELIEVED)


@transaction.atomic
def update(session: Session, **changes: Any) -> None:
    """The runner's copy of the row is old by now, so only these fields and the transcript are written."""
    if row := catalogue.find(session.session_id):
        reports.change(row, transcript=session.transcript, updated_at=timezone.now(), **changes)


@transaction.atomic
def note_reply(session: Session) -> None:
    now = timezone.now()
    row = Session.objects.filter(session_id=session.session_id)
    row.update(transcript=session.transcript, spoke_at=now, updated_at=now)
    live.publish_on_commit([topics.transcript(session.session_id)])


@transaction.atomic
def renew(run: Run) -> bool:
    """Returns whether the run is still this process's. Without this, its session soon reads as unknown."""
    until = timezone.now() + RUN_BELIEVED
    if not Run.objects.filter(pk=run.pk).update(alive_until=until):
        return False
    Session.objects.filter(session_id=run.session_id).exclude(listening_until=None).update(listening_until=until)
    return True


@transaction.atomic
def take_answer(request: Request) -> AgentAnswer | None:
    row = Request.objects.filter(pk=request.pk, state=Request.State.SENDING)
    answered = row.first()
    if answered is None:
        return None
    requests.move(row, Request.State.ANSWERED)
    _go_on(request.session_id)
    return answered.agent_answer


@transaction.atomic
def withdraw(request: Request) -> None:
    if requests.move(Request.objects.waiting().filter(pk=request.pk), Request.State.WITHDRAWN):
        _go_on(request.session_id)


@transaction.atomic
def finish(run: Run, result: TurnResult, transcript: str = "") -> None:
    """Its process is gone."""
    if not Run.objects.filter(pk=run.pk).delete()[0]:
        return
    row, now = catalogue.find(run.session_id), timezone.now()
    if row is None:
        return
    requests.move(Request.objects.waiting_in(row.session_id), Request.State.WITHDRAWN)
    if row.is_in_turn:
        reports.end_turn(row, result.ending, now, result.code, result.last_words)
    elif row.is_blank:  # It never had a turn, so there is nothing to resume.
        reports.set_state(row, Session.State.ENDED)
    reports.change(row, listening_until=None, updated_at=now, transcript=transcript or row.transcript)


def _go_on(session_id: str) -> None:
    if row := catalogue.find(session_id):
        reports.go_on(row)
