"""The news for an open page, which shows notifications itself.

The site keeps nothing for a page. The page holds a `Memory`, and hands it back each time that it asks.
"""

from datetime import datetime, timedelta
from typing import Annotated

import msgspec

from plans.alerts import gathering, news, wording
from plans.alerts.news import News
from plans.cache.freshness import Freshness
from plans.inbox import needs
from plans.models import Snooze
from rabisite.manager import key_of

_LOOK = timedelta(seconds=2)  # while something is unripe
_REMEMBERED = 200  # keys of what is no longer true. It may be so again in a moment, as when an agent reconnects.

_Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Memory(msgspec.Struct, frozen=True):
    since: _Moment  # when the page began to listen
    known: list[str] = []
    arrivals: dict[str, _Moment] = {}
    was_whole: bool = False  # Every plan had been read.


class Answer(msgspec.Struct, frozen=True):
    memory: Memory
    notification: dict[str, str] | None
    seconds: float | None  # until the page should ask again, even if nothing changes


def find(person: str, source: str, memory: Memory | None, now: datetime) -> list[News]:
    """A snoozed request is left out, so that it is news again when it returns."""
    snoozes = dict(Snooze.objects.filter(source=source, until__gt=now).values_list("key", "version"))
    found = [each for each in news.of_needs(source, now) if each.identity not in snoozes.items()]
    if memory:
        found += news.unseen_by(person, news.recent_endings(source, memory.since, now), now)
    return found


def answer(state: Freshness, found: list[News], memory: Memory | None, now: datetime) -> Answer:
    by_key = {_key_of(state.source, each.identity): each for each in found}
    known = _known(state, by_key, memory, now)
    unknown = {key: each for key, each in by_key.items() if key not in known}
    fresh = {key: each for key, each in unknown.items() if each.is_ripe}
    arrivals = gathering.arrivals_of(fresh, memory.arrivals if memory else {}, now)
    due_at = gathering.due_at(arrivals, [key for key, each in fresh.items() if each.is_request])
    notification = None
    if due_at and due_at <= now:
        notification = wording.of(state.source, list(fresh.values()))
        known, arrivals, due_at = known + list(fresh), {}, None
    if len(fresh) < len(unknown):
        due_at = min(due_at or now + _LOOK, now + _LOOK)
    return Answer(
        Memory(memory.since if memory else now, known, arrivals, state.complete),
        notification.for_a_browser if notification else None,
        (due_at - now).total_seconds() if due_at else None,
    )


def _known(state: Freshness, by_key: dict[str, News], memory: Memory | None, now: datetime) -> list[str]:
    if memory is None:  # What is there at the start is on the page in front of its user.
        return list(by_key)
    snoozes = Snooze.objects.filter(source=state.source, until__gt=now).values_list("key", "version")
    snoozed = {_key_of(state.source, each) for each in snoozes}
    lapsed = [key for key in memory.known if key not in by_key and key not in snoozed]
    told = set(memory.known)
    # A first scan finds plans' requests that are not new. A session's own need no Manager.
    is_scanning = not (memory.was_whole and state.complete)
    current = [key for key, each in by_key.items() if key in told or (is_scanning and _is_of_a_plan(each))]
    return lapsed[-_REMEMBERED:] + current


def _is_of_a_plan(found: News) -> bool:
    return isinstance(found.about, needs.Item) and bool(found.about.plan_pk)


def _key_of(source: str, identity: tuple[str, str]) -> str:
    return key_of(source, *identity)[:12]
