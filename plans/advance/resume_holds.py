"""Why a session whose time has come does not go on by itself yet."""

from datetime import datetime, timedelta

from plans.advance import cases, verdicts
from plans.advance.reasons import Reason
from plans.cache import details, freshness
from plans.models import Branch, Policy, Task
from plans.starting import config
from rabisite.machine import repositories
from rabisite.sessions import catalogue, going_on, states
from rabisite.sessions.models import Session

_SOON = timedelta(seconds=10)


def task_of(session_id: str) -> Task | None:
    begun = Task.objects.filter(state__in=(Task.State.STARTING, Task.State.STARTED))
    return begun.filter(session_id=session_id).first()


def of(session: Session, now: datetime) -> Reason | None:
    if cases.brake().is_stopped:
        return Reason.STOPPED
    policies = Policy.objects.filter(source=freshness.read().source, workspace__in=session.places)
    if any(verdicts.quiet_until(each, now) for each in policies):
        return Reason.QUIET
    task = task_of(session.session_id)
    if session.host.allowance.limited_until(task.model if task else "", now):
        return Reason.LIMITED
    if task and (row := details.find(task.key)) and row.summary.is_set_aside and not row.summary.has_ended:
        return Reason.PAUSED
    if task and Branch.objects.filter(task=task).exclude(action="").exists():
        return Reason.LANDING
    folders = _folders_at_work(session)
    if len(folders) >= config.SESSIONS.get():
        return Reason.NO_ROOM
    if task and not task.wants_worktree and _top_of(session.cwd) in map(_top_of, filter(None, folders)):
        return Reason.SAME_FOLDER
    return None


def is_next(session: Session, now: datetime) -> bool:
    """Whether it needs only room. Work that has begun gets that before a task in the queue does."""
    if session.goes_on_at is None or session.goes_on_at > now + _SOON:
        return False
    return of(session, now) in (None, Reason.NO_ROOM)


def _folders_at_work(session: Session) -> list[str]:
    """Of the others in its repository. One that only waits is not counted, or several would hold each other up."""
    others = catalogue.rows().filter(repository_key=session.repository_key).exclude(pk=session.pk)
    in_turn = [each for each in others.filter(reported__in=states.IN_TURN) if each.state in states.IN_TURN]
    called = [each for each in others.filter(goes_on_at__isnull=False) if going_on.has_left(each)]
    starting = Task.objects.filter(repository_key=session.repository_key, state=Task.State.STARTING)
    starting = starting.exclude(session_id__in=[each.session_id for each in (session, *in_turn)])
    folders = [each.cwd for each in (*in_turn, *called)]
    return folders + ["" if each.wants_worktree else each.folder for each in starting]


def _top_of(folder: str) -> str:
    return repositories.top_of(folder) or folder
