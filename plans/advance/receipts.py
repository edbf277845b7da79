"""Claiming a send, and closing its receipt after the turn. Each function is one transaction."""

import secrets
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.utils import timezone

from plans.advance import cases, config, verdicts
from plans.advance.reasons import Reason
from plans.advance.verdicts import Case, Eligibility, PlannedSend
from plans.models import Action, Brake, Condition, PlanKey, Policy, Receipt, Stall, Task
from plans.models.advance import announce_change
from rabisite.sessions import catalogue, messages
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.models import Message, Session

State = Receipt.State


@transaction.atomic
def claim(case: Case, change: PlannedSend, policy: Policy, trigger: str, now: datetime) -> Receipt | Eligibility:
    """The right to send, or why not. The switch, budget, cooldown and limit are read under the same lock."""
    Brake.lock()  # Locking this row makes concurrent claims run one after another.
    current = Policy.objects.filter(pk=policy.pk, revision=policy.revision).first()
    if current is None:
        return Eligibility(Reason.CHANGED)
    verdict = verdicts.permit(change, cases.ledger(case.key), current, cases.limits(current, now), trigger, now)
    if verdict.reason:
        return verdict
    receipt = draft(case, change, current, trigger, now)
    same = {name: getattr(receipt, name) for name in (*PlanKey._fields, "condition", "fingerprint", "is_dry")}
    earlier = Receipt.objects.filter(**same)
    # A refused receipt sent nothing, so it is reused for the next try.
    if refused := earlier.refused().first():
        receipt.pk, receipt.receipt_id = refused.pk, refused.receipt_id
    try:
        if receipt.is_dry:
            _record(receipt)
        elif not open_with_message(receipt, case.summary.name):
            return Eligibility(Reason.CONSUMED)
    except IntegrityError:
        is_sent = refused is None and earlier.exists()
        return Eligibility(Reason.CONSUMED if is_sent else Reason.RESERVED)
    return receipt


@transaction.atomic
def open_with_message(receipt: Receipt, plan_name: str) -> Message | None:
    """Store the receipt and claim its message, both or neither. Only the caller may then send it."""
    sender = {"type": "plan", "planName": plan_name, "planId": receipt.plan_id}
    if receipt.kind in (Receipt.Kind.CHECK, Receipt.Kind.RESUME):
        sender["cause"] = receipt.kind  # Its card in the conversation is named after that.
    receipt.message = messages.claim_prompt(receipt.receipt_id, receipt.session_id, receipt.prompt, sender)
    if receipt.message:
        receipt.is_open = True
        _record(receipt)
    return receipt.message


def draft(case: Case, change: PlannedSend, policy: Policy, trigger: str, now: datetime) -> Receipt:
    return Receipt(
        **case.key._asdict(),
        receipt_id=f"advance-{change.fingerprint[:12]}-{secrets.token_hex(6)}",
        workspace=policy.workspace,
        session_id=case.session_id,
        status=change.rule.status,
        condition=change.rule.condition,
        action=change.rule.action,
        trigger=trigger,
        step_id=change.step_id,
        fingerprint=change.fingerprint,
        standing=change.standing,
        prompt=change.prompt,
        is_dry=policy.dry_run,
        created_at=now,
        counted_at=now,
    )


def draft_for_task(task: Task, receipt_id: str, kind: str, trigger: str, status: str, prompt: str) -> Receipt:
    """A refused receipt of that id sent nothing, so it is reused."""
    now = timezone.now()
    return Receipt(
        **task.key._asdict(),
        pk=Receipt.objects.refused().filter(receipt_id=receipt_id).values_list("pk", flat=True).first(),
        receipt_id=receipt_id,
        kind=kind,
        workspace=task.repository_key,
        session_id=task.session_id,
        status=status,
        trigger=trigger,
        prompt=prompt,
        created_at=now,
        counted_at=now,
    )


@transaction.atomic
def declare(key: PlanKey, receipt_id: str, *, arrived: bool) -> None:
    """A person has looked in the session, and says whether an uncertain prompt is there."""
    if Receipt.objects.uncertain().filter(**key._asdict(), receipt_id=receipt_id).exists():
        messages.declare(receipt_id, arrived=arrived)


def note_change(message: Message, **unused: object) -> None:
    """Runs in the transaction that changed the message, so a refusal frees the session at the same moment."""
    if message.kind != Message.Kind.PROMPT:
        return
    rows = Receipt.objects.filter(message=message)
    receipt = rows.defer("prompt").first()
    if receipt is None:
        return
    if _is_unsent(receipt, message):
        rows.update(is_open=False, ending="", ended_at=None)
    announce_change(receipt.key)


@transaction.atomic
def close(receipt: Receipt, ending: str, standing: str | None, now: datetime) -> None:
    """Close the receipt after its turn. `standing` is the plan's progress afterwards, or None if unread."""
    still_open = Receipt.objects.accepted().filter(pk=receipt.pk, is_open=True)
    if not still_open.update(is_open=False, ending=ending, ended_at=now):
        return
    session = catalogue.find(receipt.session_id)
    # Such a turn says nothing about the plan or the agent.
    if ending == LIMITED or (ending == "interrupted" and session and session.will_go_on):
        announce_change(receipt.key)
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
    Receipt.objects.filter(counted_at__gt=now + timedelta(minutes=1)).update(counted_at=now)
    Stall.objects.filter(resumed_at__gt=now + timedelta(minutes=1)).update(resumed_at=now - timedelta(seconds=1))


@transaction.atomic
def _record(receipt: Receipt) -> None:
    receipt.save()
    announce_change(receipt.key)


def _is_unsent(receipt: Receipt, message: Message) -> bool:
    if not message.was_handed:
        return message.is_void
    # A rule's prompt that the agent took and then dropped stays sent, or the rule would undo a person's Stop.
    # A task whose prompt was lost has not started, and only a person starts it again.
    return receipt.is_a_start and message.state == Message.State.REFUSED


def _is_stalled(receipt: Receipt) -> bool:
    """Whether the plan is stalled: the rule waits for a change, and its sends have brought none."""
    if (receipt.condition, receipt.action) == (Condition.CHANGED, Action.CONTINUE):
        return True
    ledger = cases.ledger(receipt.key)
    resumed_at = ledger.stall.resumed_at if ledger.stall else None
    sent = (each for each in ledger.receipts if each.state == State.ACCEPTED and each.standing == receipt.standing)
    tried = (each for each in sent if each.ending != LIMITED)
    return sum(not resumed_at or each.counted_at > resumed_at for each in tried) >= config.STALL.get()
