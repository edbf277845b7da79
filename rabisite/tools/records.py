"""Writing hook records in batches, so that no turn waits for the database, and dropping old ones."""

import asyncio
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from rabisite.runtime import db, tasks
from rabisite.tools.models import HookRecord

_KEPT_FOR = timedelta(days=14)
KEPT_AT_MOST = 200_000

_GATHER_SECONDS = 0.5

_unwritten: list[HookRecord] = []


def add(record: HookRecord) -> None:
    _unwritten.append(record)
    if len(_unwritten) == 1:
        tasks.spawn(tasks.finish(_write_soon()))


def expired(before: datetime) -> list[QuerySet[Any]]:
    """Hook records are numerous, so they have a shorter retention than other records."""
    newest = HookRecord.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    is_old = Q(at__lt=timezone.now() - _KEPT_FOR)
    return [HookRecord.objects.filter(is_old | Q(pk__lte=newest - KEPT_AT_MOST))]


async def _write_soon() -> None:
    await asyncio.sleep(_GATHER_SECONDS)
    batch = _unwritten.copy()
    _unwritten.clear()
    await db.write(HookRecord.objects.bulk_create, batch)
