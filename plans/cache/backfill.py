"""Reading the details that lists lack, at a bounded rate and only while a list is on screen.

0.2.0's summaries have no progress or due time, and neither version's have a step's questions, what the
plan waits for, or whether the user has answered.
"""

import asyncio
import time
from datetime import timedelta

from django.db.models import BooleanField, ExpressionWrapper, F, Q
from django.utils import timezone

from plans import config, topics
from plans.cache import details, freshness
from plans.models import Listing, PlanKey
from rabisite.runtime import db, live

# If summaries include progress, details are read for only this many of the latest plans.
LATEST = 200

_READS_PER_SECOND = 4
_LINGER_SECONDS = 3  # How long to keep reading after the last viewer was seen, on top of the poll interval.
_RETRY_AFTER = timedelta(minutes=1)
_BATCH = 20

_asked_at = float("-inf")


def want() -> None:
    """Say that a list is being looked at."""
    global _asked_at
    if time.monotonic() - _asked_at > 0.1:
        _asked_at = time.monotonic()
        live.publish(topics.LISTS_SHOWN)


async def run() -> None:
    with live.Subscription(topics.LISTS_SHOWN, topics.ANY_PLAN, topics.ANY_DETAIL, topics.STATE) as notices:
        shown_at = looked_at = float("-inf")
        batch: list[PlanKey] = []
        while True:
            received, now = set(await notices.take()), time.monotonic()
            if topics.LISTS_SHOWN in received:
                shown_at = now
            # Nothing is left to read, so wait for a change or for the cache to age.
            if received - {topics.LISTS_SHOWN}:
                looked_at = float("-inf")
            if now - shown_at > config.seconds(config.POLL_INTERVAL) + _LINGER_SECONDS:
                batch, looked_at = [], float("-inf")
                continue
            if not batch and now - looked_at > _RETRY_AFTER.total_seconds():
                batch, looked_at = await db.read(next_to_read), now
            if batch:
                await asyncio.shield(details.refresh(batch.pop(0)))
                notices.put(topics.STATE)  # Go on, even if this read changed nothing.
            await asyncio.sleep(1 / _READS_PER_SECOND)


def next_to_read() -> list[PlanKey]:
    """The next plans to read: those that may need the user first, then the most recently updated."""
    state = freshness.read()
    if state.unreachable:
        return []
    current = Listing.objects.filter(source=state.source, in_current=True)
    newest = F("updated_at").desc(nulls_last=True)
    latest = current.filter(is_bound=True).order_by(newest).values("pk")[:LATEST]
    pressing = ~Q(need="")
    read_at = "plan__detail__read_at"
    unread = Q(**{f"{read_at}__isnull": True}) | Q(**{f"{read_at}__lt": F("plan__changed_at")})
    if state.link.opened_at:  # Feedback may have changed while the event stream was down.
        unread |= pressing & Q(**{f"{read_at}__lt": state.link.opened_at})
    just_failed = Q(plan__detail__problem__gt="", plan__detail__tried_at__gt=timezone.now() - _RETRY_AFTER)
    wanted = current.filter(pressing | Q(is_bound=True, is_terse=True) | Q(pk__in=latest)).filter(unread & ~just_failed)
    ordered = wanted.order_by(ExpressionWrapper(Q(need=""), BooleanField()), newest)
    return [PlanKey(*each) for each in ordered.values_list("source", "role_id", "plan__plan_id")[:_BATCH]]
