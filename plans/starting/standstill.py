"""Why nobody carries a task out just now. No Manager has a status for that, and "Executing" would be wrong."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from plans.lookup import asking
from plans.models import Task
from rabisite.manager import wire
from rabisite.runtime import db, quick_sql
from rabisite.sessions import catalogue, limit_words
from rabisite.sessions.models import Session

State = Session.State

_SHAPES = {State.WAITING: "ask", State.ENDED: "closed", State.ARCHIVED: "closed", State.UNKNOWN: "none"}

ListedPlan = tuple[str, wire.Plan | wire.Summary]  # with its persona's id


@dataclass(frozen=True)
class Standstill:
    word: str
    shape: str = "open"


def among(
    source: str, plans: Collection[ListedPlan], now: datetime, known: Mapping[str, Session] | None = None
) -> dict[tuple[str, str], Standstill]:
    """By persona and plan, for those whose status says "Executing". `known` has sessions that are read already."""
    executing = {(role_id, plan.id): plan for role_id, plan in plans if plan.presentation.role == "execution"}
    tasks = [
        task
        for ids in db.batches([plan_id for _role_id, plan_id in executing])
        for task in quick_sql.rows_among(Task, "plan_id", ids, source=source)
        if task.key[1:] in executing
    ]
    workers = {task.pk: _worker_of(task, executing[task.key[1:]]) for task in tasks}
    sessions = dict(known or {})
    sessions |= catalogue.among({each for each in workers.values() if each and each not in sessions})
    blocked = asking.blocked_among(source, sessions.values(), now)
    found = {}
    for task in tasks:
        worker = workers[task.pk]
        if task.state != Task.State.STARTED and worker == task.session_id:
            found[task.key[1:]] = Standstill(task.get_state_display())
        elif standstill := _of_session(sessions.get(worker), is_blocked=worker in blocked):
            found[task.key[1:]] = standstill
    return found


def _worker_of(task: Task, plan: wire.Plan | wire.Summary) -> str:
    """The user may have attached the plan to another session."""
    return plan.task_binding.session_id if plan.task_binding else task.session_id


def _of_session(session: Session | None, *, is_blocked: bool) -> Standstill | None:
    state = session.state if session else State.UNKNOWN
    if is_blocked:
        state = State.WAITING
    elif session and state == State.IDLE and (word := limit_words.state_of(session)):
        return Standstill(word)
    elif session and session.has_failed:
        return Standstill(_("Turn failed"), "closed")
    if state == State.BUSY:
        return None
    return Standstill(str(state.label), _SHAPES.get(state, "open"))
