"""Whether the user is in a session, from what its pages report."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, Q

from rabisite.runtime import live
from recap import topics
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

    @classmethod
    def of(cls, presence: str, client_id: str, seq: str) -> "PresenceReport":
        if presence not in ("active", "away"):
            raise Mistake("presence must be active or away")
        if not _CLIENT_ID.fullmatch(client_id):
            raise Mistake("clientId is required")
        if not (_SEQ.fullmatch(seq) and int(seq) < 2**53):
            raise Mistake("seq must be a non-negative integer")
        return cls(client_id, int(seq), presence == "active")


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


def note(session_id: str, report: PresenceReport, now: datetime) -> None:
    """One write at most. A report that was overtaken by a later one is ignored."""
    row = Page.objects.filter(session_id=session_id, client_id=report.client_id)
    before = row.first()
    values = {"seq": report.seq, "is_active": report.is_active, "seen_at": now}
    if before is None:
        Page.objects.bulk_create(
            [Page(session_id=session_id, client_id=report.client_id, **values)], ignore_conflicts=True
        )
    elif not row.filter(seq__lt=report.seq).update(**values):
        return
    if before is None or before.is_active != report.is_active or (before.is_active and before.seen_at + LEASE <= now):
        live.publish(topics.PRESENCE)


def of(session_ids: Collection[str] | None = None) -> dict[str, Whereabouts]:
    """Of these sessions, or of all. One that no page has opened is left out: it is not away."""
    pages = Page.objects.all() if session_ids is None else Page.objects.filter(session_id__in=session_ids)
    rows = pages.values_list("session_id").annotate(
        seen=Max("seen_at"),
        active=Max("seen_at", filter=Q(is_active=True)),
        left=Max("seen_at", filter=Q(is_active=False)),
    )
    return {key: Whereabouts(seen, active and active + LEASE, left) for key, seen, active, left in rows}


def is_present(session_id: str, now: datetime) -> bool:
    return any(not each.is_away(now) for each in of([session_id]).values())


def forget_old(now: datetime) -> None:
    later = Page.objects.filter(session_id=OuterRef("session_id"), seen_at__gt=OuterRef("seen_at"))
    superseded = Q(Exists(later), seen_at__lt=now - timedelta(hours=1))
    Page.objects.filter(superseded | Q(seen_at__lt=now - REMEMBERED)).delete()
    Page.objects.filter(seen_at__gt=now).update(seen_at=now)  # The clock has been set back.
