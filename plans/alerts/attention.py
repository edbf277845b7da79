"""What each person has seen, from the reports of presence that pages send (static/shared/presence.js)."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max

from plans.alerts import config
from plans.models import Attention, TimeAway
from rabisite.access.roles import Caller
from rabisite.manager import key_of
from rabisite.runtime import live

RETURNED: live.Topic = ("returned",)

OWNER = "owner"  # also on the host's pages, and behind the webhook
HOME = "home"

# An attended page reports every 15 s, and once more when it is left.
NEXT_REPORT = timedelta(seconds=20)
# Someone who walks away leaves the page in front, and it keeps the focus.
_UNTOUCHED = timedelta(minutes=5)


def person_named(name: str, *, is_owner: bool) -> str:
    if is_owner:
        return OWNER
    return key_of(name)


def person_of(caller: Caller) -> str:
    return person_named(caller.name, is_owner=caller.is_owner)


def at_session(session_id: str) -> str:
    return key_of("session", session_id)


def at_task(role_id: str, plan_id: str) -> str:
    return key_of("task", role_id, plan_id)


@transaction.atomic
def note(person: str, place: str, now: datetime, *, is_active: bool, idle_seconds: int = 0) -> None:
    """`idle_seconds` is the time since the page last had a key, a touch or a move of the pointer."""
    if idle_seconds >= _UNTOUCHED.total_seconds():
        return
    if not is_active:
        # A page that opens in the background says this too, as does one that wakes from sleep.
        just_there = Attention.objects.filter(person=person, place=place, seen_at__gt=now - NEXT_REPORT)
        just_there.update(seen_at=now, touched_at=now)
        return
    _note_a_return(person, now)
    values = {"seen_at": now, "touched_at": now - timedelta(seconds=max(idle_seconds, 0))}
    Attention.objects.update_or_create(person=person, place=place, defaults=values)


def last_looks(person: str, places: Collection[str], now: datetime) -> dict[str, datetime]:
    """A time in the future is from before the clock was set back, and says nothing."""
    rows = Attention.objects.filter(person=person, place__in=places, seen_at__lte=now + NEXT_REPORT)
    return dict(rows.values_list("place", "seen_at"))


def _note_a_return(person: str, now: datetime) -> None:
    last = Attention.objects.filter(person=person).aggregate(seen=Max("seen_at"), touched=Max("touched_at"))
    if last["seen"] and now - last["seen"] >= timedelta(minutes=config.ABSENCE.get()):
        TimeAway.objects.create(person=person, left_at=last["touched"], back_at=now)
        live.publish_on_commit([RETURNED])
