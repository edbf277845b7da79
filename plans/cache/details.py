"""Whole plans and their feedback, read once however many panels show them."""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from plans import config, topics
from plans.cache import batches, listings, store
from plans.feedback import delivery, request_log
from plans.models import Link, PlanDetail, PlanKey, PlanSummary, Submission
from rabisite.manager import Api, ManagerError, NotFound, Problem, wire
from rabisite.runtime import db, live, quick_sql, tasks
from rabisite.sessions.models import Message

_RETRY_AFTER = timedelta(seconds=3)
# After a restart every open panel reads at once. The limit leaves room for writes.
_AT_ONCE = asyncio.Semaphore(8)

_reads: tasks.Shared[Problem | None] = tasks.Shared()


def find(key: PlanKey) -> PlanSummary | None:
    """With its detail."""
    row = quick_sql.first(PlanSummary, **key._asdict())
    if row:
        row.cached_detail = quick_sql.first(PlanDetail, plan_id=row.pk) or PlanDetail()
    return row


def is_due(row: PlanSummary, link: Link, now: datetime) -> bool:
    """Whether to read the detail again: it is outdated, or an event about it may have been missed."""
    detail = row.cached_detail
    if detail.problem:
        return detail.tried_at is None or abs(now - detail.tried_at) > _RETRY_AFTER
    if detail.read_at is None or row.is_outdated:
        return True
    if link.opened_at:
        return detail.read_at < link.opened_at
    return abs(now - detail.read_at).total_seconds() > config.seconds(config.CACHE_AGE)


def refresh(key: PlanKey) -> asyncio.Task[Problem | None]:
    """Start reading the plan, or join the read under way. The task gives the problem, if there was one."""
    return _reads.run(key, lambda: _refresh(key))


async def reread(key: PlanKey) -> None:
    """Like `refresh`, but never satisfied by a read that began before this call."""
    await db.write(store.outdate, [key])
    await asyncio.shield(refresh(key))


async def _refresh(key: PlanKey) -> Problem | None:
    async with _AT_ONCE:
        try:
            api = await batches.open_api(key.source)
            await read(api, key)
            row = await db.read(find, key)
            if row and row.is_outdated:  # It changed again while it was being read.
                await read(api, key)
        except ManagerError as error:
            await db.write(_store_problem, key, error.problem)
            return error.problem
    return None


async def read(api: Api, key: PlanKey) -> bool:
    """Read the plan and its feedback, and return whether either changed."""
    started = timezone.now()
    try:
        plan = (await api.plan(key.role_id, key.plan_id)).plan
    except NotFound:
        return await db.write(store.remove, key.source, key.role_id, [key.plan_id], started)
    try:
        feedback = [] if plan.approval.count == 0 else await api.feedback(key.role_id, key.plan_id)
    except ManagerError:
        await db.write(_store, key, plan, None, started)
        raise
    return await db.write(_store, key, plan, feedback, started)


async def check(api: Api, key: PlanKey) -> bool:
    """Bring one plan's summary up to date in one request, and return whether the plan changed."""
    started = timezone.now()
    try:
        plan = (await api.plan(key.role_id, key.plan_id)).plan
    except NotFound:
        return await db.write(store.remove, key.source, key.role_id, [key.plan_id], started)
    return await db.write(note, key, plan, started)


@transaction.atomic
def note(key: PlanKey, plan: wire.Plan, started: datetime) -> bool:
    """Cache a plan from the answer to a request that began at `started`. Returns whether it changed."""
    row = find(key)
    # Without feedback, the answer holds all that a panel shows. A repeated write may get an old answer, though.
    if row and plan.approval.count == 0 and _is_behind(row.cached_detail, plan):
        return _store(key, plan, [], started)
    if _merge_summary(key, row, plan, started):
        return True
    if row and row.cached_detail.body not in ("", wire.dump(plan)) and not row.is_outdated:
        store.mark_changed([key])
        return True
    return False


def note_delivery(message: Message, **unused: object) -> None:
    """Update the cached thread when a message changes state, without asking the Manager."""
    if not message.feedback_id:
        return
    key = PlanKey(message.source, message.role_id, message.plan_id)
    row = find(key)
    if row and row.cached_detail.feedback:
        if message.state in (Message.State.REFUSED, Message.State.WITHDRAWN):
            delivery.retire_replaced(key, row.cached_detail.feedback)
        thread = delivery.with_deliveries(key, row.cached_detail.feedback)
        PlanDetail.objects.filter(plan=row).update(feedback_body=wire.dump(thread))
        listings.save([row])
    live.publish_on_commit([topics.detail(*key[1:]), topics.recheck(*key[1:]), topics.LISTING])


def _is_behind(detail: PlanDetail, plan: wire.Plan) -> bool:
    return bool(detail.whole and detail.whole.updated_at < plan.updated_at)


def _merge_summary(key: PlanKey, row: PlanSummary | None, plan: wire.Plan, started: datetime) -> bool:
    def essence(of_plan: wire.Plan | wire.Summary) -> tuple[object, ...]:
        return (of_plan.updated_at, of_plan.title, of_plan.presentation, of_plan.bindings)

    # A summary made here differs slightly from the Manager's. Comparing all of it would flip-flop.
    if row and essence(row.summary) == essence(plan):
        return False
    return bool(store.merge(key.source, key.role_id, [plan.summary()], started))


@transaction.atomic
def _store(key: PlanKey, plan: wire.Plan, feedback: Sequence[wire.Feedback] | None, started: datetime) -> bool:
    row = _summary_after_reading(key, plan, started)
    detail = row.cached_detail if row.cached_detail.pk else PlanDetail.objects.create(plan=row)
    if detail.read_at and started < detail.read_at <= timezone.now():
        if _is_behind(detail, plan):  # The read that began later was answered first.
            store.mark_changed([key])
        return False
    shown = (detail.body, detail.feedback_body, detail.problem)
    detail.body = wire.dump(plan)
    if feedback is not None:
        if feedback:
            Submission.objects.of_plan(key).settle_by_reading(feedback)
        request_log.record(key, plan, feedback)
        delivery.queue_messages(key, plan, feedback)
        feedback = delivery.with_deliveries(key, feedback)
        detail.feedback_body, detail.read_at, detail.problem = wire.dump(feedback), started, ""
    quick_sql.update(detail, "body", "feedback_body", "read_at", "problem")
    changed = shown != (detail.body, detail.feedback_body, detail.problem)
    if changed:
        live.publish_on_commit([topics.detail(key.role_id, key.plan_id)])
        if listings.save([row]):
            live.publish_on_commit([topics.LISTING])
    return changed


def _summary_after_reading(key: PlanKey, plan: wire.Plan, started: datetime) -> PlanSummary:
    before = find(key)
    if not _merge_summary(key, before, plan, started) and before:
        return before
    row = find(key)
    assert row
    # This read already includes that change, so it must not outdate the detail.
    row.changed_at = max(before.changed_at, started) if before else started
    quick_sql.update(row, "changed_at")
    return row


@transaction.atomic
def _store_problem(key: PlanKey, problem: Problem) -> None:
    if row := find(key):
        if row.cached_detail.problem != problem.dump():
            live.publish_on_commit([topics.detail(key.role_id, key.plan_id)])
        PlanDetail.objects.update_or_create(plan=row, defaults={"problem": problem.dump(), "tried_at": timezone.now()})
