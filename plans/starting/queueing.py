"""The background job that starts queued tasks when nothing holds them any more."""

import asyncio
import contextlib

from django.db.models import Q
from django.utils import timezone

from plans import topics
from plans.advance.reasons import Reason
from plans.cache import details, freshness, polling
from plans.checks import setting_up, watch
from plans.models import Task
from plans.starting import holds, launching, rows
from rabisite import manager
from rabisite.runtime import db, live, tasks

_GATHER_SECONDS = 0.5
_LOOK_SECONDS, _IDLE_SECONDS = 5, 60  # No notice comes when quiet hours end, or when the user commits.


async def run() -> None:
    with (
        live.Subscription(topics.TASKS, topics.STATE) as own,
        live.Subscription(
            topics.TASKS, topics.ANY_PLAN, topics.ANY_SESSION, topics.RECEIPTS, topics.HOSTS
        ) as everything,
    ):
        while True:
            is_waiting = await run_once()
            await asyncio.sleep(_GATHER_SECONDS)
            await (everything.take(_LOOK_SECONDS) if is_waiting else own.take(_IDLE_SECONDS))


async def run_once() -> bool:
    """Start the oldest task that nothing holds. Returns whether any was queued."""
    await db.write(launching.recover, timezone.now())
    await setting_up.end_those_cut_off()
    state = await db.read(freshness.read)
    queued = await db.read(list, Task.objects.filter(source=state.source, state=Task.State.QUEUED).order_by("pk"))
    if queued:
        polling.note_list_request(state)  # An older Manager announces no changes.
        await _start_first(queued)
    return bool(queued)


async def _start_first(queued: list[Task]) -> None:
    """A slot may come free in the middle of a look, so a task starts only if it is first in two looks running."""
    first = None
    for _look in range(3):
        free = [each for each in queued if await _is_free(each)]
        if not free:
            return
        if free[0] is first:
            if await db.write(launching.claim, first, is_by_hand=False):
                await tasks.finish(launching.launch(first))
            return
        first = free[0]
        if not await _has_reread(first):
            return


async def _is_free(task: Task) -> bool:
    """It stores what holds the task, so that no page has to run git."""
    hold = await db.read(holds.of, task, timezone.now())
    if hold and (hold.code, hold.subject) != (task.hold, task.hold_subject):
        await db.write(task.change, Q(state=Task.State.QUEUED), hold=hold.code, hold_subject=hold.subject)
    return hold is None


async def _has_reread(task: Task) -> bool:
    """The cache may be behind, and a start cannot be taken back."""
    with contextlib.suppress(manager.ManagerError):
        api = await manager.open_api(task.source)
        for key in (task.key, *task.awaited):
            await details.read(api, key)
        for awaited in await db.read(lambda: [each for key in task.awaited for each in rows.of(Task.objects.at(key))]):
            if awaited.checks.command and awaited.can_be_reviewed:  # Its files may have changed since they passed.
                await watch.read(awaited)
        return True
    if task.hold != Reason.UNREAD.name:
        await db.write(task.change, Q(state=Task.State.QUEUED), hold=Reason.UNREAD.name, hold_subject="")
    return False
