from datetime import datetime, timedelta
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from rabisite.builtin.models import Event, HistoryRecord, SessionBinding, StoredReply
from rabisite.sessions.models import Session

_EVENTS_KEPT, _KEYS_KEPT = timedelta(hours=1), timedelta(days=30)


def expired(before: datetime) -> list[QuerySet[Any]]:
    """Plans, their feedback and their files are the user's, and stay. So does the last old state of each plan."""
    old = HistoryRecord.objects.filter(recorded_at__lt=before)
    bindings = SessionBinding.objects.filter(updated_at__lt=before)
    return [
        old.filter(Exists(old.filter(plan=OuterRef("plan"), pk__gt=OuterRef("pk")))),
        bindings.exclude(session_id__in=Session.objects.values("session_id")),
        Event.objects.filter(created_at__lt=timezone.now() - _EVENTS_KEPT),
        StoredReply.objects.filter(created_at__lt=timezone.now() - _KEYS_KEPT),
    ]
