"""What is news to a person. The webhook, push and an open page all ask here."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db.models import F

from plans.alerts import attention, endings
from plans.alerts.endings import Ending
from plans.cache import details, freshness
from plans.inbox import needs
from plans.models import Listing, Need, PlanKey
from rabisite.runtime import db

TROUBLES = (Need.STALLED, Need.UNCERTAIN)

# After that, an ending that could not be told is left to the card on the home page.
_STAYS_NEWS = timedelta(days=1)
# Wait this long before alerting, since most uncertain sends settle by themselves.
_SETTLES_BY_ITSELF = timedelta(seconds=20)


@dataclass(frozen=True)
class News:
    about: needs.Item | Ending
    is_ripe: bool = True  # Otherwise it may yet turn out to be no news.

    @property
    def identity(self) -> tuple[str, str]:
        """What is told once."""
        about = self.about
        if isinstance(about, Ending):
            return about.subject, f"{about.kind.value} {about.version}"
        return about.key, about.version

    @property
    def kind(self) -> str:
        return str(self.about.kind.value)

    @property
    def is_request(self) -> bool:
        return self.about.kind in needs.REQUESTS


def of_needs(source: str, now: datetime) -> list[News]:
    """The version is left empty for a plan that has changed since it was read: its request may differ now."""
    asking = Listing.objects.filter(source=source, need__in=(Need.APPROVAL, Need.QUESTION))
    changed = set(asking.filter(plan__detail__read_at__lt=F("plan__changed_at")).values_list("pk", flat=True))
    found = []
    for item in needs.of_kinds(source, now, {*needs.REQUESTS, *TROUBLES}):
        if item.kind in needs.REQUESTS and item.plan_pk in changed:
            item = replace(item, version="")
        has_settled = not item.since or abs(now - item.since) >= _patience_with(item)
        found.append(News(item, is_ripe=bool(item.version) and has_settled))
    return found


def recent_endings(source: str, since: datetime, now: datetime) -> list[Ending]:
    return [each for each in endings.since(source, max(since, now - _STAYS_NEWS)) if not each.is_minor]


def unseen_by(person: str, found: Sequence[Ending], now: datetime) -> list[News]:
    """One whose page was attended a moment before it ended is unripe, until that page speaks again or fails to."""
    if not found:
        return []
    looks = attention.last_looks(person, {place for each in found for place in each.places}, now)
    unseen = []
    for ending in found:
        looked_at = max((looks[place] for place in ending.places if place in looks), default=None)
        if looked_at is None:
            unseen.append(News(ending))
        elif looked_at < ending.at:
            unseen.append(News(ending, is_ripe=now - looked_at > attention.NEXT_REPORT))
    return unseen


async def read_changed_plans(source: str, found: Sequence[News], now: datetime) -> bool:
    """Only the whole plan says which request it has. Returns whether any was read."""
    has_read = False
    for about in (each.about for each in found):
        if isinstance(about, needs.Item) and not about.version:
            key = PlanKey(source, *about.subject)
            if await db.read(_is_due_to_be_read, key, now):
                await asyncio.shield(details.refresh(key))
                has_read = True
    return has_read


def _is_due_to_be_read(key: PlanKey, now: datetime) -> bool:
    row = details.find(key)
    return bool(row and details.is_due(row, freshness.read().link, now))


def _patience_with(item: needs.Item) -> timedelta:
    if item.kind == Need.UNCERTAIN:
        return _SETTLES_BY_ITSELF
    if item.is_vague:
        return needs.HOOK_TAKES
    return timedelta()
