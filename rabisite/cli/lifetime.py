"""How a site begins and ends, whatever carries its requests."""

import asyncio
from collections.abc import Collection
from typing import Any

from django.conf import settings

from rabisite import manager
from rabisite.access import policy
from rabisite.agents import dsh
from rabisite.clients import site_access
from rabisite.runtime import address, files, tasks


def begin(host: str, port: int) -> None:
    """Tell hooks and commands where the site is, and start the background jobs on the current event loop."""
    files.share(settings.DATA_DIR / site_access.TOKEN_FILE, policy.agent_token())
    dsh.share_secret()
    address.announce(host, port)
    tasks.register("address", address.keep_current, leased=True)
    tasks.start()


async def end(requests: Collection[asyncio.Future[Any]]) -> None:
    await tasks.stop()  # First, because a write in flight may be to the built-in Manager.
    for request in requests:
        request.cancel()
    await asyncio.gather(*requests, return_exceptions=True)
    await manager.close_pool()
