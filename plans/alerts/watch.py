"""The task that turns what needs the user into messages, one for each."""

import asyncio
from dataclasses import replace
from datetime import datetime, timedelta
from urllib.parse import urlencode

from django.db import transaction
from django.db.models import F
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext_lazy as _

from plans import topics
from plans.alerts import config, webhook
from plans.alerts.webhook import WebhookMessage
from plans.cache import details, freshness
from plans.inbox import needs
from plans.models import Alert, Listing, Need, PlanKey
from rabisite.manager import key_of
from rabisite.runtime import address, db, live, options, preferences, retention

_HEADINGS = {
    Need.STALLED: _("A plan has stalled"),
    Need.UNCERTAIN: _("A send is uncertain"),
}
_KINDS = {*needs.REQUESTS, *_HEADINGS}
_LOOK_SECONDS, _GATHER_SECONDS = 5, 1
# Wait this long before alerting, since most uncertain sends settle by themselves.
_SETTLES_BY_ITSELF = timedelta(seconds=20)
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=5), timedelta(minutes=30)


async def run() -> None:
    watched = (topics.ANY_PLAN, topics.ANY_SESSION, topics.LISTING, topics.RECEIPTS, topics.STATE, options.CHANGED)
    with live.Subscription(*watched) as notices:
        while True:
            is_waiting = bool(config.URL.get()) and await _send_due()
            await asyncio.sleep(_GATHER_SECONDS)
            if options.CHANGED in await notices.take(_LOOK_SECONDS if is_waiting else None):
                await db.write(Alert.objects.filter(sent_at=None).update, due_at=timezone.now())


def last_failure() -> Alert | None:
    latest = Alert.objects.order_by("-tried_at").first() if config.URL.get() else None
    return latest if latest and latest.problem else None


async def _send_due() -> bool:
    """Send the alerts that are due. Returns whether any is left for later."""
    source, items = await db.read(_unsent)
    for item in items:
        now = timezone.now()
        if not item.version:  # Only the whole plan says which request this is.
            if key := await db.read(_unread, PlanKey(source, *item.subject)):
                await asyncio.shield(details.refresh(key))
        elif not item.since or abs(now - item.since) >= _patience_with(item):
            message = _message(source, item)
            if await db.write(_claim, message, now):
                problem = await webhook.send(message)
                sent = Alert.objects.filter(key=message.id)
                await db.write(sent.update, problem=problem, sent_at=None if problem else timezone.now())
    return bool(items)


def _unsent() -> tuple[str, list[needs.Item]]:
    state = freshness.read()
    found = {_key(state.source, each): each for each in _needs(state.source)}
    if state.complete:
        old = Alert.objects.filter(tried_at__lt=timezone.now() - timedelta(days=retention.DAYS.get()))
        if gone := [each.pk for each in old if each.key not in found]:
            old.filter(pk__in=gone).delete()
    told = set(Alert.objects.exclude(sent_at=None).values_list("key", flat=True)) if found else set()
    return state.source, needs.described(state.source, [each for key, each in found.items() if key not in told])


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
def _claim(message: WebhookMessage, now: datetime) -> bool:
    """Take the next attempt, and schedule a retry with a growing delay in case it fails."""
    alert, _created = Alert.objects.get_or_create(key=message.id, defaults={"kind": message.kind, "due_at": now})
    if alert.sent_at or now < alert.due_at < now + 2 * _LONGEST_PAUSE:
        return False
    pause = min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** min(alert.attempts, 20))
    alert.attempts, alert.tried_at = alert.attempts + 1, now
    alert.due_at = now + timedelta(milliseconds=config.TIMEOUT.get()) + pause
    alert.save()
    return True


def _key(source: str, item: needs.Item) -> str:
    return key_of(source, item.key, item.version)


def _message(source: str, item: needs.Item) -> WebhookMessage:
    url = f"{address.public() or address.own()}{reverse(item.route)}?{urlencode(item.query)}"
    with translation.override(preferences.language_of(config.LANGUAGE.get())):
        heading = str(_HEADINGS.get(item.kind) or item.heading)
    return WebhookMessage(_key(source, item), item.kind.value, heading, " ".join(item.title[:200].split()), url)
