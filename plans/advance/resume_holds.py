"""Why a session whose time has come does not go on by itself yet."""

from datetime import datetime, timedelta

from plans.advance import cases, verdicts
from plans.advance.reasons import Reason
from plans.cache import details, freshness
from plans.models import Branch, Policy, Task
from plans.starting import config, places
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
    # One that only waits is not counted, or several would hold each other up.
    others = places.at_work(session.repository_key, task, session.session_id)
    if len(others) >= config.SESSIONS.get():
        return Reason.NO_ROOM
    if task and not task.wants_worktree and any(each.shares_a_checkout_with(session.cwd) for each in others):
        return Reason.SAME_FOLDER
    return None


def is_next(session: Session, now: datetime) -> bool:
    """Whether it needs only room. Work that has begun gets that before a task in the queue does."""
    if session.goes_on_at is None or session.goes_on_at > now + _SOON:
        return False
    return of(session, now) in (None, Reason.NO_ROOM)
