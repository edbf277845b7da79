"""Live updates: "this changed" notices, fanned out in this process and carried to the others by `peers`.

A topic is a tuple of texts, such as `("plan", role_id, plan_id)`. A notice says only that something
changed; the receiver reads the database. So equal notices merge, and a slow receiver loses nothing.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import Self

from django.db import transaction

from rabisite.runtime import versions

Topic = tuple[str, ...]

_SOON_SECONDS = 0.25
_PAGES_FIRST_SECONDS = 0.1

_stand_ins: list[Topic] = []
_subscribers: defaultdict[Topic, set["Subscription"]] = defaultdict(set)
_outbox: "Subscription | None" = None
_loop: asyncio.AbstractEventLoop | None = None


class Subscription:
    """Notices for `topics`. A topic of one word also gets every topic that starts with that word."""

    def __init__(self, *topics: Topic) -> None:
        self._topics = topics
        self._pending: dict[Topic, None] = {}
        self._arrived = asyncio.Event()

    def __enter__(self) -> Self:
        for topic in self._topics:
            _subscribers[topic].add(self)
        return self

    def __exit__(self, *exc_info: object) -> None:
        for topic in set(self._topics):
            _subscribers[topic].discard(self)
            if not _subscribers[topic]:
                del _subscribers[topic]

    def put(self, *topics: Topic) -> None:
        self._pending.update(dict.fromkeys(topics))
        self._arrived.set()

    async def take(self, within: float | None = None) -> list[Topic]:
        """Everything since the last call. It waits for a notice, or gives none after `within` seconds."""
        try:
            async with asyncio.timeout(within):
                await self._arrived.wait()
        except TimeoutError:
            return []
        self._arrived.clear()
        taken, self._pending = list(self._pending), {}
        return taken


class AfterPages(Subscription):
    """For background work. Python runs one thread at a time, so waking at once would slow the pages' drawing."""

    async def take(self, within: float | None = None) -> list[Topic]:
        first = await super().take(within)
        if not first:
            return []
        await asyncio.sleep(_PAGES_FIRST_SECONDS)
        return list(dict.fromkeys(first + await super().take(0)))


def publish(*topics: Topic) -> None:
    """Tell every process. Safe from any thread; in a process that serves nothing it does nothing."""
    if topics and _loop and not _loop.is_closed():
        versions.note_changes(topics)
        _loop.call_soon_threadsafe(_take_in, topics)


def publish_on_commit(topics: Iterable[Topic]) -> None:
    frozen = tuple(topics)
    transaction.on_commit(lambda: publish(*frozen))


def publish_soon(*topics: Topic) -> None:
    """For a change that nobody waits for. Pages then redraw after the work in hand, and do not hold it up."""
    if _loop and not _loop.is_closed():
        _loop.call_soon_threadsafe(_loop.call_later, _SOON_SECONDS, publish, *topics)


def start() -> None:
    global _loop, _outbox
    _loop, _outbox = asyncio.get_event_loop(), Subscription()
    versions.follow()


def outbox() -> Subscription:
    """What the other processes have not been told yet."""
    assert _outbox
    return _outbox


def after_a_gap(*topics: Topic) -> None:
    """Register notices that make a room read everything again. They are published when others were lost."""
    _stand_ins.extend(topics)


def stand_ins() -> list[Topic]:
    return list(_stand_ins)


def catch_up() -> None:
    versions.note_changes(_stand_ins)
    fan_out(_stand_ins)


def fan_out(topics: Iterable[Iterable[str]]) -> None:
    for topic in map(tuple, topics):
        for key in {topic, topic[:1]}:
            for subscription in _subscribers.get(key, ()):
                subscription.put(topic)


def _take_in(topics: tuple[Topic, ...]) -> None:
    fan_out(topics)
    outbox().put(*topics)
