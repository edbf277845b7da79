"""The tasks and turns that have come to an end, for as long as that is the latest that can be said of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import models
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from plans.alerts import attention, config
from plans.checks.verdicts import Verdict
from plans.lookup import sessions
from plans.models import Task
from plans.starting import rows as task_rows
from plans.starting.rows import TaskRow
from rabisite.manager import key_of
from rabisite.runtime import db
from rabisite.sessions import catalogue
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.models import Session, Turn

# A turn's record can close this long before its agent reports the end.
_REPORT_TAKES = timedelta(seconds=10)
# A task's checks can end long after its turn, since they wait for those of other tasks.
_CHECKS_TAKE = timedelta(days=1)


class Kind(models.TextChoices):
    """The most pressing first."""

    FAILED = "failed", pgettext_lazy("how it ended", "Failed")
    LIMITED = "limited", pgettext_lazy("how it ended", "Limited")
    READY = "ready", pgettext_lazy("how it ended", "Ready")
    ENDED = "ended", pgettext_lazy("how it ended", "Finished")


_OF_A_TASK = {
    Kind.FAILED: _("A task has failed"),
    Kind.LIMITED: _("A task has reached a usage limit"),
    Kind.READY: _("A task is ready"),
}
_OF_A_TURN = {
    Kind.FAILED: _("A long turn has failed"),
    Kind.LIMITED: _("A session has reached a usage limit"),
    Kind.ENDED: _("A long turn has ended"),
}


@dataclass(frozen=True)
class Ending:
    kind: Kind
    at: datetime
    version: str  # It changes when the same task or session has something new to tell.
    session_id: str
    # Of a task. Its name is there for everyone to read, while a session's title depends on who asks.
    role_id: str = ""
    plan_id: str = ""
    task_name: str = ""
    is_minor: bool = False  # A short turn is worth a word on return, and no notification.
    has_passed_checks: bool = False

    @property
    def subject(self) -> str:
        if self.plan_id:
            return attention.at_task(self.role_id, self.plan_id)
        return attention.at_session(self.session_id)

    @property
    def places(self) -> set[str]:
        """Where it can be watched."""
        return {self.subject, attention.at_session(self.session_id)}

    @property
    def heading(self) -> str:
        if self.plan_id:
            return str(_OF_A_TASK[self.kind])
        return str(_OF_A_TURN[self.kind])


def since(source: str, moment: datetime) -> list[Ending]:
    """The oldest first."""
    found = [*_of_tasks(source, moment), *_of_turns(moment)]
    return sorted((each for each in found if each.at > moment), key=lambda each: (each.at, each.subject))


def titles_of(source: str, found: Collection[Ending]) -> dict[str, str]:
    """By subject, for the present audience."""
    session_ids = [each.session_id for each in found if not each.plan_id]
    named = {}
    if session_ids:
        named = sessions.with_hosts(source, sessions.many(source, session_ids))
    return {each.subject: each.task_name or named[each.session_id].name for each in found}


def _of_tasks(source: str, moment: datetime) -> Iterator[Ending]:
    rested = Session.objects.filter(ended_at__gt=moment - _CHECKS_TAKE).values("session_id")
    may_have_ended = Q(state=Task.State.FAILED) | Q(state=Task.State.STARTED, session_id__in=rested)
    pks = list(Task.objects.filter(may_have_ended, source=source).values_list("pk", flat=True))
    for batch in db.batches(pks, task_rows.SHOWN):
        yield from filter(None, map(_of_task, task_rows.of(Task.objects.filter(pk__in=batch))))


def _of_task(row: TaskRow) -> Ending | None:
    session = row.session
    if row.is_put_away or (session and (session.is_in_turn or _is_dealt_with(session))):
        return None
    if session and session.ended_at and session.is_limited:
        kind, at, version = Kind.LIMITED, session.ended_at, key_of(session.ended_at)
    elif session and session.will_go_on:
        return None
    elif outcome := row.outcome:
        kind, at, version = Kind(outcome.kind), outcome.at, outcome.key
    else:
        return None
    # Someone who has taken it over in a terminal sits in front of its short turns.
    is_minor = bool(session and session.is_in_terminal and not _has_had_a_long_turn(session))
    task = row.task
    names = (task.session_id, task.role_id, task.plan_id, row.name or task.plan_id)
    return Ending(kind, at, version, *names, is_minor, has_passed_checks=row.checks.verdict == Verdict.PASSED)


def _of_turns(moment: datetime) -> Iterator[Ending]:
    of_tasks = Task.objects.values("session_id")
    rested = catalogue.rows().filter(ended_at__gt=moment).exclude(session_id__in=of_tasks)
    for session in _with_last_turn(rested):
        kind = _kind_of(session)
        if kind and session.ended_at:
            is_minor = not _is_long(session)
            yield Ending(kind, session.ended_at, key_of(session.ended_at), session.session_id, is_minor=is_minor)


def _kind_of(session: Session) -> Kind | None:
    if session.reported not in (Session.State.IDLE, Session.State.ENDED) or _is_dealt_with(session):
        return None
    if session.is_limited:
        return Kind.LIMITED
    if session.will_go_on or session.ending == "aborted":  # Whoever stopped it knows.
        return None
    if session.ending == LIMITED:  # The limit is over, and it still stands where that stopped it.
        return Kind.LIMITED
    if session.ending in Session.FAILURES:
        return Kind.FAILED
    return Kind.ENDED


def _is_dealt_with(session: Session) -> bool:
    """Someone has put it away, or dismissed its failure, since its last turn."""
    acts = filter(None, [session.archived_at, session.dismissed_at])
    return any(not session.has_ended_since(each) for each in acts)


def _has_had_a_long_turn(session: Session) -> bool:
    return any(map(_is_long, _with_last_turn(Session.objects.filter(pk=session.pk))))


def _with_last_turn(found: QuerySet[Session]) -> QuerySet[Session]:
    last = Turn.objects.filter(session_id=OuterRef("session_id")).order_by("-number")
    return found.annotate(
        turn_began_at=Subquery(last.values("started_at")[:1]),
        turn_closed_at=Subquery(last.values("ended_at")[:1]),
    )


def _is_long(session: Session) -> bool:
    """Of a session from `_with_last_turn`. A turn that the site did not see begin has no known length."""
    began_at, closed_at = vars(session)["turn_began_at"], vars(session)["turn_closed_at"]
    if not (began_at and session.ended_at):
        return False
    if closed_at and closed_at < session.ended_at - _REPORT_TAKES:  # The record is of an earlier turn.
        return False
    return bool(session.ended_at - began_at >= timedelta(seconds=config.LONG_TURN.get()))
