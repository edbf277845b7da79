"""Keeping the Manager's event stream open."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from datetime import datetime

from django.utils import timezone

from plans import topics
from plans.cache.pacing import Backoff
from rabisite import manager
from rabisite.manager import Connection, ManagerError, ManagerEvent
from rabisite.runtime import live

_STEADY_SECONDS = 10  # A stream that lasted this long resets the backoff when it ends.
_EAGER_SECONDS = 2  # The longest pause between tries to reach the Manager while someone is looking.


class Stream:
    """Passes events to `note`, with a "directory" event of its own whenever its state changes."""

    def __init__(self, note: Callable[[ManagerEvent], None]) -> None:
        self.note = note
        self.tried = asyncio.Event()
        self.live = False
        self.opened_at: datetime | None = None
        self._connection: Connection | None = None

    @property
    def state(self) -> dict[str, object]:
        return {"live": self.live, "opened_at": self.opened_at}

    async def listen(self) -> None:
        backoff = Backoff(longest=30)
        with live.Subscription(topics.WANTED) as page_views:
            while True:
                reached = await self._follow_once()
                if self.opened_at:
                    if (timezone.now() - self.opened_at).total_seconds() > _STEADY_SECONDS:
                        backoff.reset()
                    self.live, self.opened_at = False, None
                    self.note(ManagerEvent("directory"))  # That read finds out whether the Manager is gone.
                self.tried.set()
                backoff.fail(time.monotonic())
                await asyncio.sleep((backoff.due(_EAGER_SECONDS) or 0) - time.monotonic())
                rest = (backoff.due() or 0) - time.monotonic()
                await (asyncio.sleep(rest) if reached else page_views.take(rest))

    async def _follow_once(self) -> bool:
        """Returns whether the Manager was there."""
        before, self._connection = self._connection, None
        with contextlib.suppress(ManagerError):
            self._connection = (await manager.open_api()).connection
            await manager.follow_events(self._connection, self._hear)
        now = self._connection
        if now and not self.opened_at and self.tried.is_set() and (not before or before.identity != now.identity):
            # The Manager is back but sends no events, so read everything again.
            self.note(ManagerEvent("unknown"))
        return now is not None

    def _hear(self, event: ManagerEvent) -> None:
        if event.kind == "open" and self._connection:
            self.live, self.opened_at = self._connection.identity.sends_plan_events, timezone.now()
            self.tried.set()
        elif event.kind == "unwatched":
            self.live, event = False, ManagerEvent("directory")
        self.note(event)
