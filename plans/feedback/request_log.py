"""Keeping a row for each request that a plan has made, since the plan forgets one that is reworded or dropped."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from plans import topics
from plans.feedback import requests
from plans.models import PlanKey, PlanRequest
from rabisite.manager import decisions, wire
from rabisite.runtime import live, quick_sql

State, Kind = PlanRequest.State, PlanRequest.Kind


def of(key: PlanKey) -> QuerySet[PlanRequest]:
    return PlanRequest.objects.filter(**key._asdict()).order_by("pk")


@transaction.atomic
def record(key: PlanKey, plan: wire.Plan, feedback: Sequence[wire.Feedback]) -> None:
    """Bring the rows up to a plan that was just read."""
    present = {each.fingerprint: each for each in requests.of_plan(plan, feedback)}
    stored = {each.fingerprint: each for each in quick_sql.rows(PlanRequest, **key._asdict())}
    new = [each.ask for fingerprint, each in present.items() if fingerprint not in stored]
    for fingerprint, request in present.items():
        _save(key, stored.get(fingerprint, request), request.state, request.verdict, plan)
    for fingerprint, row in stored.items():
        if row.is_unanswered and fingerprint not in present:
            _save(key, row, _ending_of(row, plan, new), "", plan)


@transaction.atomic
def record_dropped(key: PlanKey, before: Sequence[wire.Step], plan: wire.Plan) -> None:
    """Record approvals that a write removed. The built-in Manager calls this, since a read could miss them."""
    gated = {step.id for step in before if step.approval_request}
    new = [decisions.ask_at(step) for step in plan.steps if step.id not in gated]
    for step in before:
        if step.approval_request and step.approval_request.response_status == "pending":
            gate = requests.unsaved(requests.parts_of(decisions.ask_at(step))[0])
            if _ending_of(gate, plan, new) == State.WITHDRAWN:
                row = of(key).filter(fingerprint=gate.fingerprint).first() or gate
                row.state = State.AHEAD
                _save(key, row, State.WITHDRAWN, "", plan)


def acknowledge(key: PlanKey, fingerprint: str) -> None:
    of(key).filter(fingerprint=fingerprint).update(needs_notice=False)
    _announce(key)


def _ending_of(gone: PlanRequest, plan: wire.Plan, new: Sequence[decisions.Ask]) -> str:
    """It was replaced if the plan still asks at its step, or if one of the `new` requests asks the same."""
    ask, step = gone.ask, plan.step(gone.ask.step_id)
    if ask.request is None:
        is_replaced = step is not None and any(each.id == ask.questions[0].id for each in step.questions)
    else:
        texts = {each.request.request for each in new if each.request}
        is_replaced = bool(step and step.approval_request) or ask.request.request in texts
    return State.REPLACED if is_replaced else State.WITHDRAWN


def _save(key: PlanKey, row: PlanRequest, state: str, verdict: str, plan: wire.Plan) -> None:
    if row.pk and (row.state, row.verdict) == (state, verdict):
        return
    is_dropped_gate = row.kind == Kind.APPROVAL and row.is_unanswered and state == State.WITHDRAWN
    was_in_the_way = row.needs_notice
    row.needs_notice = is_dropped_gate and plan.presentation.role != "closed"
    row.source, row.role_id, row.plan_id = key
    row.state, row.verdict, row.changed_at = state, verdict, timezone.now()
    row.save()
    if row.needs_notice != was_in_the_way:
        _announce(key)


def _announce(key: PlanKey) -> None:
    live.publish_on_commit([topics.detail(key.role_id, key.plan_id), topics.LISTING])
