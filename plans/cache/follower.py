"""Following the configured Manager: deciding when the cache needs a round of reading, and running it."""

import asyncio
import time

from django.utils import timezone

from plans import config, topics
from plans.cache import freshness
from plans.cache.pacing import Backoff, Pacer
from plans.cache.stream import Stream
from plans.cache.sync import CacheSync
from plans.models import Link
from rabisite import manager
from rabisite.manager import ManagerEvent
from rabisite.runtime import db, live, options, tasks

_EVENT_LIMIT = 5000  # Beyond this many in one round, their names are of no use: everything is read.
_OPENING_SECONDS = 2


async def follow() -> None:
    """Run until cancelled, starting afresh whenever the settings change."""
    with live.Subscription(options.CHANGED) as changes:
        while True:
            await db.read(options.load)
            await tasks.race(Follower().run(), changes.take())


class Follower:
    def __init__(self) -> None:
        self.target = manager.config.target().key
        self.pacer = Pacer(config.seconds(config.EVENT_DELAY))
        self.repair = Backoff(longest=300)
        self.events: set[ManagerEvent] = set()
        self.wake = asyncio.Event()
        self.wanted = False
        self.behind = False
        self.stream = Stream(self._note)
        self.checked_at = float("-inf")

    async def run(self) -> None:
        await tasks.race(self.stream.listen(), self._work(), self._watch_for_page_views())

    def _note(self, event: ManagerEvent) -> None:
        if event.kind == "open":
            self.repair.reset()
        self.events.add(event if len(self.events) < _EVENT_LIMIT else ManagerEvent("unknown"))
        self.pacer.note(time.monotonic())
        self.wake.set()

    async def _watch_for_page_views(self) -> None:
        with live.Subscription(topics.WANTED) as page_views:
            while await page_views.take():
                self.wanted = True
                self.wake.set()

    async def _work(self) -> None:
        await db.write(freshness.update_link, self.target, activity=Link.Activity.SCAN, **self.stream.state)
        # A scan that starts once the stream is open misses nothing, and need not be repeated.
        await tasks.wait_for_event(self.stream.tried, _OPENING_SECONDS)
        await self._run(CacheSync(self._take_events() | {ManagerEvent("unknown")}, retry_scans=True))
        while True:
            self.wake.clear()
            if planned := await self._next_sync():
                await self._run(planned)
                continue
            due = min(filter(None, [self.pacer.due, self.repair.due()]), default=None)
            await tasks.wait_for_event(self.wake, None if due is None else due - time.monotonic())

    async def _next_sync(self) -> CacheSync | None:
        now = time.monotonic()
        wanted, self.wanted = self.wanted, False
        cache_age = config.seconds(config.CACHE_AGE)
        repair_due = self.repair.due(cache_age) if wanted else self.repair.due()
        if repair_due is not None and repair_due <= now:
            return CacheSync(self._take_events(), check_all=True, retry_scans=True)
        if self.pacer.due is not None:
            if self.pacer.due <= now:
                return CacheSync(self._take_events(), retry_scans=not self.repair.failures)
            await self._mark_as_behind()
            self.wanted |= wanted
            return None
        return await self._sync_for_page_view(now, cache_age) if wanted else None

    async def _sync_for_page_view(self, now: float, cache_age: float) -> CacheSync | None:
        state = await db.read(freshness.read)
        if state.unreachable:
            return None
        unscanned = any(each.wants_scan and not each.problem for each in state.personas.values())
        if self.stream.live:
            is_old = state.age(timezone.now()) >= cache_age and now - self.checked_at >= cache_age / 2
        else:
            is_old = now - self.checked_at >= config.seconds(config.POLL_INTERVAL) / 2
        if is_old or unscanned or not state.link.listed:
            return CacheSync(check_all=is_old)
        return None

    def _take_events(self) -> set[ManagerEvent]:
        taken, self.events = self.events, set()
        self.pacer.begin(time.monotonic())
        return taken

    async def _mark_as_behind(self) -> None:
        if not self.behind:
            self.behind = True
            await db.write(freshness.update_link, self.target, activity=Link.Activity.EVENTS)

    async def _run(self, planned: CacheSync) -> None:
        await db.write(freshness.update_link, self.target, **self.stream.state)
        whole = await planned.run()
        now = time.monotonic()
        self.behind = False
        if self.pacer.in_round:
            self.pacer.end(now, found_changes=planned.found_changes)
        if planned.check_all:
            self.checked_at = now
        if whole:
            self.repair.reset()
        elif planned.retry_scans or not self.repair.failures:
            self.repair.fail(now)
