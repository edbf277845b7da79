"""Keeping a bridge's boards, which have a row for each of its sessions, in step with the cache."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from typing import Any

from plans import config, topics
from rabisite.agents.dsh import BridgeLink
from rabisite.runtime import db, live, options
from rabisite.sessions import catalogue

Read = Callable[[Collection[str]], Mapping[str, Any]]


async def follow(bridge: BridgeLink, board: str, read: Read) -> None:
    await bridge.listed.wait()
    with live.Subscription(topics.ANY_SESSION, topics.STATE, topics.LISTING, options.CHANGED) as changes:
        named: set[str] | None = None
        while True:
            await update(bridge, board, read, named)
            await asyncio.sleep(config.seconds(config.EVENT_DELAY))
            received = await changes.take()
            is_few = len(received) <= db.BATCH_SIZE and all(topic[:1] == topics.ANY_SESSION for topic in received)
            named = {topic[1] for topic in received} if is_few else None


async def update(bridge: BridgeLink, board: str, read: Read, named: Collection[str] | None) -> None:
    """Update the rows of these sessions, or of all. Updates run in turn, so that none overwrites a later one."""
    async with bridge.notes.setdefault(f"posting {board}", asyncio.Lock()):
        await bridge.post(board, await db.read(_rows, bridge.host_id, read, named), whole=named is None)


def _rows(host_id: int, read: Read, named: Collection[str] | None) -> dict[str, Any]:
    if named:  # A branch shows its origin's plans.
        named = {*named, *(each.session_id for each in catalogue.branches_of(named))}
    ids = catalogue.ids_of(host_id, named)
    rows = dict.fromkeys(named or ())
    for batch in db.batches(ids):
        rows |= read(batch)
    return rows
