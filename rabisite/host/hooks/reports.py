"""Updating the catalogue from what an agent's hooks report."""

from datetime import datetime
from typing import Any

from django.db import transaction

from rabisite.host import topics
from rabisite.host.hooks.driver import HooksDriver
from rabisite.host.models import Host, Session
from rabisite.runtime import live, paths

State = Session.State

_TITLE_LIMIT = 60


def host_of(kind: str) -> Host:
    """The host row of this kind of agent."""
    return Host.objects.filter(agent_type=kind).first() or Host.objects.get_or_create(agent_type=kind, home="")[0]


def is_ours(session: Session) -> bool:
    """A hook may not speak for a session that another driver has under the same id."""
    return isinstance(session.host.driver, HooksDriver)


@transaction.atomic
def note(kind: str, session_id: str, cwd: str, now: datetime, **changes: Any) -> tuple[Session, bool]:
    """The session, and whether it is new. It keeps the folder in which it began, wherever its shell goes."""
    row = Session.objects.select_related("host").filter(session_id=session_id).first()
    if is_new := row is None:
        row = Session(host=host_of(kind), session_id=session_id, is_blank=True)
    assert row
    if is_ours(row):
        if not row.cwd:
            row.cwd, row.workspace = cwd, paths.workspace_identity(cwd)
        _change(row, updated_at=now, **changes)
    return row, is_new


@transaction.atomic
def begin_turn(session: Session, prompt: str = "") -> None:
    session.refresh_from_db()
    line = " ".join(prompt[: 4 * _TITLE_LIMIT].split())
    title = line if len(line) <= _TITLE_LIMIT else line[: _TITLE_LIMIT - 1] + "…"
    _change(session, reported=State.BUSY, is_blank=False, title=session.title or title, seq=session.seq + 1)


@transaction.atomic
def end_turn(session: Session, ending: str, now: datetime, code: str = "") -> None:
    session.refresh_from_db()
    counts = {"turns": session.turns + (ending == "completed"), "seq": session.seq + 1, "ended_seq": session.seq + 1}
    if ending == "completed":
        session.spoke_at = now
    _change(session, reported=State.IDLE, is_blank=False, ending=ending, ending_code=code[:100], ended_at=now, **counts)


def note_tool_call(session: Session, now: datetime) -> None:
    """A tool call proves that the model has received the messages handed over before it."""
    Session.objects.filter(pk=session.pk).update(spoke_at=now)
    live.publish_on_commit([topics.transcript(session.session_id)])


def _change(row: Session, **changes: Any) -> None:
    for name, value in changes.items():
        setattr(row, name, value)
    row.save()
    live.publish_on_commit([topics.session(row.session_id), topics.transcript(row.session_id)])
