"""Dropping old records. Each room says which of its own may go."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite.runtime import db, options
from rabisite.runtime.options import Between, Option

# Given the time before which a record is old, it returns the rows that may be deleted.
Rule = Callable[[datetime], list[QuerySet[Any]]]

DAYS = Option(
    "record_days",
    365,
    Between(30, 3650),
    _("Keep records (days)"),
    _("What you and the rules sent, who changed what, and the history of plans. What prevents a second send stays."),
    owner_only=True,
)
options.register(options.Section("retention", _("Old records"), [DAYS], order=45))

_EVERY_SECONDS = 3600
_BATCH = 500

_rules: list[Rule] = []


def register(rule: Rule) -> None:
    _rules.append(rule)


def expired(now: datetime) -> list[QuerySet[Any]]:
    return [rows for rule in _rules for rows in rule(now - timedelta(days=DAYS.get()))]


def delete_some(rows: QuerySet[Any]) -> bool:
    """Few enough that other writers get their turn. Returns whether there may be more."""
    pks = list(rows.order_by().values_list("pk", flat=True)[:_BATCH])
    if pks:
        rows.filter(pk__in=pks).delete()
    return len(pks) == _BATCH


async def run() -> None:
    while True:
        for rows in await db.read(expired, timezone.now()):
            while await db.write(delete_some, rows):
                pass
        await asyncio.sleep(_EVERY_SECONDS)
