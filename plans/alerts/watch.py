"""The task that turns what needs the user into messages, one for each."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from plans import topics
from plans.alerts import config, receivers
from plans.alerts.receivers import Receiver
from plans.cache import details, freshness
from plans.inbox import needs
from plans.models import Alert, Listing, Need, PlanKey
from rabisite.access import audience, push
from rabisite.runtime import db, live, options, retention

_KINDS = {*needs.REQUESTS, *receivers.HEADINGS}
_LOOK_SECONDS, _GATHER_SECONDS = 5, 1
# Wait this long before alerting, since most uncertain sends settle by themselves.
_SETTLES_BY_ITSELF = timedelta(seconds=20)
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=5), timedelta(minutes=30)


async def run() -> None:
    watched = (topics.ANY_PLAN, topics.ANY_SESSION, topics.LISTING, topics.RECEIPTS, topics.STATE)
    with live.AfterPages(*watched, options.CHANGED, push.CHANGED) as notices:
        while True:
            listening = await db.read(receivers.every)
            is_waiting = bool(listening) and await _send_due(listening)
            await asyncio.sleep(_GATHER_SECONDS)
            if options.CHANGED in await notices.take(_LOOK_SECONDS if is_waiting else None):
                await db.write(Alert.objects.filter(sent_at=None).update, due_at=timezone.now())


def last_failure() -> Alert | None:
    """Of the webhook."""
    latest = Alert.objects.filter(is_push=False).order_by("-tried_at").first() if config.URL.get() else None
    return latest if latest and latest.problem else None


async def _send_due(listening: list[Receiver]) -> bool:
    """Returns whether any is left for later. The receivers are served side by side, so that a slow one delays none."""
    source, unsent = await db.read(_unsent, listening)
    await asyncio.gather(*(_send_to(each, source, items) for each, items in zip(listening, unsent, strict=True)))
    return any(unsent)


async def _send_to(receiver: Receiver, source: str, items: list[needs.Item]) -> None:
    for item in items:
        now, key = timezone.now(), receiver.key_for(source, item)
        if not item.version:  # Only the whole plan says which request this is.
            if plan := await db.read(_unread, PlanKey(source, *item.subject)):
                await asyncio.shield(details.refresh(plan))
            continue
        is_due = not item.since or abs(now - item.since) >= _patience_with(item)
        if is_due and await db.write(_claim, key, item, now, is_push=receiver.is_push):
            problem = await receiver.send(source, item)
            sent = Alert.objects.filter(key=key)
            await db.write(sent.update, problem=problem, sent_at=None if problem else timezone.now())


def _unsent(listening: list[Receiver]) -> tuple[str, list[list[needs.Item]]]:
    """For each receiver."""
    state = freshness.read()
    items = _needs(state.source)
    wanted = [{each.key_for(state.source, item): item for item in items if each.wants(item)} for each in listening]
    if state.complete:
        old = Alert.objects.filter(tried_at__lt=timezone.now() - timedelta(days=retention.DAYS.get()))
        if gone := [each.pk for each in old if not any(each.key in found for found in wanted)]:
            old.filter(pk__in=gone).delete()
    told = set(Alert.objects.exclude(sent_at=None).values_list("key", flat=True)) if items else set()
    unsent = []
    for receiver, found in zip(listening, wanted, strict=True):
        with audience.of(is_owner=receiver.is_owners):
            unsent.append(needs.described(state.source, [item for key, item in found.items() if key not in told]))
    return state.source, unsent


def _needs(source: str) -> list[needs.Item]:
    """The version is left empty for a plan that has changed since it was read: its request may differ now."""
    asking = Listing.objects.filter(source=source, need__in=(Need.APPROVAL, Need.QUESTION))
    changed = set(asking.filter(plan__detail__read_at__lt=F("plan__changed_at")).values_list("pk", flat=True))
    items = needs.of_kinds(source, timezone.now(), _KINDS)
    return [
        replace(each, version="") if each.kind in needs.REQUESTS and each.plan_pk in changed else each for each in items
    ]


def _patience_with(item: needs.Item) -> timedelta:
    if item.kind == Need.UNCERTAIN:
        return _SETTLES_BY_ITSELF
    return needs.HOOK_TAKES if item.is_vague else timedelta()


def _unread(key: PlanKey) -> PlanKey | None:
    row = details.find(key)
    return key if row and details.is_due(row, freshness.read().link, timezone.now()) else None


@transaction.atomic
def _claim(key: str, item: needs.Item, now: datetime, *, is_push: bool) -> bool:
    """Take the next attempt, and schedule a retry with a growing delay in case it fails."""
    defaults = {"kind": item.kind.value, "due_at": now, "is_push": is_push}
    alert, _created = Alert.objects.get_or_create(key=key, defaults=defaults)
    if alert.sent_at or now < alert.due_at < now + 2 * _LONGEST_PAUSE:
        return False
    pause = min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** min(alert.attempts, 20))
    alert.attempts, alert.tried_at = alert.attempts + 1, now
    alert.due_at = now + timedelta(seconds=config.TIMEOUT_SECONDS) + pause
    alert.save()
    return True
