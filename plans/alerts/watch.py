"""The task that sends the news to the webhook and by push: each piece once, and several at once as one message."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone, translation

from plans import topics
from plans.alerts import config, gathering, news, receivers, wording
from plans.alerts.news import News
from plans.alerts.receivers import Receiver
from plans.cache import freshness
from plans.models import Alert, AlertReceiver
from rabisite.access import audience, push
from rabisite.manager import key_of
from rabisite.runtime import db, live, options, preferences, retention

_WATCHED = (topics.ANY_PLAN, topics.ANY_SESSION, topics.LISTING, topics.RECEIPTS, topics.STATE, topics.TASKS)
_LOOK = timedelta(seconds=5)  # while something is left for later
_REST_SECONDS = 0.5  # between two looks, however many notices come
_FIRST_PAUSE, _LONGEST_PAUSE = timedelta(seconds=5), timedelta(minutes=30)

ByKey = dict[str, News]


@dataclass
class Unsent:
    """What one receiver has not been told."""

    fresh: ByKey = field(default_factory=dict)
    # By the key of the message that failed. It is tried again under that key, without what is no longer true.
    failed: defaultdict[str, ByKey] = field(default_factory=lambda: defaultdict(dict))
    unripe: list[News] = field(default_factory=list)


async def run() -> None:
    arrivals: dict[str, gathering.Arrivals] = {}
    registered = None
    with live.AfterPages(*_WATCHED, options.CHANGED, push.CHANGED) as notices:
        while True:
            listening = await db.read(receivers.every)
            names = {each.name for each in listening}
            if names != registered:
                await db.write(_register, names, timezone.now())
            registered, arrivals = names, {name: arrivals.get(name, {}) for name in names}
            next_look = await _send_due(listening, arrivals)
            await asyncio.sleep(_REST_SECONDS)
            seconds = (next_look - timezone.now()).total_seconds() if next_look else None
            if options.CHANGED in await notices.take(seconds):
                await db.write(Alert.objects.filter(sent_at=None).update, due_at=timezone.now())


def last_failure() -> Alert | None:
    """Of the webhook."""
    latest = Alert.objects.filter(is_push=False).order_by("-tried_at").first() if config.URL.get() else None
    return latest if latest and latest.problem else None


@transaction.atomic
def _register(names: set[str], now: datetime) -> None:
    AlertReceiver.objects.exclude(name__in=names).delete()
    AlertReceiver.objects.bulk_create([AlertReceiver(name, now) for name in names], ignore_conflicts=True)


async def _send_due(listening: list[Receiver], arrivals: dict[str, gathering.Arrivals]) -> datetime | None:
    """Returns when to look again. The receivers are served side by side, so that a slow one delays none."""
    if not listening:
        return None
    source, unsent = await db.read(_unsent, listening, timezone.now())
    serving = (_serve(each, source, unsent[each.name], arrivals) for each in listening)
    return min(filter(None, await asyncio.gather(*serving)), default=None)


async def _serve(
    receiver: Receiver, source: str, unsent: Unsent, arrivals: dict[str, gathering.Arrivals]
) -> datetime | None:
    now = timezone.now()
    arrivals[receiver.name] = gathering.arrivals_of(unsent.fresh, arrivals[receiver.name], now)
    requests = [key for key, each in unsent.fresh.items() if each.is_request]
    due_at = gathering.due_at(arrivals[receiver.name], requests)
    if due_at and due_at <= now:
        await _send(receiver, source, _message_key(unsent.fresh), unsent.fresh)
    for message_key, told in unsent.failed.items():
        await _send(receiver, source, message_key, told)
    await news.read_changed_plans(source, unsent.unripe, now)
    if due_at or unsent.failed or unsent.unripe:
        return min(due_at or now + _LOOK, now + _LOOK)
    return None


def _message_key(told: ByKey) -> str:
    if len(told) == 1:
        return next(iter(told))
    return key_of(sorted(told))


async def _send(receiver: Receiver, source: str, message_key: str, told: ByKey) -> None:
    if not await db.write(_claim, message_key, told, timezone.now(), is_push=receiver.is_push):
        return
    notification = await db.read(_worded, receiver, source, list(told.values()))
    problem = ""
    if notification:
        problem = await receiver.send(source, message_key, notification)
    await db.write(_settle, list(told), problem)


def _worded(receiver: Receiver, source: str, told: list[News]) -> wording.Notification | None:
    with audience.of(is_owner=receiver.is_owners), translation.override(preferences.language_of(receiver.language)):
        return wording.of(source, told)


def _unsent(listening: list[Receiver], now: datetime) -> tuple[str, dict[str, Unsent]]:
    """By the name of each receiver."""
    state = freshness.read()
    began = dict(AlertReceiver.objects.values_list("name", "since"))
    of_needs = news.of_needs(state.source, now)
    ended = news.recent_endings(state.source, min(began.values(), default=now), now)
    wanted = {}
    for receiver in listening:
        since = began.get(receiver.name, now)
        found = of_needs + news.unseen_by(receiver.person, [each for each in ended if each.at > since], now)
        wanted[receiver.name] = {receiver.key_for(state.source, each): each for each in found if receiver.wants(each)}
    keys = [key for found in wanted.values() for key in found]
    if state.complete:
        _forget_old(set(keys), now)
    alerts = Alert.objects.in_bulk(keys, field_name="key")
    return state.source, {name: _sorted_out(found, alerts) for name, found in wanted.items()}


def _sorted_out(found: ByKey, alerts: Mapping[str, Alert]) -> Unsent:
    unsent = Unsent()
    for key, each in found.items():
        alert = alerts.get(key)
        if alert and alert.sent_at:
            continue
        if not each.is_ripe:
            unsent.unripe.append(each)
        elif alert:
            unsent.failed[alert.message_key or key][key] = each
        else:
            unsent.fresh[key] = each
    return unsent


def _forget_old(still_true: set[str], now: datetime) -> None:
    old = Alert.objects.filter(tried_at__lt=now - timedelta(days=retention.DAYS.get()))
    if gone := [each.pk for each in old if each.key not in still_true]:
        old.filter(pk__in=gone).delete()


@transaction.atomic
def _claim(message_key: str, told: ByKey, now: datetime, *, is_push: bool) -> bool:
    """Take the next attempt, and schedule a retry with a growing delay in case it fails."""
    earlier = Alert.objects.in_bulk(told, field_name="key")
    if any(each.sent_at or now < each.due_at < now + 2 * _LONGEST_PAUSE for each in earlier.values()):
        return False
    attempts = max((each.attempts for each in earlier.values()), default=0)
    pause = min(_LONGEST_PAUSE, _FIRST_PAUSE * 2 ** min(attempts, 20))
    for key, each in told.items():
        alert = earlier.get(key) or Alert(key=key, message_key=message_key, kind=each.kind, is_push=is_push)
        alert.attempts, alert.tried_at = attempts + 1, now
        alert.due_at = now + timedelta(seconds=config.TIMEOUT_SECONDS) + pause
        alert.save()
    return True


@transaction.atomic
def _settle(keys: list[str], problem: str) -> None:
    sent_at = None if problem else timezone.now()
    for batch in db.batches(keys):
        Alert.objects.filter(key__in=batch).update(problem=problem, sent_at=sent_at)
