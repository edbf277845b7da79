"""Whether the user is in a session, from what its pages report."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, Q

from plans.alerts import attention
from rabisite.runtime import live
from recap import looks, topics
from recap.models import Page

LEASE = timedelta(seconds=45)
REMEMBERED = timedelta(days=7)  # After that, the session counts as never opened again.

_CLIENT_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")
_SEQ = re.compile(r"[0-9]{1,16}")


class Mistake(ValueError):
    """Its message is the reference plugin's, which programs may match."""


@dataclass(frozen=True)
class PresenceReport:
    client_id: str
    seq: int
    is_active: bool
    idle_seconds: int = 0  # since the page last had a key, a touch or a move of the pointer

    @classmethod
    def of(cls, presence: str, client_id: str, seq: str, idle_seconds: int = 0) -> "PresenceReport":
        if presence not in ("active", "away"):
            raise Mistake("presence must be active or away")
        if not _CLIENT_ID.fullmatch(client_id):
            raise Mistake("clientId is required")
        if not (_SEQ.fullmatch(seq) and int(seq) < 2**53):
            raise Mistake("seq must be a non-negative integer")
        return cls(client_id, int(seq), presence == "active", idle_seconds)


@dataclass(frozen=True)
class Whereabouts:
    seen_at: datetime
    lease_ends: datetime | None  # of the last page that has not said that it left
    left_at: datetime | None  # when a page last said that it left

    def is_away(self, now: datetime) -> bool:
        return self.lease_ends is None or self.lease_ends <= now

    @property
    def has_left(self) -> bool:
        """A page that fell silent may be asleep, or cut off, with its user still there. Only a goodbye is certain."""
        return self.left_at == self.seen_at


def note(
    session_id: str, report: PresenceReport, now: datetime, person: str = attention.OWNER, place: str = ""
) -> None:
    """A heartbeat is one write. A report that was overtaken by a later one is ignored."""
    page = {"session_id": session_id, "place": place or attention.at_session(session_id), "client_id": report.client_id}
    row = Page.objects.filter(**page)
    before = row.first()
    if before and before.seq >= report.seq:
        return
    look = looks.note(person, before, now, is_active=report.is_active, idle_seconds=report.idle_seconds)
    values = {"seq": report.seq, "is_active": report.is_active, "seen_at": now, "person": person, **look}
    if before is None:
        Page.objects.bulk_create([Page(**page, **values)], ignore_conflicts=True)
    elif not row.filter(seq__lt=report.seq).update(**values):
        return
    if before is None or before.is_active != report.is_active or (before.is_active and before.seen_at + LEASE <= now):
        live.publish(topics.PRESENCE)


def of(session_ids: Collection[str] | None = None) -> dict[str, Whereabouts]:
    """Of these sessions, or of all. One that no page has opened is left out: it is not away."""
    pages = (
        Page.objects.exclude(session_id="") if session_ids is None else Page.objects.filter(session_id__in=session_ids)
    )
    rows = pages.values_list("session_id").annotate(
        seen=Max("seen_at"),
        active=Max("seen_at", filter=Q(is_active=True)),
        left=Max("seen_at", filter=Q(is_active=False)),
    )
    return {key: Whereabouts(seen, active and active + LEASE, left) for key, seen, active, left in rows}


def is_present(session_id: str, now: datetime) -> bool:
    return any(not each.is_away(now) for each in of([session_id]).values())


def forget_old(now: datetime) -> None:
    same = Page.objects.filter(place=OuterRef("place"), session_id=OuterRef("session_id"), person=OuterRef("person"))
    later = same.filter(seen_at__gt=OuterRef("seen_at"))
    has_no_last_look = Q(looked_at=None) | Exists(later.filter(looked_at__gte=OuterRef("looked_at")))
    superseded = Q(Exists(later), has_no_last_look, seen_at__lt=now - timedelta(hours=1))
    # The last look at the list says when an absence began, however long that is.
    Page.objects.filter(superseded | (Q(seen_at__lt=now - REMEMBERED) & ~Q(place=attention.HOME))).delete()
    Page.objects.filter(seen_at__gt=now).update(seen_at=now)  # The clock has been set back.
