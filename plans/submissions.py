"""The record of each piece of feedback that the site sends. It is committed before the send."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet

from plans import topics
from plans.models import PlanKey, Submission
from rabisite.access.models import Act
from rabisite.manager import Problem, wire
from rabisite.runtime import live

State = Submission.State

_OPEN = (State.SENDING, State.UNCERTAIN)
_MARGIN = timedelta(seconds=5)


def open_for(plan: PlanKey) -> QuerySet[Submission]:
    return Submission.objects.filter(**plan._asdict(), state__in=_OPEN).order_by("started_at")


@transaction.atomic
def claim(wanted: Submission, now: datetime, budget: float, act: Act | None = None) -> Submission | None:
    """Take the right to send under `wanted.key`, recording `act`. Returns None if taken, else the row that holds it."""
    fields = {name: getattr(wanted, name) for name in (*PlanKey._fields, "feedback_id", "text", "basis")}
    deadline = now + timedelta(seconds=budget) + _MARGIN
    fields |= {"state": State.SENDING, "problem": "", "started_at": now, "deadline": deadline}
    # Nothing came of a refused one, and a person has settled a dismissed one.
    if not Submission.objects.filter(key=wanted.key, state__in=(State.REFUSED, State.DISMISSED)).update(**fields):
        row, created = Submission.objects.get_or_create(key=wanted.key, defaults=fields)
        if not created:
            return row
    if act:
        act.save()
    return None


def settle(key: str, state: str, problem: Problem | None) -> None:
    """Record the outcome, unless reading back has already shown it."""
    _change(Submission.objects.filter(key=key, state=State.SENDING), state, problem.dump() if problem else "")


def settle_by_reading(plan: PlanKey, records: Sequence[wire.Feedback]) -> None:
    found = {record.id: record for record in records}
    for row in open_for(plan):
        if row.feedback_id in found and (not row.basis or found[row.feedback_id].updated_at != row.basis):
            _change(Submission.objects.filter(pk=row.pk, state__in=_OPEN), State.DONE, "")


def dismiss(plan: PlanKey, key: str, now: datetime) -> None:
    """A person says that an uncertain send did not arrive. The same text may then be sent again."""
    uncertain = Q(state=State.UNCERTAIN) | Q(deadline__lt=now)
    _change(open_for(plan).filter(uncertain, key=key), State.DISMISSED, "")


def state_of(key: str) -> str:
    return Submission.objects.get(key=key).state


@transaction.atomic
def _change(rows: QuerySet[Submission], state: str, problem: str) -> None:
    live.publish_on_commit(topics.detail(row.role_id, row.plan_id) for row in rows)
    rows.update(state=state, problem=problem)
