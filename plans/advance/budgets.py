"""What rules have spent, and whether a rule's budget lets it send again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import OuterRef, Q, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from plans.advance.reasons import Reason
from plans.models import Policy, Receipt, Rule
from plans.models.advance import ReceiptQuerySet
from rabisite.sessions.models import Spending, Turn
from rabisite.sessions.usage import totals
from rabisite.sessions.usage.totals import Total

_WINDOW = timedelta(hours=24)
_COUNTING_TAKES = timedelta(seconds=15)


@dataclass(frozen=True)
class CostedSend:
    receipt: Receipt
    total: Total | None  # None while no tokens are known


@dataclass(frozen=True)
class BudgetStop:
    reason: Reason
    until: datetime


@dataclass(frozen=True)
class RuleSpending:
    total: Total
    stop: BudgetStop | None


def costed(receipts: ReceiptQuerySet) -> list[CostedSend]:
    """A prompt goes only to an idle session, so its turn is the first to begin while its receipt is open."""
    turns = Turn.objects.filter(
        session_id=OuterRef("session_id"),
        started_at__gte=OuterRef("created_at"),
        started_at__lte=Coalesce(OuterRef("ended_at"), "started_at"),
    )
    sent = receipts.sent().defer("prompt")
    found = sent.annotate(turn_id=Subquery(turns.order_by("number").values("pk")[:1])).order_by("counted_at")
    sends = list(found)
    prompted = _prompted_turns_of({each.session_id for each in sends})
    counted = {each.turn_id for each in sends}
    followers = [own for own, first in prompted.items() if first in counted]
    spent = Spending.objects.filter(Q(span__turn__in=found.values("turn_id")) | Q(span__turn__in=followers))
    used: dict[int, Total] = {}
    for turn_id, total in totals.by(spent, "span__turn").items():
        first = prompted.get(turn_id, turn_id)
        used[first] = used.get(first, Total()) + total
    return [CostedSend(each, used.get(each.turn_id)) for each in sends]


def _prompted_turns_of(session_ids: set[str]) -> dict[int, int]:
    """For each turn that an agent began by itself, the last that it was prompted for. That one pays for both."""
    earlier = Turn.objects.filter(session_id=OuterRef("session_id"), number__lt=OuterRef("number"), is_unprompted=False)
    own = Turn.objects.filter(session_id__in=session_ids, is_unprompted=True)
    own = own.annotate(first=Subquery(earlier.order_by("-number").values("pk")[:1]))
    return dict(own.exclude(first=None).values_list("pk", "first"))


def recent(policy: Policy, status: str, now: datetime) -> list[CostedSend]:
    """The sends that count against one rule's budget, oldest first."""
    of_policy = Receipt.objects.filter(source=policy.source, role_id=policy.role_id, workspace=policy.workspace)
    return costed(of_policy.filter(status=status, counted_at__gt=now - _WINDOW))


def sessions_to_count(policy: Policy, now: datetime) -> set[str]:
    budgeted = [rule for rule in policy.by_status.values() if rule.has_budget]
    return {send.receipt.session_id for rule in budgeted for send in recent(policy, rule.status, now)}


def standing_of(policy: Policy, status: str) -> RuleSpending | None:
    """For the rule as it is saved."""
    if status not in policy.by_status:
        return None
    rule, now = policy.by_status[status], timezone.now()
    sends = recent(policy, status, now)
    total = sum((each.total for each in sends if each.total), Total())
    return RuleSpending(total, stop_for(rule, sends, now) if rule.has_budget else None)


def stops(policy: Policy, now: datetime) -> dict[str, BudgetStop]:
    """By status."""
    budgeted = [rule for rule in policy.by_status.values() if rule.has_budget]
    found = {rule.status: stop_for(rule, recent(policy, rule.status, now), now) for rule in budgeted}
    return {status: stop for status, stop in found.items() if stop}


def stop_for(rule: Rule, sends: Sequence[CostedSend], now: datetime) -> BudgetStop | None:
    """Pure. A budget that cannot be counted stops the rule too, rather than letting it spend without limit."""
    so_far = Total()
    for send in reversed(sends):
        so_far += send.total or Total()
        lapses_at = min(send.receipt.counted_at, now) + _WINDOW
        if so_far.tokens >= (rule.budget_tokens or math.inf) or so_far.known_cost >= (rule.budget_usd or math.inf):
            return BudgetStop(Reason.SPENT, lapses_at)
        if so_far.unpriced and rule.budget_tokens is None:
            return BudgetStop(Reason.UNPRICED, lapses_at)
    completed = [each for each in sends if each.receipt.ending == "completed"]
    if completed and completed[-1].total is None:
        return BudgetStop(Reason.UNCOUNTED, now + _COUNTING_TAKES)
    return None
