"""Keeping a sidecar for exactly as long as its session stands still."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from rabisite.runtime import live
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session
from recap import topics
from recap.errors import RecapError
from recap.models import Sidecar

_PAUSES = (timedelta(minutes=1), timedelta(minutes=10))  # before the second attempt, and the last
_ORPHANED = timedelta(days=30)


def current(session: Session) -> Sidecar | None:
    found = Sidecar.objects.filter(session_id=session.session_id).first()
    return found if found and found.is_current_in(session) else None


def has_moved_on(session: Session) -> bool:
    now = catalogue.find(session.session_id)
    return now is None or not _empty(session).is_current_in(now)


def _empty(session: Session) -> Sidecar:
    return Sidecar(session_id=session.session_id, turn_seq=session.ended_seq, asked_at=session.waits_since)


@transaction.atomic
def update(session: Session, **fields: Any) -> Sidecar | None:
    """Change or make the sidecar of the turn that `session` was read after. None if that is no longer its last."""
    if has_moved_on(session):
        return None
    row = current(session)
    if row is None:
        Sidecar.objects.filter(session_id=session.session_id).delete()
        row = _empty(session)
    for name, value in fields.items():
        setattr(row, name, value)
    row.save()
    live.publish_on_commit([topics.card(session.session_id)])
    return row


@transaction.atomic
def claim(session: Session, until: datetime) -> bool:
    """False while another process is writing this recap."""
    if (row := current(session)) and row.is_being_written:
        return False
    update(session, writing_until=until)
    return True


def release(session: Session) -> None:
    """End the claim. A recap that a person asked for is shown even if they dismissed it before."""
    row = Sidecar.objects.filter(session_id=session.session_id, turn_seq=session.ended_seq)
    row.filter(is_asked=True).update(dismissed="")
    row.update(writing_until=None, is_asked=False)


def succeed(session: Session, text: str, now: datetime) -> Sidecar | None:
    return update(session, text=text, at=now, fault="", detail="", failures=0, retry_at=None)


@transaction.atomic
def fail(session: Session, failure: RecapError, now: datetime) -> None:
    """Record a failed attempt and schedule the next. An existing recap is kept."""
    before = row.failures if (row := current(session)) else 0
    retry_at = now + _PAUSES[before] if failure.may_pass and before < len(_PAUSES) else None
    update(session, fault=failure.fault, detail=failure.detail, failures=before + 1, retry_at=retry_at)


def dismiss(session_id: str, key: str) -> None:
    Sidecar.objects.filter(session_id=session_id).update(dismissed=key)
    live.publish(topics.card(session_id))


def outdated() -> QuerySet[Sidecar]:
    """A session whose last turn is not known yet has not moved on: an imported recap may still be its current one."""
    same_session = catalogue.rows().filter(session_id=OuterRef("session_id"))
    in_turn = Q(reported__in=(Session.State.BUSY, Session.State.WAITING))
    ended = same_session.filter(ended_seq__isnull=False)
    moved = same_session.filter(in_turn | Q(ended_seq__gt=OuterRef("turn_seq")) | Q(ended_seq__lt=OuterRef("turn_seq")))
    still_waits = same_session.filter(reported=Session.State.WAITING, asked_at=OuterRef("asked_at"))
    has_moved = Exists(moved) | Q(Exists(ended), turn_seq=None) | Q(asked_at__isnull=False)
    return Sidecar.objects.filter(has_moved, ~Exists(still_waits))


@transaction.atomic
def remove_outdated() -> None:
    live.publish_on_commit(map(topics.card, outdated().values_list("session_id", flat=True)))
    outdated().delete()


def remove_orphans(now: datetime) -> None:
    known = catalogue.rows().values("session_id")
    Sidecar.objects.filter(saved_at__lt=now - _ORPHANED).exclude(session_id__in=known).delete()
