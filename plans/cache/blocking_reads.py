"""The two cases in which a request waits for the Manager: a first answer, and Reload."""

import asyncio
import contextlib
from collections.abc import Callable

from plans import topics
from plans.cache import freshness, polling
from plans.cache.freshness import Freshness
from plans.cache.sync import CacheSync
from rabisite import manager
from rabisite.runtime import db, live, tasks

_reloads: tasks.Shared[bool] = tasks.Shared()


async def for_first_answer(is_answerable: Callable[[Freshness], bool]) -> None:
    """Read the bindings now, then wait until `is_answerable`, a failure or the operation's budget."""
    with live.Subscription(topics.STATE) as changes, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(manager.config.budgets().operation):
            await asyncio.shield(polling.poll())
            while True:
                state = await db.read(freshness.read)
                answerable = await db.read(is_answerable, state)
                if answerable or state.problem:
                    return
                await changes.take()


async def reload() -> None:
    """Check every list now, and repeat any scan that failed."""
    reading = _reloads.run(manager.config.target().key, CacheSync(check_all=True, retry_scans=True).run)
    await tasks.wait_briefly(reading, manager.config.budgets().read)
