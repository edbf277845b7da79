"""Who takes up room in a repository, or a folder of it. A task that has failed or is idle takes no room."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

from django.db.models import Q

from plans.checks import verdicts
from plans.models import Task
from rabisite.machine import repositories
from rabisite.sessions import catalogue, going_on, states
from rabisite.sessions.models import Session

State = Session.State


@dataclass(frozen=True)
class Place:
    name: str
    folder: str  # Empty for a worktree that is being made.

    @classmethod
    def of(cls, session: Session) -> Self:
        return cls(session.public_title or session.session_id, session.cwd)

    def shares_a_checkout_with(self, folder: str) -> bool:
        own, other = (str(repositories.top_of(each) or each) for each in (self.folder, folder))
        return own == other


def at_work(repository_key: str, beside: Task | None, session_id: str) -> list[Place]:
    """All but this task and this session."""
    tasks = Task.objects.filter(repository_key=repository_key)
    if beside:
        tasks = tasks.exclude(pk=beside.pk)
    starting = list(tasks.filter(state=Task.State.STARTING))
    found = [Place(each.title, "" if each.wants_worktree else each.folder) for each in starting]
    rows = catalogue.rows().filter(repository_key=repository_key)
    rows = rows.exclude(session_id__in=[session_id, *(each.session_id for each in starting)])
    # An agent may report its turn a moment after it has the prompt.
    started = tasks.filter(state=Task.State.STARTED).values("session_id")
    has_only_begun = Q(reported=State.IDLE, ended_at=None, session_id__in=started)
    for session in rows.filter(Q(reported__in=states.IN_TURN) | has_only_begun | Q(goes_on_at__isnull=False)):
        is_called = going_on.has_left(session) if session.goes_on_at else session.state == State.IDLE
        if session.state in states.IN_TURN or is_called:
            found.append(Place.of(session))
    return found


def about_to_go_on(waiting: Task, now: datetime) -> list[Session]:
    """The idle sessions that keep their folder from this task."""
    others = Task.objects.filter(repository_key=waiting.repository_key, state=Task.State.STARTED).exclude(pk=waiting.pk)
    idle = catalogue.rows().filter(repository_key=waiting.repository_key, reported=State.IDLE)
    idle = idle.exclude(session_id=waiting.session_id)
    tasks = {each.session_id: each for each in others.filter(session_id__in=idle.values("session_id"))}
    # The user who stops a session while this task waits is about to go on there.
    is_stopped = Q(ending="aborted", ended_at__gt=waiting.created_at)
    found = list(idle.filter(is_stopped))
    for session in idle.filter(session_id__in=tasks).exclude(is_stopped):
        task = tasks[session.session_id]
        if session.will_go_on or (not task.wants_worktree and verdicts.of(task, session, now).go_on_by_themselves):
            found.append(session)
    return [each for each in found if each.state == State.IDLE]
