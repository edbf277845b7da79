"""Live updates: "this changed" notices, carried to every process and fanned out inside each.

A topic is a tuple of texts, such as `("plan", role_id, plan_id)`. A notice says only that something
changed; the receiver reads the database. So equal notices merge, and a slow receiver loses nothing.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Self

from channels.layers import get_channel_layer
from django.db import transaction

Topic = tuple[str, ...]

_GROUP = "rabisite"
_REJOIN_SECONDS = 3600  # Channels forgets a group's members after a day.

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


def publish(*topics: Topic) -> None:
    """Tell every process. Safe from any thread; in a process that serves nothing it does nothing."""
    if topics and _loop and _outbox:
        _loop.call_soon_threadsafe(_outbox.put, *topics)


def publish_on_commit(topics: Iterable[Topic]) -> None:
    frozen = tuple(topics)
    transaction.on_commit(lambda: publish(*frozen))


async def carry() -> None:
    """Move notices through the channel layer, with one member for the whole process.

    A channel for each page would make every broadcast quadratic in the in-memory layer.
    """
    global _loop, _outbox
    layer: Any = get_channel_layer()
    _loop, _outbox = asyncio.get_running_loop(), Subscription()
    outbox = _outbox

    async def send() -> None:
        while True:
            await layer.group_add(_GROUP, channel)
            if topics := await outbox.take(_REJOIN_SECONDS):
                await layer.group_send(_GROUP, {"type": "changed", "topics": topics})

    try:
        channel = await layer.new_channel()
        async with asyncio.TaskGroup() as group:
            group.create_task(send())
            while True:
                _fan_out((await layer.receive(channel))["topics"])
    finally:
        _loop = _outbox = None


def _fan_out(topics: Iterable[Iterable[str]]) -> None:
    for topic in map(tuple, topics):
        for key in {topic, topic[:1]}:
            for subscription in _subscribers.get(key, ()):
                subscription.put(topic)
