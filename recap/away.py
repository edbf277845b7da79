"""What is unread: the sessions in which something happened while the user was away."""

from collections.abc import Collection
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Coalesce

from plans.models import PlanBinding
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session
from recap import absences, presence
from recap.models import Absence, Page, Sidecar

_UNOPENED = timedelta(days=1)  # Sessions that no page has opened are listed for this long.


def among(source: str, session_ids: Collection[str], now: datetime) -> set[str]:
    return set(_with_news(source, now).filter(session_id__in=session_ids).values_list("session_id", flat=True))


@transaction.atomic
def mark_all_read(source: str, now: datetime) -> None:
    for each in _with_news(source, now):
        absences.begin(each.session_id, now)


def note_first_opening(source: str, session_id: str, now: datetime) -> None:
    """A session that is unread, and was never opened, gets the absence that its card will then tell of."""
    if Page.objects.filter(session_id=session_id).exists() or not among(source, [session_id], now):
        return
    Absence.objects.get_or_create(session_id=session_id, defaults={"since": now - _UNOPENED})


def _with_news(source: str, now: datetime) -> QuerySet[Session]:
    same_session = {"session_id": OuterRef("session_id")}
    since = Coalesce(Subquery(Absence.objects.filter(**same_session).values("since")), Value(now - _UNOPENED))
    here = Page.objects.filter(**same_session, is_active=True, seen_at__gt=now - presence.LEASE)
    planned = PlanBinding.objects.filter(**same_session, source=source, updated_at__gt=OuterRef("since"))
    recapped = Sidecar.objects.filter(**same_session, at__gt=OuterRef("since")).exclude(text="")
    awake = catalogue.rows().filter(is_blank=False).exclude(reported=Session.State.ARCHIVED).annotate(since=since)
    news = Q(ended_at__gt=since) | Exists(planned) | Exists(recapped)
    return awake.filter(news, ~Exists(here))
