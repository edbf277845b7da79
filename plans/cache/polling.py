"""Polling for what sends no events, and only while someone is looking at this process's pages."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from django.utils import timezone

from plans import config, topics
from plans.cache import agents, backfill, details, directory, freshness
from plans.cache.freshness import Freshness
from plans.models import PlanKey, PlanSummary
from rabisite import manager
from rabisite.agents import relayed
from rabisite.manager import ManagerError
from rabisite.runtime import db, live, tasks

Plans = Sequence[tuple[str, str]]

_pages = _lists = 0
_open_plans: Counter[tuple[str, str]] = Counter()
_never_asked: set[tuple[str, str]] = set()
_polled_at = float("-inf")
_arrival = asyncio.Event()
_polls: tasks.Shared[None] = tasks.Shared()


@contextlib.contextmanager
def looking(plans: Plans = (), *, at_list: bool = False) -> Iterator[None]:
    """Count as an open page, showing these (persona, plan) pairs, for as long as the block runs."""
    global _pages, _lists
    _pages, _lists = _pages + 1, _lists + at_list
    _never_asked.update(set(plans) - _open_plans.keys())
    _open_plans.update(plans)
    _arrival.set()
    try:
        yield
    finally:
        _pages, _lists = _pages - 1, _lists - at_list
        _open_plans.subtract(plans)
        for plan in {plan for plan in plans if _open_plans[plan] <= 0}:
            del _open_plans[plan]


def note_request() -> None:
    """Note a single request. It starts a poll if one is due, and does not wait for it."""
    if time.monotonic() - _polled_at >= config.seconds(config.POLL_INTERVAL):
        poll()


def note_list_request(state: Freshness) -> None:
    """Note a request for a list. While events keep the cache current, an unchanged one asks for nothing."""
    backfill.want()
    relayed.list_if_due()
    if state.is_stale(timezone.now()) or not state.link.live:
        note_request()


def poll() -> asyncio.Task[None]:
    return _polls.run(manager.config.target().key, _poll)


async def keep_fresh() -> None:
    while True:
        _arrival.clear()
        if _pages and _due_in() <= 0:
            await asyncio.shield(poll())
        elif _pages and _never_asked:
            await _ask_about_new_plans()
        else:
            await tasks.wait_for_event(_arrival, min(_due_in(), 5) if _pages else None)


def _due_in() -> float:
    return _polled_at + config.seconds(config.POLL_INTERVAL) - time.monotonic()


async def _poll() -> None:
    global _polled_at
    _polled_at = time.monotonic()
    relayed.list_if_due()
    api = await directory.refresh()
    live.publish(topics.WANTED)
    if _lists:
        backfill.want()
    if api and _open_plans:
        tasks.spawn(_follow_up(api))
    _polled_at = time.monotonic()


async def _follow_up(api: manager.Api) -> None:
    """Runs beside the poll, because the Manager has to ask the host for these states, which can be slow."""
    for key in await db.read(_due_details, list(_open_plans)):
        details.refresh(key)
    await _polls.run("agents", lambda: agents.refresh(api, list(_open_plans)))


def _due_details(plans: Plans) -> list[PlanKey]:
    link, now = freshness.read().link, timezone.now()
    role_ids, plan_ids = ({plan[part] for plan in plans} for part in (0, 1))
    rows = PlanSummary.objects.filter(source=link.source, role_id__in=role_ids, plan_id__in=plan_ids)
    times = ("changed_at", "detail__problem", "detail__tried_at", "detail__read_at")
    wanted, found = set(plans), rows.select_related("detail").only(*PlanKey._fields, *times)
    return [row.key for row in found if (row.role_id, row.plan_id) in wanted and details.is_due(row, link, now)]


async def _ask_about_new_plans() -> None:
    await asyncio.sleep(config.seconds(config.EVENT_DELAY))  # Panels often open together.
    plans = list(_never_asked)
    _never_asked.clear()
    with contextlib.suppress(ManagerError):
        await agents.refresh(await manager.open_api(), plans)
