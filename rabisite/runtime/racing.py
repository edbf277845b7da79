"""Waiting for the first of several things. It needs no site, unlike the rest of `tasks`."""

import asyncio
from collections.abc import Awaitable
from typing import Any


async def race(*contenders: Awaitable[Any]) -> None:
    """Run until the first of them ends or fails, and cancel the rest."""
    started = [asyncio.ensure_future(contender) for contender in contenders]
    try:
        done, _ = await asyncio.wait(started, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await cancel_all(started)
    for task in done:
        task.result()


async def cancel_all(tasks: list[asyncio.Task[Any]]) -> None:
    """Cancel again and again until they end, because a library can swallow one cancellation."""
    ended = asyncio.gather(*tasks, return_exceptions=True)
    while not ended.done():
        for task in tasks:
            task.cancel()
        await asyncio.wait([ended], timeout=1)
