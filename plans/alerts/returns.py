"""What ended while a person was away, and what that time cost: the card on the home page."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import msgspec
from django.db import transaction
from django.utils import timezone

from plans.alerts import config, endings
from plans.alerts.endings import Ending, Kind
from plans.cache import freshness
from plans.models import TimeAway
from rabisite.runtime import db, live, quick_sql, versions
from rabisite.sessions.topics import ANY_SPENDING
from rabisite.sessions.usage import periods
from rabisite.sessions.usage.totals import Total

CHANGED: live.Topic = ("time-away",)
_RETURNED: live.Topic = ("returned",)

# A site that was down or asleep takes a while to find out what has ended meanwhile.
_CATCHING_UP = timedelta(seconds=30)
_LOOK_SECONDS = 2


@dataclass(frozen=True)
class Entry:
    title: str
    ending: Ending


@dataclass(frozen=True)
class Group:
    kind: Kind
    entries: list[Entry]

    @property
    def mark(self) -> str:
        """As in the list, only checked work is green."""
        if self.kind == Kind.FAILED:
            return "failed"
        if self.kind == Kind.LIMITED:
            return "needs"
        if self.kind == Kind.READY and all(each.ending.has_passed_checks for each in self.entries):
            return "ready"
        return "your_turn"


@dataclass(frozen=True)
class Card:
    left_at: datetime
    groups: list[Group]
    spent: Total
    last_pk: int  # Dismissing it covers no later absence.


async def run() -> None:
    with live.Subscription(_RETURNED) as returns:
        while True:
            is_catching_up = await db.read(_note_endings, timezone.now())
            await returns.take(_LOOK_SECONDS if is_catching_up else None)


def note_arrival(person: str, looked_at: datetime, touched_at: datetime, now: datetime) -> None:
    """`looked_at` is their last look at any page. They may have gone already at `touched_at`, their last input."""
    if now - looked_at >= timedelta(minutes=config.ABSENCE.get()):
        TimeAway.objects.create(person=person, left_at=touched_at, back_at=now)
        live.publish_on_commit([_RETURNED])


def card_for(person: str, source: str) -> Card | None:
    """One for all the absences since the last dismissal. Of each task or session it gives the latest ending."""
    if not quick_sql.has_rows(TimeAway, person=person):
        return None
    times = [each for each in TimeAway.objects.filter(person=person).order_by("pk") if each.endings]
    if not times:
        return None
    latest = {ending.subject: ending for each in times for ending in _endings_of(each)}
    titles = endings.titles_of(source, latest.values())
    groups = []
    for kind in Kind:
        if entries := [Entry(titles[subject], each) for subject, each in latest.items() if each.kind == kind]:
            groups.append(Group(kind, entries))
    spans = [(each.left_at, each.back_at) for each in times]
    spent = versions.remembered(("spent away", person), [ANY_SPENDING], partial(periods.total_in, spans), also=spans)
    return Card(times[0].left_at, groups, spent, times[-1].pk)


@transaction.atomic
def dismiss(person: str, last_pk: int) -> None:
    TimeAway.objects.filter(person=person, pk__lte=last_pk).delete()
    live.publish_on_commit([CHANGED])


def _note_endings(now: datetime) -> bool:
    """Returns whether any return is so recent that more may be found."""
    source, is_catching_up = freshness.read().source, False
    for away in TimeAway.objects.filter(is_settled=False):
        found = [each for each in endings.since(source, away.left_at) if each.at <= away.back_at]
        # What was found earlier stays, even if the person has dealt with it since.
        merged = {each.subject: each for each in [*_endings_of(away), *found]}
        is_settled = abs(now - away.back_at) > _CATCHING_UP
        db.write_and_wait(partial(_store, away, list(merged.values()), is_settled=is_settled))
        is_catching_up = is_catching_up or not is_settled
    return is_catching_up


@transaction.atomic
def _store(away: TimeAway, found: list[Ending], *, is_settled: bool) -> None:
    row = TimeAway.objects.filter(pk=away.pk)
    if is_settled and not found:
        row.delete()
        return
    stored = msgspec.to_builtins(found)
    row.update(endings=stored, is_settled=is_settled)
    if stored != away.endings:
        live.publish_on_commit([CHANGED])


def _endings_of(away: TimeAway) -> list[Ending]:
    return msgspec.convert(away.endings, list[Ending])
