"""The record of each piece of feedback that the site sends to a Manager. It is committed before the send."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import QuerySet

from plans.models import PlanKey, Submission
from rabisite.access.models import Act
from rabisite.manager import Problem, wire

State = Submission.State

_OPEN = (State.SENDING, State.UNCERTAIN)
_MARGIN = timedelta(seconds=5)


def of(plan: PlanKey) -> QuerySet[Submission]:
    return Submission.objects.filter(**plan._asdict()).order_by("started_at")


def open_for(plan: PlanKey) -> QuerySet[Submission]:
    return of(plan).filter(state__in=_OPEN)


@transaction.atomic
def claim(wanted: Submission, now: datetime, budget: float, act: Act | None = None) -> tuple[Submission, bool]:
    """The row under `wanted.key`, and whether this caller has the right to send. If so, `act` is recorded."""
    fields = {name: getattr(wanted, name) for name in (*PlanKey._fields, "feedback_id", "text", "basis")}
    time = timedelta(seconds=budget) + _MARGIN
    first = {"state": State.SENDING, "started_at": now, "deadline": now + time}
    row, is_ours = Submission.objects.get_or_create(key=wanted.key, defaults=fields | first)
    if not is_ours:  # Nothing came of a refused one, and a person has settled a dismissed one.
        is_ours = row.begin((State.REFUSED, State.DISMISSED), now, time, problem="", **fields)
    if is_ours and act:
        act.save()
    return row, is_ours


def settle(attempt: Submission, state: str, problem: Problem | None) -> None:
    """Record the outcome, unless reading back has shown it or a later attempt has begun."""
    attempt.move(state, [State.SENDING], problem=problem.dump() if problem else "")


def settle_by_reading(plan: PlanKey, records: Sequence[wire.Feedback]) -> None:
    found = {record.id: record for record in records}
    for row in open_for(plan):
        if row.feedback_id in found and (not row.basis or found[row.feedback_id].updated_at != row.basis):
            row.move(State.DONE, _OPEN, problem="")


def dismiss(plan: PlanKey, key: str, now: datetime) -> None:
    """A person says that an uncertain send did not arrive. The same text may then be sent again."""
    for row in open_for(plan).filter(key=key):
        if row.is_uncertain(now):
            row.move(State.DISMISSED, _OPEN, problem="")
