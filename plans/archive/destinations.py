"""Choosing the plan and step that a session's files go to."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models import Q

from plans.lookup import sessions
from plans.models import ArchiveItem, ArchiveSession, PlanKey

State = ArchiveItem.State


class Destination(NamedTuple):
    role_id: str = ""
    plan_id: str = ""
    step_id: str = ""  # Empty for whichever is current.


def choice_of(source: str, session_id: str) -> ArchiveSession | None:
    return ArchiveSession.objects.filter(source=source, session_id=session_id).exclude(plan_id="").first()


def target_of(source: str, session_id: str) -> Destination:
    """Where changed files go: the selected plan if it is current, else the session's only current plan."""
    current = [each.ids for each in sessions.one(source, session_id).current]
    choice = choice_of(source, session_id)
    if choice and (choice.role_id, choice.plan_id) in current:
        return Destination(choice.role_id, choice.plan_id, choice.step_id)
    return Destination(*current[0]) if len(current) == 1 else Destination()


@transaction.atomic
def select(session_id: str, key: PlanKey, step_id: str, item_ids: Sequence[str]) -> list[str]:
    """Store the choice and assign these items. If any awaits no plan here, change nothing and return their ids."""
    items = ArchiveItem.objects.filter(source=key.source, session_id=session_id, item_id__in=item_ids)
    known = items.filter(Q(state=State.UNASSIGNED) | Q(role_id=key.role_id, plan_id=key.plan_id))
    if unknown := sorted(set(item_ids) - set(known.values_list("item_id", flat=True))):
        return unknown
    ArchiveSession.objects.update_or_create(session_id=session_id, defaults={**key._asdict(), "step_id": step_id})
    items.assign(key, step_id)
    return []
