"""Claiming a send, and closing its receipt after the turn. Each function is one transaction."""

import secrets
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction

from plans.advance import cases, config, verdicts
from plans.advance.reasons import Reason
from plans.advance.verdicts import Case, Eligibility, PlannedSend
from plans.models import Action, Brake, Condition, PlanKey, Policy, Receipt, Stall
from plans.models.advance import announce_change
from rabisite.sessions import messages
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Session

State = Receipt.State


@transaction.atomic
def claim(
    case: Case, change: PlannedSend, policy: Policy, trigger: str, now: datetime, budget: timedelta
) -> Receipt | Eligibility:
    """The right to send, or why not. The switch, budget, cooldown and limit are read under the same lock."""
    Brake.lock()  # Locking this row makes concurrent claims run one after another.
    current = Policy.objects.filter(pk=policy.pk, revision=policy.revision).first()
    if current is None:
        return Eligibility(Reason.CHANGED)
    verdict = verdicts.permit(change, cases.ledger(case.key), current, cases.limits(current, now), trigger, now)
    if verdict.reason:
        return verdict
    receipt = draft(case, change, current, now)
    receipt.trigger, receipt.deadline = trigger, now + budget
    receipt.state, receipt.is_open = (State.RECORDED, False) if receipt.is_dry else (State.SENDING, True)
    same = {name: getattr(receipt, name) for name in (*PlanKey._fields, "condition", "fingerprint", "is_dry")}
    try:
        with transaction.atomic():
            # A refused receipt sent nothing, so it is reused for the next try.
            if refused := Receipt.objects.filter(state=State.REFUSED, **same).first():
                receipt.pk, receipt.receipt_id = refused.pk, refused.receipt_id
            receipt.save()
    except IntegrityError:
        is_sent = Receipt.objects.filter(**same).exclude(state=State.REFUSED).exists()
        return Eligibility(Reason.CONSUMED if is_sent else Reason.RESERVED)
    announce_change(case.key)
    return receipt


def draft(case: Case, change: PlannedSend, policy: Policy, now: datetime) -> Receipt:
    return Receipt(
        **case.key._asdict(),
        receipt_id=f"advance-{change.fingerprint[:12]}-{secrets.token_hex(6)}",
        workspace=policy.workspace,
        session_id=case.session_id,
        status=change.rule.status,
        condition=change.rule.condition,
        action=change.rule.action,
        step_id=change.step_id,
        fingerprint=change.fingerprint,
        standing=change.standing,
        prompt=change.prompt,
        is_dry=policy.dry_run,
        created_at=now,
        counted_at=now,
        deadline=now,
    )


@transaction.atomic
def declare(key: PlanKey, receipt_id: str, *, arrived: bool) -> None:
    """A person has looked in the session, and says whether an uncertain prompt is there."""
    for receipt in Receipt.objects.filter(**key._asdict(), receipt_id=receipt_id, state=State.UNCERTAIN):
        messages.declare(receipt_id, arrived=arrived)
        receipt.settle(State.ACCEPTED if arrived else State.REFUSED, None if arrived else AgentError(Fault.LOST))


@transaction.atomic
def close(receipt: Receipt, ending: str, standing: str | None, now: datetime) -> None:
    """Close the receipt after its turn. `standing` is the plan's progress afterwards, or None if unread."""
    if not Receipt.objects.filter(pk=receipt.pk, state=State.ACCEPTED, is_open=True).update(
        is_open=False, ending=ending, ended_at=now
    ):
        return
    has_failed = ending in Session.FAILURES
    if has_failed or ending == "completed":
        brake = Brake.lock()
        brake.failures = brake.failures + 1 if has_failed else 0
        brake.is_paused |= brake.failures >= config.FAILURES.get()
        brake.save()
    if standing == receipt.standing and _is_stalled(receipt):
        held = {"standing": standing, "is_holding": True, "after_failure": has_failed, "since": now}
        Stall.objects.update_or_create(**receipt.key._asdict(), defaults=held)
    announce_change(receipt.key)


def correct_future_times(now: datetime) -> None:
    """After the clock was set back, move times that now lie in the future to the present."""
    Receipt.objects.filter(counted_at__gt=now + timedelta(minutes=1)).update(
        counted_at=now, deadline=now + messages.budget()
    )
    Stall.objects.filter(resumed_at__gt=now + timedelta(minutes=1)).update(resumed_at=now - timedelta(seconds=1))


def _is_stalled(receipt: Receipt) -> bool:
    """Whether the plan is stalled: the rule waits for a change, and its sends have brought none."""
    if (receipt.condition, receipt.action) == (Condition.CHANGED, Action.CONTINUE):
        return True
    ledger = cases.ledger(receipt.key)
    resumed_at = ledger.stall.resumed_at if ledger.stall else None
    sent = (each for each in ledger.receipts if each.state == State.ACCEPTED and each.standing == receipt.standing)
    return sum(not resumed_at or each.counted_at > resumed_at for each in sent) >= config.STALL.get()
