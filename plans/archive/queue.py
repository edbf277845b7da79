"""Reading and changing the archive queue. Each change is one transaction, and announces itself."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import Count, Q, QuerySet

from plans import topics
from plans.lookup import sessions
from plans.models import ArchiveItem, ArchiveSession, PlanKey
from rabisite.runtime import live

State = ArchiveItem.State

DUE: live.Topic = ("archive",)


class Destination(NamedTuple):
    role_id: str = ""
    plan_id: str = ""
    step_id: str = ""  # Empty for whichever is current.


def open_items(source: str) -> QuerySet[ArchiveItem]:
    return ArchiveItem.objects.filter(source=source, state__in=ArchiveItem.OPEN)


def troubled(source: str) -> QuerySet[ArchiveItem]:
    """Those that only a person can move on."""
    return ArchiveItem.objects.filter(source=source, state__in=(State.STUCK, State.UNCERTAIN)).exclude(obstacle="")


def of_plan(key: PlanKey, session_id: str) -> list[ArchiveItem]:
    """What a panel shows: the plan's changed files and open items, and what its session has left unassigned."""
    its = Q(role_id=key.role_id, plan_id=key.plan_id) & (
        Q(kind=ArchiveItem.Kind.CHANGES) | Q(state__in=ArchiveItem.OPEN)
    )
    wanted = its | Q(session_id=session_id, state=State.UNASSIGNED, needs_choice=True)
    return list(ArchiveItem.objects.filter(wanted, source=key.source).exclude(state=State.DISMISSED))


def unassigned_counts(source: str, session_ids: Collection[str]) -> dict[str, int]:
    rows = ArchiveItem.objects.filter(
        source=source, state=State.UNASSIGNED, needs_choice=True, session_id__in=session_ids
    )
    return dict(rows.order_by().values_list("session_id").annotate(Count("pk")))


def choice_of(source: str, session_id: str) -> ArchiveSession | None:
    return ArchiveSession.objects.filter(source=source, session_id=session_id).exclude(plan_id="").first()


def target_of(source: str, session_id: str) -> Destination:
    """Where changed files go: the selected plan if it is current, else the session's only current plan."""
    current = [(each.role_id, each.plan.id) for each in sessions.one(source, session_id).current]
    choice = choice_of(source, session_id)
    if choice and (choice.role_id, choice.plan_id) in current:
        return Destination(choice.role_id, choice.plan_id, choice.step_id)
    return Destination(*current[0]) if len(current) == 1 else Destination()


@transaction.atomic
def add(items: Sequence[ArchiveItem]) -> None:
    """An item that is already known, in whatever state, is left as it is."""
    ArchiveItem.objects.bulk_create(items, ignore_conflicts=True)
    _announce(items)


@transaction.atomic
def select(session_id: str, key: PlanKey, step_id: str, item_ids: Sequence[str]) -> list[str]:
    """Store the choice and assign these items. If any awaits no plan here, change nothing and return their ids."""
    its = ArchiveItem.objects.filter(source=key.source, session_id=session_id, item_id__in=item_ids)
    known = its.filter(Q(state=State.UNASSIGNED) | Q(role_id=key.role_id, plan_id=key.plan_id))
    if unknown := sorted(set(item_ids) - set(known.values_list("item_id", flat=True))):
        return unknown
    ArchiveSession.objects.update_or_create(session_id=session_id, defaults={**key._asdict(), "step_id": step_id})
    assign(its, key, step_id)
    return []


def assign(items: QuerySet[ArchiveItem], key: PlanKey, step_id: str = "") -> None:
    change(
        items.filter(state=State.UNASSIGNED),
        state=State.WAITING,
        role_id=key.role_id,
        plan_id=key.plan_id,
        step_id=step_id,
    )


def retry(items: QuerySet[ArchiveItem]) -> None:
    """A person says to try again. The plan is read first, so what did arrive is still not uploaded twice."""
    change(
        items.exclude(obstacle="").filter(state__in=ArchiveItem.OPEN),
        state=State.WAITING,
        obstacle="",
        detail="",
        refusals=0,
        due_at=None,
    )


def dismiss(items: QuerySet[ArchiveItem]) -> None:
    change(items.filter(state__in=ArchiveItem.OPEN), state=State.DISMISSED)


@transaction.atomic
def change(items: QuerySet[ArchiveItem], **values: Any) -> int:
    before = list(items)
    rows = ArchiveItem.objects.filter(pk__in=[item.pk for item in before])
    rows.update(**values)
    if values.keys() != {"due_at"}:
        _announce([*before, *rows])
    return len(before)


def _announce(items: Iterable[ArchiveItem]) -> None:
    for item in items:
        # The session's notice reaches its panel, the home page and its agent's context.
        live.publish_on_commit([DUE, topics.session(item.session_id), topics.detail(item.role_id, item.plan_id)])
