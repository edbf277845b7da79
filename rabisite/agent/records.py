"""Writing hook records in batches, so that no turn waits for the database, and dropping old ones."""

import asyncio
from datetime import timedelta

from django.utils import timezone

from rabisite.agent import config
from rabisite.agent.models import HookRecord
from rabisite.runtime import db, tasks

KEPT_AT_MOST = 200_000

_GATHER_SECONDS = 0.5
_PRUNE_SECONDS = 3600

_unwritten: list[HookRecord] = []


def add(record: HookRecord) -> None:
    _unwritten.append(record)
    if len(_unwritten) == 1:
        tasks.spawn(tasks.finish(_write_soon()))


async def keep() -> None:
    while True:
        await db.write(prune)
        await asyncio.sleep(_PRUNE_SECONDS)


def prune() -> None:
    HookRecord.objects.filter(at__lt=timezone.now() - timedelta(days=config.HOOK_DAYS.get())).delete()
    if newest := HookRecord.objects.order_by("-pk").values_list("pk", flat=True).first():
        HookRecord.objects.filter(pk__lte=newest - KEPT_AT_MOST).delete()


async def _write_soon() -> None:
    await asyncio.sleep(_GATHER_SECONDS)
    batch = _unwritten.copy()
    _unwritten.clear()
    await db.write(HookRecord.objects.bulk_create, batch)
