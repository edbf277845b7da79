"""What is unread: the sessions in which something happened while the user was away."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from plans.models import PlanBinding
from rabisite.runtime import db
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session
from recap import absences, cards, changes, digests, presence, sidecars
from recap.models import Absence, Page, Sidecar

_CARDS = 6  # on one page; each takes several queries
_UNOPENED = timedelta(days=1)  # Sessions that no page has opened are listed for this long.


@dataclass(frozen=True)
class AwayRow:
    session: Session
    card: cards.RecapCard
    is_bare: bool  # Its conversation has not been read yet.


@dataclass(frozen=True)
class Unread:
    session_ids: set[str]
    rows: dict[str, AwayRow]  # of the first few


async def among(source: str, session_ids: Sequence[str], now: datetime) -> Unread:
    found = await db.read(_among, source, session_ids, now)
    bare = [each.session for each in found.rows.values() if each.is_bare]
    await asyncio.gather(*map(digests.prepare, bare))
    return await db.read(_among, source, session_ids, now) if bare else found


@transaction.atomic
def mark_read(source: str, session_id: str, now: datetime) -> None:
    """Of one session, or with an empty id of all."""
    listed = _with_news(source, now)
    for each in listed.filter(session_id=session_id) if session_id else listed:
        absences.begin(each.session_id, now)


def _with_news(source: str, now: datetime) -> QuerySet[Session]:
    same_session = {"session_id": OuterRef("session_id")}
    since = Coalesce(Subquery(Absence.objects.filter(**same_session).values("since")), Value(now - _UNOPENED))
    here = Page.objects.filter(**same_session, is_active=True, seen_at__gt=now - presence.LEASE)
    planned = PlanBinding.objects.filter(**same_session, source=source, updated_at__gt=OuterRef("since"))
    recapped = Sidecar.objects.filter(**same_session, at__gt=OuterRef("since")).exclude(text="")
    awake = catalogue.rows().filter(is_blank=False).exclude(reported=Session.State.ARCHIVED).annotate(since=since)
    news = Q(ended_at__gt=since) | Exists(planned) | Exists(recapped)
    return awake.filter(news, ~Exists(here)).order_by("-updated_at", "session_id")


def _among(source: str, session_ids: Sequence[str], now: datetime) -> Unread:
    unread = {each.session_id: each for each in _with_news(source, now).filter(session_id__in=session_ids)}
    first = [unread[each] for each in session_ids if each in unread and not unread[each].is_in_turn][:_CARDS]
    return Unread(set(unread), {each.session_id: _entry(each, now) for each in first})


def _entry(session: Session, now: datetime) -> AwayRow:
    absence = Absence.objects.filter(session_id=session.session_id).first() or Absence(since=now - _UNOPENED)
    sidecar = sidecars.current(session)
    card = cards.of(sidecar or Sidecar(session_id=session.session_id))
    # The row itself shows a request that waits, and the last turn's failure.
    drawn = {"approval", "failure"} if session.has_failed else {"approval"}
    card = cards.with_changes(
        card, tuple(each for each in changes.since(absence, session) if each["kind"] not in drawn)
    )
    return AwayRow(session, card, sidecar is None and session.is_at_rest and not session.last_words)
