"""Gathering the facts about a policy's plans, from the cache and the receipts, a page at a time."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from plans.advance import budgets, config, todo_lists, verdicts
from plans.advance.reasons import Reason
from plans.advance.verdicts import Case, Eligibility, Ledger, Limits
from plans.cache import details, freshness
from plans.models import Brake, Listing, PlanKey, PlanSummary, Policy, Receipt, Stall, Trigger
from rabisite.runtime import db, quick_sql
from rabisite.sessions import catalogue

PAGE_SIZE = 200

_WAITS = (
    Reason.COOLDOWN,
    Reason.QUIET,
    Reason.BUDGET,
    Reason.STOPPED,
    Reason.FAILING,
    Reason.LIMIT,
    Reason.LIMITED,
    Reason.RABI,
    Reason.SPENT,
    Reason.UNPRICED,
    Reason.UNCOUNTED,
)


@dataclass(frozen=True)
class Judged:
    case: Case
    verdict: Eligibility


@dataclass(frozen=True)
class CheckPage:
    items: list[Judged]
    next_cursor: int | None


def listings(policy: Policy) -> QuerySet[Listing]:
    here = Q(task_workspace=policy.workspace) | Q(secretary_workspace=policy.workspace)
    in_a_worktree = Q(task_workspace__in=policy.worktrees)
    return Listing.objects.filter(here | in_a_worktree, source=policy.source, role_id=policy.role_id)


def count(policy: Policy) -> int:
    """How many items a check has."""
    return listings(policy).count() + (len(todo_lists.sessions_of(policy)) if todo_lists.has_rule(policy) else 0)


async def check(policy: Policy, trigger: str, cursor: int = 0, plan_ids: Collection[str] | None = None) -> CheckPage:
    """Judge one page of plans. The Manager is asked only about plans that the cache cannot rule out."""
    pks = await db.read(_page, policy, cursor, plan_ids)
    items = await db.read(judged, policy, trigger, pks[:PAGE_SIZE])
    if unread := [each.case.key for each in items if each.verdict.reason is Reason.UNREAD]:
        if not (await db.read(freshness.read)).unreachable:
            await asyncio.wait([details.refresh(key) for key in unread])
        items = await db.read(judged, policy, trigger, pks[:PAGE_SIZE])
    if not cursor:
        session_ids = None if plan_ids is None else list(filter(None, map(todo_lists.session_id_in, plan_ids)))
        items += await db.read(judged_todos, policy, trigger, session_ids)
    return CheckPage(items, pks[PAGE_SIZE - 1] if len(pks) > PAGE_SIZE else None)


def judged(policy: Policy, trigger: str, pks: Sequence[int], *, is_just_read: bool = False) -> list[Judged]:
    now = timezone.now()
    found = limits(policy, now)
    return [
        Judged(case, verdicts.judge(case, policy, found, trigger, now)) for case in load(policy, pks, now, is_just_read)
    ]


def judged_todos(policy: Policy, trigger: str, session_ids: Collection[str] | None) -> list[Judged]:
    """The to-do lists of these sessions, or of all."""
    sessions = todo_lists.sessions_of(policy, session_ids) if todo_lists.has_rule(policy) else []
    if not sessions:
        return []
    now = timezone.now()
    keys = [todo_lists.key_of_list(policy, each) for each in sessions]
    sent, found = ledgers(policy.source, policy.role_id, [each.plan_id for each in keys]), limits(policy, now)
    reserved = _reserved([each.session_id for each in sessions])
    cases = [
        Case(key, todo_lists.summary_of(each), None, (), each, each.session_id in reserved, sent[key.plan_id])
        for key, each in zip(keys, sessions, strict=True)
    ]
    return [Judged(case, verdicts.judge(case, policy, found, trigger, now)) for case in cases]


def why_waiting(row: PlanSummary) -> Eligibility | None:
    """Why a rule that applies to this plan is not sending now, if that is for a limit or a switch."""
    enabled = quick_sql.rows(Policy, source=row.source, role_id=row.role_id, enabled=True)
    if not enabled:
        return None
    place = Listing.objects.filter(plan=row).values_list("task_workspace", flat=True)
    policy = next((each for each in enabled if each.places.intersection(place)), None)
    if policy is None:
        return None
    found = [each.verdict for each in judged(policy, Trigger.CHANGE, [row.pk])]
    return next((each for each in found if each.reason in _WAITS), None)


def load(policy: Policy, pks: Sequence[int], now: datetime, is_just_read: bool = False) -> list[Case]:
    rows = list(PlanSummary.objects.filter(pk__in=pks).select_related("detail").order_by("pk"))
    session_ids = {row.summary.task_binding.session_id for row in rows if row.summary.task_binding}
    hosted, link = catalogue.among(session_ids), freshness.read().link
    reserved = _reserved(session_ids)
    found = ledgers(policy.source, policy.role_id, [row.plan_id for row in rows])
    cases = []
    for row in rows:
        detail, binding = row.cached_detail, row.summary.task_binding
        is_current = not row.is_outdated and (is_just_read or not (detail.problem or details.is_due(row, link, now)))
        whole, feedback = (detail.whole, detail.feedback) if is_current else (None, [])
        session_id = binding.session_id if binding else ""
        cases.append(
            Case(
                row.key,
                row.summary,
                whole,
                feedback,
                hosted.get(session_id),
                session_id in reserved,
                found[row.plan_id],
            )
        )
    return cases


def ledger(key: PlanKey) -> Ledger:
    return ledgers(key.source, key.role_id, [key.plan_id])[key.plan_id]


def ledgers(source: str, role_id: str, plan_ids: Collection[str]) -> dict[str, Ledger]:
    of_plans = Q(source=source, role_id=role_id, plan_id__in=plan_ids)
    receipts = defaultdict(list)
    rows = Receipt.objects.filter(of_plans).select_related("message")
    for receipt in rows.defer("prompt", "message__body").order_by():
        receipts[receipt.plan_id].append(receipt)
    stalls = {stall.plan_id: stall for stall in Stall.objects.filter(of_plans)}
    return {each: Ledger(receipts[each], stalls.get(each)) for each in plan_ids}


def brake() -> Brake:
    return Brake.objects.first() or Brake(pk=1)


def is_full() -> bool:
    automatic = Receipt.objects.filter(is_open=True).exclude(trigger=Trigger.MANUAL)
    running = automatic.exclude(pk__in=Receipt.objects.uncertain())
    return running.count() >= config.TURNS.get()


def limits(policy: Policy, now: datetime) -> Limits:
    switch = brake()
    back_at = budget_back_at(policy, now, is_dry=policy.dry_run)
    return Limits(switch.is_stopped, switch.is_paused, is_full(), back_at, budgets.stops(policy, now))


def budget_back_at(policy: Policy, now: datetime, *, is_dry: bool) -> datetime | None:
    """When a spent daily budget allows a send again. It covers 24 hours, so that midnight brings no burst."""
    recent = Receipt.objects.filter(workspace=policy.workspace, counted_at__gt=now - verdicts.DAY)
    counted = recent.filter(is_dry=True) if is_dry else recent.sent()
    times = counted.order_by("-counted_at").values_list("counted_at", flat=True)
    oldest = times[policy.daily_budget - 1 :].first()
    if oldest is None:
        return None
    return min(oldest, now) + verdicts.DAY


def _reserved(session_ids: Collection[str]) -> set[str]:
    return set(Receipt.objects.filter(is_open=True, session_id__in=session_ids).values_list("session_id", flat=True))


def _page(policy: Policy, cursor: int, plan_ids: Collection[str] | None) -> list[int]:
    rows = listings(policy).filter(pk__gt=cursor)
    if plan_ids is not None:
        named = PlanSummary.objects.filter(source=policy.source, role_id=policy.role_id, plan_id__in=plan_ids)
        rows = rows.filter(pk__in=named.values("pk"))
    return list(rows.order_by("pk").values_list("pk", flat=True)[: PAGE_SIZE + 1])
