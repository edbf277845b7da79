"""A plan's history, reduced to what changed. The Manager sends two whole plans for every entry."""

import asyncio
from collections.abc import Iterator
from datetime import datetime

import msgspec
from django.db import transaction

from plans import topics
from plans.cache import batches, details
from plans.models import PlanDetail, PlanKey, PlanSummary
from rabisite import manager
from rabisite.manager import Api, ManagerError, Problem, key_of, wire
from rabisite.runtime import db, live, quick_sql, tasks

SHOWN = 100

_PAGES = 4  # Of a very large plan fewer entries are shown, so that reading them stays quick.
_TEXTS = ("title", "focus", "current_step", "next_action", "waiting_for", "due_at")


class FieldChange(msgspec.Struct, frozen=True):
    what: str
    value: str = ""
    before: str = ""


class HistoryEntry(msgspec.Struct, frozen=True):
    kind: str
    at: datetime | None
    changes: list[FieldChange]


class History(msgspec.Struct, frozen=True):
    """Newest first. `total` also counts the entries beyond those kept."""

    entries: list[HistoryEntry] = []
    total: int = 0
    problem: Problem | None = None


_reads: tasks.Shared[None] = tasks.Shared()


def of(detail: PlanDetail) -> History | None:
    return wire.load(detail.history_body, History) if detail.history_body else None


def is_due(detail: PlanDetail) -> bool:
    return bool(detail.body) and detail.history_of != key_of(detail.body)


def refresh(key: PlanKey, detail: PlanDetail) -> asyncio.Task[None]:
    version = key_of(detail.body)
    return _reads.run((key, version), lambda: _read(key, version))


def forget(key: PlanKey) -> None:
    PlanDetail.objects.filter(plan__in=PlanSummary.objects.at(key)).update(history_of="")


async def _read(key: PlanKey, version: str) -> None:
    try:
        history = await _latest(await batches.open_api(key.source), key)
    except ManagerError as error:
        history = History(problem=error.problem)
    await db.write(_store, key, version, history)


async def _latest(api: Api, key: PlanKey) -> History:
    entries: list[HistoryEntry] = []
    cursor = ""
    for _ in range(_PAGES):
        page = await api.history(key.role_id, key.plan_id, cursor)
        entries += _entries(page.records)
        cursor = page.next_cursor
        if not cursor or len(entries) >= SHOWN:
            break
    return History(entries[:SHOWN], page.total)


@transaction.atomic
def _store(key: PlanKey, version: str, history: History) -> None:
    row = details.find(key)
    if row and (detail := row.cached_detail).pk:
        # On a failure, keep the entries that were read before, and show the reason beside them.
        if history.problem:
            history = msgspec.structs.replace(of(detail) or History(), problem=history.problem)
        detail.history_body, detail.history_of = wire.dump(history), version
        quick_sql.update(detail, "history_body", "history_of")
        live.publish_on_commit([topics.detail(key.role_id, key.plan_id)])


def _entries(records: list[wire.HistoryRecord]) -> list[HistoryEntry]:
    newest_first = sorted(records, key=lambda record: record.recorded_at)[::-1]
    return [
        HistoryEntry(
            record.kind,
            manager.moment(record.recorded_at),
            list(_changes(record.before, record.after)) if record.before and record.after else [],
        )
        for record in newest_first[:SHOWN]
    ]


def _changes(before: wire.Plan, after: wire.Plan) -> Iterator[FieldChange]:
    if before.status != after.status:
        yield FieldChange("status", after.status, before.status)
    yield from _step_changes(before, after)
    for name in _TEXTS:
        if getattr(before, name) != getattr(after, name):
            yield FieldChange(name, getattr(after, name))
    for kind in ("task", "secretary"):
        old, new = before.bindings.get(kind), after.bindings.get(kind)
        if (old and old.session_id) != (new and new.session_id):
            yield FieldChange(kind, new.session_title or new.session_id if new else "")
    had = {attachment.id for attachment in before.attachments}
    yield from (FieldChange("attached", each.name) for each in after.attachments if each.id not in had)


def _step_changes(before: wire.Plan, after: wire.Plan) -> Iterator[FieldChange]:
    yield from (FieldChange("step_removed", step.title) for step in before.steps if not after.step(step.id))
    for step in after.steps:
        old = before.step(step.id)
        if old is None:
            yield FieldChange("step_added", step.title)
        elif step.done != old.done:
            yield FieldChange("step_done" if step.done else "step_reopened", step.title)
        if step.id == after.current_step_id != before.current_step_id:
            yield FieldChange("step_started", step.title)
        if step.approval_request and step.approval_request != (old and old.approval_request):
            yield FieldChange(step.approval_request.response_status or "pending", step.title)
