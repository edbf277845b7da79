"""What was spent between two moments. The sums are by day, so this reads the replies themselves."""

from collections.abc import Sequence
from datetime import datetime

from django.conf import settings

from rabisite.sessions.models import ModelReply, Spending
from rabisite.sessions.usage import totals
from rabisite.sessions.usage.totals import Total


def total_in(periods: Sequence[tuple[datetime, datetime]]) -> Total:
    return sum((_between(start, end) for start, end in periods), Total())


def _between(start: datetime, end: datetime) -> Total:
    # Replies have an index by session and none by time.
    days = [each.astimezone(settings.LOCAL_ZONE).date() for each in (start, end)]
    active = Spending.objects.filter(day__range=days).values("session_id")
    replies = ModelReply.objects.filter(session_id__in=active)
    return totals.of(replies.filter(at__gt=start.timestamp() * 1000, at__lte=end.timestamp() * 1000))
