"""Who takes up room in a repository, or a folder of it."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from plans.advance import resume_holds
from plans.checks import verdicts
from plans.models import Task
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session

State = Session.State


@dataclass(frozen=True)
class Place:
    name: str
    folder: str  # Empty for a worktree that is being made.
    is_at_work: bool  # Any other keeps only its folder, because work is about to go on there.


def taken_beside(task: Task, now: datetime) -> list[Place]:
    """A task that has failed or is idle takes none."""
    others = Task.objects.filter(repository_key=task.repository_key).exclude(pk=task.pk)
    starting = list(others.filter(state=Task.State.STARTING))
    found = [Place(each.title, "" if each.wants_worktree else each.folder, is_at_work=True) for each in starting]
    rows = catalogue.rows().filter(repository_key=task.repository_key)
    rows = rows.filter(reported__in=(State.IDLE, State.BUSY, State.WAITING))
    rows = rows.exclude(session_id__in=[each.session_id for each in (task, *starting)])
    started = others.filter(state=Task.State.STARTED, session_id__in=rows.values("session_id"))
    tasks = {each.session_id: each for each in started}
    # The user who stops a session while this task waits is about to go on there.
    is_stopped = Q(ending="aborted", ended_at__gt=task.created_at)
    for session in rows.filter(~Q(reported=State.IDLE) | Q(session_id__in=tasks) | is_stopped):
        its_task = tasks.get(session.session_id)
        name = session.public_title or session.session_id
        # An agent may report its first turn a moment after it has the prompt.
        if session.state in (State.BUSY, State.WAITING) or (its_task and _has_only_begun(session)):
            found.append(Place(name, session.cwd, is_at_work=True))
        elif session.state == State.IDLE and _goes_on_there(session, its_task, task, now):
            found.append(Place(name, session.cwd, is_at_work=resume_holds.is_next(session, now)))
    return found


def _has_only_begun(session: Session) -> bool:
    return session.state == State.IDLE and session.ended_at is None


def _goes_on_there(session: Session, its_task: Task | None, waiting: Task, now: datetime) -> bool:
    if session.will_go_on:
        return True
    if session.ending == "aborted" and session.ended_at and session.ended_at > waiting.created_at:
        return True
    if its_task is None or its_task.wants_worktree:
        return False
    checks = verdicts.of(its_task, session, now)
    return checks.is_under_way or checks.goes_to_the_agent
