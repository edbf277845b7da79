"""Reading one persona's list: all of it, or just what changed since the last time.

Paging is not a snapshot. A plan that changes moves to the front and may be missed, and one that is
deleted pulls another back past the cursor. So a scan proves a removal only if the list held still.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime

from django.utils import timezone

from plans import config
from plans.cache import details, freshness, store
from plans.models import Persona, PlanKey, PlanSummary
from rabisite.manager import PAGE_SIZE, Api, Cause, ManagerError, NotFound, SummaryPage
from rabisite.runtime import db

# If a scan missed up to this many cached plans, each is fetched to see whether it is gone.
CONFIRMED_SINGLY = 20


@dataclass
class Tally:
    """What the pages of one read add up to."""

    seen: set[str] = field(default_factory=set)
    changed: set[str] = field(default_factory=set)
    totals: set[int] = field(default_factory=set)
    total: int = 0
    rows: int = 0
    unreadable: int = 0
    newest: datetime | None = None

    def add(self, page: SummaryPage, changed: set[str]) -> None:
        self.seen.update(item.id for item in page.items)
        self.changed |= changed
        self.totals.add(page.total)
        self.total = page.total
        self.rows += len(page.items)
        self.unreadable += page.unreadable
        self.newest = max(filter(None, [self.newest, *(item.updated for item in page.items)]), default=None)

    @property
    def is_consistent(self) -> bool:
        return len(self.totals) == 1 and self.rows == len(self.seen) == self.total - self.unreadable


async def scan(api: Api, persona: Persona) -> bool:
    """Read every page. Returns whether anything changed; raises if the cache is not whole afterwards."""
    api = api.within(config.seconds(config.SCAN_BUDGET))
    try:
        return await _scan(api, persona)
    except ManagerError as error:
        if error.problem.cause == Cause.TIMEOUT and api.connection.remaining <= 0:
            raise ManagerError(Cause.SCAN_BUDGET) from None
        raise


async def _scan(api: Api, persona: Persona) -> bool:
    started, tally = timezone.now(), Tally()
    watermark = None
    async for _page in _pages(api, persona, tally, PAGE_SIZE):
        watermark = watermark or tally.newest
    # An empty list from a Manager that restarted meanwhile proves nothing.
    await api.connection.verify()
    total = tally.total
    if not tally.is_consistent:
        moved = await _read_back_to(api, persona, watermark, PAGE_SIZE)
        tally.changed |= moved.changed
        total = moved.total
    cached = PlanSummary.objects.of_persona(persona.source, persona.role_id)
    missing = await db.read(lambda: set(cached.values_list("plan_id", flat=True)) - tally.seen)
    if tally.is_consistent and len(missing) > CONFIRMED_SINGLY:
        await db.write(store.remove, persona.source, persona.role_id, missing, started)
    else:
        for plan_id in sorted(missing)[:CONFIRMED_SINGLY]:
            await details.check(api, PlanKey(persona.source, persona.role_id, plan_id))
    if not tally.is_consistent and await db.read(cached.count) + tally.unreadable != total:
        raise ManagerError(Cause.LIST_MOVED)
    await _verified(persona, started, watermark, wants_scan=False, unreadable=tally.unreadable)
    return bool(tally.changed or missing)


async def catch_up(api: Api, persona: Persona, expected: int = 0) -> set[str]:
    """Read the most recently updated plans, usually in one request, and return the ids that changed.

    If the totals then disagree, something went or was missed, and the persona wants a scan.
    """
    api = api.within(config.seconds(config.SCAN_BUDGET))
    started = timezone.now()
    tally = await _read_back_to(api, persona, persona.watermark, min(PAGE_SIZE, max(20, expected + 10)))
    if not persona.wants_scan:
        cached = await db.read(PlanSummary.objects.of_persona(persona.source, persona.role_id).count)
        if cached + persona.unreadable == tally.total:
            await _verified(persona, started, tally.newest)
        else:
            await db.write(freshness.update_persona, persona, wants_scan=True)
    return tally.changed


async def _read_back_to(api: Api, persona: Persona, watermark: datetime | None, first_limit: int) -> Tally:
    tally = Tally()
    async for page in _pages(api, persona, tally, first_limit):
        last = page.items[-1] if page.items else None
        if last and last.id not in tally.changed and not (last.updated and watermark and last.updated > watermark):
            break
    return tally


async def _pages(api: Api, persona: Persona, tally: Tally, limit: int) -> AsyncIterator[SummaryPage]:
    """Each page, once it is committed."""
    cursor, used = "", set()
    for _ in range(config.PAGE_BUDGET.get()):
        asked_at = timezone.now()
        try:
            page = await api.summaries(persona.role_id, cursor, limit)
        except NotFound:
            if persona.listed or cursor:
                raise
            page = SummaryPage([], 0, 0, "")
        tally.add(page, await db.write(store.merge, persona.source, persona.role_id, page.items, asked_at))
        yield page
        if not page.next_cursor:
            return
        if page.next_cursor in used:
            raise ManagerError(Cause.CURSOR_LOOP)
        cursor, limit = page.next_cursor, PAGE_SIZE
        used.add(cursor)
    raise ManagerError(Cause.PAGE_BUDGET)


async def _verified(persona: Persona, at: datetime, watermark: datetime | None, **more: object) -> None:
    await db.write(freshness.update_persona, persona, verified_at=at, watermark=watermark, problem="", **more)
