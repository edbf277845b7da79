"""What a person has seen, and when they come back. A page counts while it is attended and has been touched lately."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db.models import Max

from plans.alerts import returns
from plans.alerts.attention import NEXT_REPORT
from recap.models import Page

# Someone who walks away leaves the page in front, and it keeps the focus.
_UNTOUCHED_SECONDS = 300


def note(person: str, before: Page | None, now: datetime, *, is_active: bool, idle_seconds: int) -> dict[str, datetime]:
    """Returns the columns that this report changes in its page's row."""
    if idle_seconds >= _UNTOUCHED_SECONDS:
        return {}
    was_there = bool(before and before.is_active and before.looked_at and now - before.looked_at < NEXT_REPORT)
    if not is_active:
        # A page that opens in the background says this too, as does one that wakes from sleep.
        return {"looked_at": now, "touched_at": now} if was_there else {}
    if not was_there:
        last = Page.objects.filter(person=person).aggregate(looked=Max("looked_at"), touched=Max("touched_at"))
        if last["looked"]:
            returns.note_arrival(person, last["looked"], last["touched"], now)
    return {"looked_at": now, "touched_at": now - timedelta(seconds=max(idle_seconds, 0))}


def last(person: str, places: Collection[str], now: datetime) -> dict[str, datetime]:
    """A time in the future is from before the clock was set back, and says nothing."""
    pages = Page.objects.filter(person=person, place__in=places, looked_at__lte=now + NEXT_REPORT)
    return dict(pages.values_list("place").annotate(at=Max("looked_at")))
