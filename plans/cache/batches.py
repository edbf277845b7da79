"""Reads for panels that come together are one operation, and so check the Manager's identity once between them."""

import asyncio
import time

from rabisite import manager
from rabisite.manager import Api
from rabisite.runtime import tasks

_BATCH_SECONDS = 1.0

_openings: tasks.Shared[Api] = tasks.Shared()
_latest: Api | None = None
_opened_at = float("-inf")


async def open_api(source: str) -> Api:
    """Like `manager.open_api`, and only for reading. Each caller gets a whole budget."""
    target, api = manager.config.target(), _latest
    is_recent = time.monotonic() - _opened_at < _BATCH_SECONDS
    if not (api and is_recent and api.connection.target == target and api.connection.source == source):
        api = await asyncio.shield(_openings.run((target, source), lambda: _open(source)))
    return api.within(manager.config.budgets().operation)


async def _open(source: str) -> Api:
    global _latest, _opened_at
    _latest = await manager.open_api(source)
    _opened_at = time.monotonic()
    return _latest
