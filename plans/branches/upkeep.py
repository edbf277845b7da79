"""The background job that settles what a crash cut off, finishes merged plans, and empties the shelf."""

import asyncio
import contextlib
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone, translation

from plans import topics
from plans.branches import claims, deciding, merging, removing, reviewing
from plans.models import Branch
from plans.models.branches import KEPT_FOR, shelf_folder
from plans.pulls import pushing
from plans.starting import planning
from rabisite.machine import shelf
from rabisite.manager import ManagerError
from rabisite.runtime import db, live, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue

Action = Branch.Action

_SETTLING: dict[str, claims.Settling] = {
    Action.MERGE: merging.settle,
    Action.PUSH: pushing.settle,
    Action.RESOLVE: deciding.settle,
    Action.REMOVE: removing.settle,
    Action.DISCARD: removing.settle,
    Action.RESTORE: removing.settle,
}
_GATHER_SECONDS = 0.5
_LOOK_SECONDS, _IDLE_SECONDS, _SWEEP_SECONDS = 5, 60, 3600


async def run() -> None:
    await tasks.race(_look_regularly(), _sweep_regularly())


async def run_once() -> bool:
    """Returns whether any branch needs another look soon."""
    needy = Branch.objects.filter(~Q(action="") | Q(must_finish_plan=True) | Q(conflicts_seen_at__isnull=False))
    branches = await db.read(list, needy.select_related("task"))
    for branch in branches:
        with translation.override(branch.task.language):
            await _look_after(branch)
    return any(each.action or each.conflicts_seen_at for each in branches)


async def sweep(now: datetime) -> None:
    for box in await in_thread(shelf.older_than, shelf_folder(), now - KEPT_FOR):
        with contextlib.suppress(OSError):  # A program holds one of its files. The next sweep tries again.
            await in_thread(shelf.throw_away, box)


async def _look_regularly() -> None:
    with live.Subscription(topics.TASKS) as notices:
        while True:
            is_needed_soon = await run_once()
            await notices.take(_LOOK_SECONDS if is_needed_soon else _IDLE_SECONDS)
            await asyncio.sleep(_GATHER_SECONDS)


async def _sweep_regularly() -> None:
    while True:
        await sweep(timezone.now())
        await asyncio.sleep(_SWEEP_SECONDS)


async def _look_after(branch: Branch) -> None:
    if branch.action:
        await claims.recover(branch, _SETTLING[branch.action])
    if branch.must_finish_plan:
        with contextlib.suppress(ManagerError):  # It is tried again when the Manager is back.
            if branch.state == Branch.State.OPEN or await planning.finish(branch.task):
                await db.write(branch.change, must_finish_plan=False)
    if await db.read(_may_have_been_resolved, branch):
        try:
            await reviewing.read(branch)
        except ValidationError:  # Its page says why.
            await db.write(branch.change, conflicts_seen_at=None)


def _may_have_been_resolved(branch: Branch) -> bool:
    session = catalogue.find(branch.task.session_id) if branch.conflicts_seen_at and not branch.action else None
    if not (session and session.ended_at and branch.conflicts_seen_at):
        return False
    return not session.is_in_turn and session.ended_at > branch.conflicts_seen_at
