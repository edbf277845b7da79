"""The task that ends turns, and changes their step, where no hook waits for that. It also drops old snapshots."""

import asyncio
from datetime import timedelta
from functools import partial

from django.utils import timezone

from rabisite.runtime import db, live, retention, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, topics
from rabisite.sessions.changes import snapshots
from rabisite.sessions.models import Session, Span, Turn
from rabisite.sessions.turns import recording
from rabisite.sessions.turns.recording import TurnStart

_LOOK_SECONDS = 3
_DAY_SECONDS = 24 * 3600

_updates: tasks.Shared[None] = tasks.Shared()


async def run() -> None:
    await tasks.race(_follow_notices(), _look_regularly(), _drop_old_snapshots())


async def _follow_notices() -> None:
    with live.Subscription(topics.ANY_SESSION) as notices:
        while True:
            named = {each[1] for each in await notices.take() if len(each) > 1}
            for session_id in named & await db.read(_open):
                tasks.spawn(recording.update(session_id))


async def _look_regularly() -> None:
    """A session that works without a turn on record began while the site was down."""
    unrecorded: set[str] = set()
    while True:
        recorded = await db.read(_open_and_moving)
        missing = await db.read(_working_unrecorded)
        # At the first look, the hook that begins the turn may still be on its way.
        for session_id in recorded | (missing & unrecorded):
            start = None if session_id in recorded else TurnStart(doubt=Span.Doubt.LATE)
            _updates.run(session_id, partial(recording.update, session_id, start))
        unrecorded = missing
        await asyncio.sleep(_LOOK_SECONDS)


async def _drop_old_snapshots() -> None:
    while True:
        await asyncio.sleep(_DAY_SECONDS / 24)
        folders = await db.read(set, Span.objects.exclude(before="").values_list("folder", flat=True).distinct())
        before = timezone.now() - timedelta(days=await db.read(retention.DAYS.get))
        await in_thread(snapshots.drop_old, before, folders)
        await asyncio.sleep(_DAY_SECONDS)


def _open() -> set[str]:
    return set(Turn.objects.filter(ended_at=None).values_list("session_id", flat=True))


def _open_and_moving() -> set[str]:
    """A blocked session edits nothing, and may stay so for hours. A notice comes when it goes on."""
    blocked = Session.objects.filter(reported=Session.State.WAITING).values("session_id")
    turns = Turn.objects.filter(ended_at=None).exclude(session_id__in=blocked)
    return set(turns.values_list("session_id", flat=True))


def _working_unrecorded() -> set[str]:
    recorded = Turn.objects.filter(ended_at=None).values("session_id")
    busy = catalogue.rows().filter(reported=Session.State.BUSY).exclude(session_id__in=recorded)
    return {each.session_id for each in busy if each.state == Session.State.BUSY and each.works_here}
