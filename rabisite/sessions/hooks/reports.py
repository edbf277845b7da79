"""Updating the catalogue from what an agent's hooks report."""

import uuid
from datetime import datetime
from typing import Any

from django.db import transaction
from django.utils import timezone

from rabisite.machine import repositories
from rabisite.runtime import live, paths
from rabisite.sessions import catalogue, envelopes, requests, todos, topics
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.hooks import kinds, prompts
from rabisite.sessions.models import Host, Request, Session

State = Session.State

# In place of the transcript's path, so that a caller on another machine cannot make the site read a file on this one.
ELSEWHERE = "(on another machine)"


def host_of(kind: str) -> Host:
    """The host row of this kind of agent."""
    return Host.objects.filter(agent_type=kind).first() or Host.objects.get_or_create(agent_type=kind, home="")[0]


def is_ours(session: Session) -> bool:
    """A hook may not speak for a session that another driver has under the same id."""
    return session.host.agent_type in (*kinds.KINDS, kinds.GENERIC)


@transaction.atomic
def note(kind: str, session_id: str, cwd: str, now: datetime, **changes: Any) -> tuple[Session, bool]:
    """The session, and whether it is new. It keeps the folder in which it began, wherever its shell goes."""
    row = Session.objects.select_related("host").filter(session_id=session_id).first()
    if is_new := row is None:
        row = Session(host=host_of(kind), session_id=session_id, is_blank=True, state_at=now)
    assert row
    if not is_ours(row):
        return row, is_new
    if not row.cwd:
        changes |= {"cwd": cwd, "workspace": paths.workspace_identity(cwd)}
    is_here = changes.get("transcript", row.transcript) != ELSEWHERE
    checkout = repositories.of(row.cwd or cwd) if is_here else repositories.Checkout(row.cwd or cwd)
    changes |= checkout.columns
    if is_new or any(getattr(row, name) != value for name, value in changes.items()):
        change(row, updated_at=now, **changes)
    else:
        _note_sign_of_life(row, now)
    return row, is_new


def _note_sign_of_life(row: Session, now: datetime) -> None:
    row.updated_at = now
    row.save(update_fields=["updated_at"])
    transaction.on_commit(lambda: live.publish_soon(topics.session(row.session_id), topics.transcript(row.session_id)))


@transaction.atomic
def open_session(session: Session) -> None:
    """A compaction starts the session too, in the middle of a turn."""
    _reload(session)
    if is_closed(session):
        set_state(session, State.IDLE)


def is_closed(session: Session) -> bool:
    return session.reported in (State.ENDED, State.UNKNOWN)


@transaction.atomic
def begin_turn(session: Session, prompt: str = "") -> None:
    _reload(session)
    title = session.stored_title or ("" if envelopes.is_wrapped(prompt) else prompts.title_of(prompt))
    Request.objects.filter(session_id=session.session_id, needs_notice=True).update(needs_notice=False)
    _turn_to(session, State.BUSY, is_blank=False, stored_title=title, seq=session.seq + 1)


@transaction.atomic
def end_turn(session: Session, ending: str, now: datetime, code: str = "", last_words: str = "") -> None:
    _reload(session)
    _turn_to(session, State.IDLE, **turn_ended(session, ending, now, code, last_words))


def _turn_to(session: Session, state: str, **changes: Any) -> None:
    """A subagent in the background goes on waiting for its answer, whatever the main turn does."""
    waiting = Request.objects.waiting_in(session.session_id)
    if waiting.filter(is_a_subagents=True).exists():
        requests.close(waiting.filter(is_a_subagents=False), Request.State.ELSEWHERE)
        state = State.WAITING
    set_state(session, state, **changes)


@transaction.atomic
def end_session(session: Session, now: datetime) -> None:
    _reload(session)
    set_state(session, State.ENDED, **(turn_ended(session, "aborted", now) if session.is_in_turn else {}))


def turn_ended(session: Session, ending: str, now: datetime, code: str = "", last_words: str = "") -> dict[str, Any]:
    """The fields that change."""
    fields = {"ending": ending, "ending_code": code[:100], "ended_at": now, "is_blank": False}
    fields |= {"seq": session.seq + 1, "ended_seq": session.seq + 1, "last_words": catalogue.last_words_of(last_words)}
    if ending == "completed":
        fields |= {"turns": session.turns + 1, "spoke_at": now}
    return fields


@transaction.atomic
def ask(session: Session, asked: AgentAsk, call_key: str, now: datetime, **fields: Any) -> Request:
    _reload(session)
    set_state(session, State.WAITING, is_blank=False, spoke_at=now)
    return requests.note(session.session_id, uuid.uuid4().hex, asked, now, call_key=call_key, **fields)


@transaction.atomic
def go_on(session: Session) -> None:
    """One of its requests is over. It works again, unless another still waits."""
    _reload(session)
    if session.reported == State.WAITING and not Request.objects.waiting_in(session.session_id).exists():
        set_state(session, State.BUSY)


@transaction.atomic
def end_tool_call(session_id: str, call_key: str, tool: str, given: dict[str, Any], result: Any) -> None:
    """This hook runs in the background, and may arrive after the turn's end. So it never starts a turn."""
    session = Session.objects.select_related("host").filter(session_id=session_id).first()
    if session is None or not is_ours(session):
        return
    # It may also arrive after the same command was asked again, so the oldest request takes it.
    same = Request.objects.filter(session_id=session_id, call_key=call_key, has_run=False).exclude(verdict="deny")
    if request := same.order_by("pk").first():
        Request.objects.filter(pk=request.pk).update(has_run=True)
        if requests.move(Request.objects.filter(pk=request.pk, state=Request.State.OPEN), Request.State.ELSEWHERE):
            go_on(session)
    if (after := todos.after_tool(session.stored_todos, tool, given, result)) != session.stored_todos:
        change(session, stored_todos=after)
    Session.objects.filter(pk=session.pk).update(updated_at=timezone.now())


def note_tool_call(session: Session, now: datetime) -> None:
    """A tool call proves that the model has received the messages handed over before it."""
    Session.objects.filter(pk=session.pk).update(spoke_at=now)
    live.publish_on_commit([topics.transcript(session.session_id)])


def set_state(row: Session, state: str, **changes: Any) -> None:
    now = timezone.now()
    if state != State.WAITING:
        ended_as = Request.State.WITHDRAWN if state == State.ENDED else Request.State.ELSEWHERE
        requests.close(Request.objects.waiting_in(row.session_id), ended_as)
    if state in (State.IDLE, State.ENDED):  # A call that never ran must not take the end of a later one.
        Request.objects.filter(session_id=row.session_id, has_run=False).update(has_run=True)
    if state == State.ENDED:
        changes["listening_until"] = None
    asked_at = (row.asked_at or now) if state == State.WAITING else None
    change(row, reported=state, state_at=now, asked_at=asked_at, **changes)


def change(row: Session, **changes: Any) -> None:
    for name, value in changes.items():
        setattr(row, name, value)
    row.search_text = row.words_to_find()
    row.save()
    live.publish_on_commit([topics.session(row.session_id), topics.transcript(row.session_id)])


def _reload(session: Session) -> None:
    """With its host, which async callers cannot fetch."""
    session.refresh_from_db(from_queryset=Session.objects.select_related("host"))
