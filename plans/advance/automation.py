"""The task that turns changes, finished turns and the clock into sends."""

import asyncio
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from plans import config, topics
from plans.advance import cases, receipts, sending, settling, todo_lists
from plans.advance.reasons import Reason
from plans.cache import freshness, polling
from plans.models import Condition, Listing, PlanBinding, Policy, Trigger
from rabisite.runtime import db, live, tasks

DUE_SECONDS = 60

# No notice says when these reasons stop holding, so the plan is checked again after a while.
_SOON = (Reason.CAPACITY, Reason.RESERVED, Reason.CHANGED)
_LATER = (Reason.UNREAD, Reason.NOT_SENT, Reason.NO_SESSION, Reason.RABI, Reason.GOING_ON)
_LATER_BY = timedelta(minutes=1)


@dataclass
class DuePlans:
    """For each policy, the plans to look at: why, and not before when."""

    plans: dict[int, dict[str, tuple[str, datetime | None]]] = field(default_factory=dict)

    def add(self, policy: Policy, plan_ids: Iterable[str], trigger: str, at: datetime | None = None) -> None:
        self.plans.setdefault(policy.pk, {}).update(dict.fromkeys(plan_ids, (trigger, at)))

    def make_all_due(self) -> None:
        """Make every plan due now. A plan that must still wait is put back by its next check."""
        for due in self.plans.values():
            due.update({plan_id: (trigger, None) for plan_id, (trigger, _) in due.items()})

    def take(self, policy: Policy, now: datetime) -> dict[str, str]:
        due = self.plans.get(policy.pk, {})
        # A time beyond the longest cooldown was set before the clock was put back.
        ready = [plan_id for plan_id, (_, at) in due.items() if at is None or not now < at < now + timedelta(days=8)]
        return {plan_id: due.pop(plan_id)[0] for plan_id in ready[: cases.PAGE_SIZE]}


async def run() -> None:
    due_plans, checked_due_at = DuePlans(), float("-inf")
    watched = (topics.ANY_PLAN, topics.ANY_RECHECK, topics.ANY_SESSION, topics.READY, topics.HOSTS, topics.RECEIPTS)
    with live.AfterPages(*watched, topics.RELEASED, topics.STATE) as notices:
        # Nobody heard the changes made while this task was down, so check every plan once.
        received = [topics.READY]
        if tasks.was_interrupted():
            received.append(topics.RELEASED)
        while True:
            is_open = await settling.run_once()
            await db.write(settling.release_moved)
            policies = await db.read(enabled)
            if is_due := time.monotonic() - checked_due_at >= DUE_SECONDS:
                checked_due_at = time.monotonic()
            if policies:
                # Rules need polling too, for the data that the Manager sends no events about.
                polling.note_list_request(await db.read(freshness.read))
                await db.write(receipts.correct_future_times, timezone.now())
            if topics.HOSTS in received:
                due_plans.make_all_due()
            has_more = False
            for policy in policies:
                for trigger, plan_ids in await db.read(triggered_plans, policy, received, is_due):
                    due_plans.add(policy, plan_ids, trigger)
                has_more |= await advance(policy, due_plans)
            await asyncio.sleep(config.seconds(config.EVENT_DELAY))
            pause = config.seconds(config.POLL_INTERVAL) if policies or is_open else None
            received = await notices.take(0 if has_more else pause)


def enabled() -> list[Policy]:
    found = list(Policy.objects.filter(enabled=True).prefetch_related("rules"))
    source = freshness.read().source if found else ""
    return [policy for policy in found if policy.source == source]


def triggered_plans(policy: Policy, received: Collection[live.Topic], is_due: bool) -> list[tuple[str, list[str]]]:
    """The plans that these notices concern, with the trigger that each would be sent under."""
    rules = [rule for rule in policy.by_status.values() if rule.enabled]
    ruled = cases.listings(policy).filter(status__in=[rule.status for rule in rules], in_archived=False)
    found: list[tuple[str, list[str]]] = []
    if (policy.startup and topics.READY in received) or (policy.events and topics.RELEASED in received):
        found.append((Trigger.CHANGE if topics.RELEASED in received else Trigger.STARTUP, _ids(ruled)))
        found.append((found[-1][0], _todo_lists(policy, None)))
    if policy.due and is_due:
        timed = ruled.filter(status__in=[rule.status for rule in rules if rule.condition == Condition.DUE])
        found.append((Trigger.DUE, _ids(timed.filter(due_at__lte=timezone.now()))))
    if policy.events:
        session_ids = [topic[1] for topic in received if topic[:1] == topics.ANY_SESSION]
        for batch in db.batches(session_ids):
            bound = PlanBinding.objects.filter(source=policy.source, session_id__in=batch)
            found.append((Trigger.IDLE, _ids(ruled.filter(pk__in=bound.values("plan_id")))))
            found.append((Trigger.IDLE, _todo_lists(policy, batch)))
        changed = (topic for topic in received if topic[:1] in (topics.ANY_PLAN, topics.ANY_RECHECK))
        found.append((Trigger.CHANGE, [plan_id for _, role_id, plan_id in changed if role_id == policy.role_id]))
    return found


async def advance(policy: Policy, due_plans: DuePlans) -> bool:
    """Check one page of due plans, and return whether more may be due."""
    if not policy.dry_run and await db.read(cases.is_full):
        return False
    triggers, taken = due_plans.take(policy, timezone.now()), set[str]()
    page = (
        await cases.check(policy, Trigger.CHANGE, plan_ids=triggers.keys()) if triggers else cases.CheckPage([], None)
    )
    for each in page.items:
        plan_id = each.case.key.plan_id
        reason, retry_at = each.verdict.reason, each.verdict.retry_at
        if reason is None and not policy.dry_run and await db.read(cases.is_full):
            reason = Reason.CAPACITY
        # Only a fresh read can show that Rabi's own advancement has been switched off.
        elif reason in (None, Reason.RABI):
            result = await sending.send(policy, plan_id, triggers[plan_id], taken=frozenset(taken))
            reason, retry_at = result.reason, result.retry_at
            taken.add(result.session_id)
        if retry_at := retry_at or _again_at(reason, timezone.now()):
            due_plans.add(policy, [plan_id], triggers[plan_id], retry_at)
    return len(triggers) == cases.PAGE_SIZE


def _again_at(reason: Reason | None, now: datetime) -> datetime | None:
    if reason in _SOON:
        return now + timedelta(milliseconds=config.EVENT_DELAY.get())
    return now + _LATER_BY if reason in _LATER else None


def _todo_lists(policy: Policy, session_ids: Collection[str] | None) -> list[str]:
    sessions = todo_lists.sessions_of(policy, session_ids) if todo_lists.has_rule(policy) else []
    return [todo_lists.plan_id_of(each.session_id) for each in sessions]


def _ids(rows: QuerySet[Listing]) -> list[str]:
    return list(rows.values_list("plan__plan_id", flat=True))
