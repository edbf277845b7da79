"""Writing summaries into the cache. Each function is one transaction, and announces what it changed."""

from collections.abc import Collection, Sequence
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from plans import topics
from plans.cache import index, listings, placing
from plans.feedback import delivery
from plans.models import Link, Persona, PlanBinding, PlanKey, PlanSummary, SessionBinding
from rabisite.manager import wire
from rabisite.runtime import db, live, paths, quick_sql

_WRITTEN = ("body", "read_at", "changed_at", "title", "status", "is_current", "updated_at")


@transaction.atomic
def merge(source: str, role_id: str, summaries: Sequence[wire.Summary], read_at: datetime) -> set[str]:
    """Store the rows that differ, and return their ids."""
    incoming = {summary.id: summary for summary in summaries}
    stored = quick_sql.rows_among(PlanSummary, "plan_id", incoming, source=source, role_id=role_id)
    known = {row.plan_id: row for row in stored}
    added, altered, notices = [], [], []
    now = timezone.now()
    for plan_id, summary in incoming.items():
        body = wire.dump(summary)
        row = known.get(plan_id)
        if row is None:
            row = PlanSummary(source=source, role_id=role_id, plan_id=plan_id)
            added.append(row)
        # A `read_at` in the future means that the clock was set back.
        elif row.body != body and not read_at < row.read_at <= now:
            notices += _notices(role_id, row.summary)
            altered.append(row)
        else:
            continue
        notices += _notices(role_id, summary)
        row.body, row.summary, row.read_at, row.changed_at = body, summary, read_at, now
        _fill_columns(row, summary)
    PlanSummary.objects.bulk_create(added)
    for row in altered:
        quick_sql.update(row, *_WRITTEN)
    if altered:
        PlanBinding.objects.filter(plan__in=altered).delete()
    bindings = [binding for row in added + altered for binding in _bindings(row)]
    placing.fill_in(bindings)
    PlanBinding.objects.bulk_create(bindings)
    if notices:
        listings.save(added + altered)
        delivery.follow_bindings(source, role_id, [row.summary for row in added + altered])
    live.publish_on_commit(notices)
    return {row.plan_id for row in added + altered}


@transaction.atomic
def remove(source: str, role_id: str, plan_ids: Collection[str], read_at: datetime) -> bool:
    """Drop plans that were not there at `read_at`, unless a later read has found them."""
    removed = False
    for batch in db.batches(list(plan_ids)):
        rows = PlanSummary.objects.of_persona(source, role_id).filter(plan_id__in=batch)
        rows = rows.exclude(read_at__gt=read_at, read_at__lte=timezone.now())
        live.publish_on_commit(notice for row in rows for notice in _notices(role_id, row.summary))
        index.drop(row.pk for row in rows)
        delivery.withdraw_all(source, role_id, [row.plan_id for row in rows])
        removed |= bool(rows.delete()[0])
    return removed


@transaction.atomic
def outdate(keys: Collection[PlanKey]) -> list[PlanKey]:
    """Mark the details of these plans as needing a read, and return the plans that are cached."""
    now = timezone.now()
    return [key for key in keys if PlanSummary.objects.at(key).update(changed_at=now)]


def mark_changed(keys: Collection[PlanKey]) -> None:
    """Outdate the details, and tell their panels, which read them again."""
    live.publish_on_commit(topics.detail(key.role_id, key.plan_id) for key in outdate(keys))


@transaction.atomic
def empty(source: str) -> None:
    index.drop(PlanSummary.objects.filter(source=source).values_list("pk", flat=True))
    for model in (PlanSummary, SessionBinding, Persona):
        model.objects.filter(source=source).delete()
    Link.objects.filter(source=source).update(listed=False, routes_read=False)
    live.publish_on_commit([topics.STATE, topics.WANTED])


def _fill_columns(row: PlanSummary, summary: wire.Summary) -> None:
    row.title = summary.name
    row.status = summary.status_key
    row.is_current = summary.is_current
    row.updated_at = summary.updated


def _bindings(row: PlanSummary) -> list[PlanBinding]:
    found: dict[str, PlanBinding] = {}
    # Reversed, so that the task binding wins when both name one session.
    for kind, each in reversed(row.summary.bindings.items()):
        found[each.session_id] = PlanBinding(
            source=row.source,
            plan_id=row.pk,
            session_id=each.session_id,
            agent_type=each.kind,
            is_task=kind == "task",
            workspace=paths.workspace_identity(each.workspace),
            is_current=row.is_current,
            rank=row.summary.presentation.rank,
            updated_at=row.updated_at,
        )
    return list(found.values())


def _notices(role_id: str, summary: wire.Summary) -> list[live.Topic]:
    sessions = (topics.session(binding.session_id) for binding in summary.bindings.values())
    return [topics.plan(role_id, summary.id), *sessions]
