"""Tokens in DSH. The bridge reports each reply, and after a break the site asks for what it has missed."""

import contextlib
from typing import Annotated

from msgspec import Meta

from rabisite.agents.dsh.link import BridgeLink
from rabisite.manager import wire
from rabisite.runtime import db, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local.replies import Count, UsedTokens, key_for
from rabisite.sessions.models import Bookmark
from rabisite.sessions.usage import ledger, prices
from rabisite.sessions.values import Milliseconds, Number

_LOADING_SECONDS = 120
_PREFIX = "dsh:"


class BridgeReply(wire.Wire, frozen=True):
    id: str
    at: Milliseconds
    model: str = ""
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0


class BridgeLog(wire.Wire, frozen=True):
    """A session's log, or a subagent's."""

    id: Annotated[str, Meta(max_length=wire.ID_LIMIT)]
    payer: Annotated[str, Meta(max_length=wire.ID_LIMIT)]  # the session, or the one that began the subagent
    seq: Number = -1  # its last event
    replies: tuple[BridgeReply, ...] = ()


async def receive(_bridge: BridgeLink, log: BridgeLog) -> None:
    """It does not hold up the events behind it. The bookmark stays, since earlier replies may be missing."""
    tasks.spawn(_store(log, []))


async def catch_up(bridge: BridgeLink) -> None:
    await bridge.listed.wait()
    with contextlib.suppress(AgentError):  # The next connection tries again.
        logs = await bridge.call("usageLogs", None, list[BridgeLog], _LOADING_SECONDS)
        counted = await db.read(_positions)
        for log in logs:
            if (position := counted.get(_PREFIX + log.id, -1)) < log.seq or log.seq < 0:
                await _read_after(bridge, log, position)


async def _read_after(bridge: BridgeLink, log: BridgeLog, position: int) -> None:
    with contextlib.suppress(AgentError):  # One log that cannot be read must not keep the others from being counted.
        while True:
            asked = {"id": log.id, "payer": log.payer, "after": position}
            part = await bridge.call("usage", asked, BridgeLog, _LOADING_SECONDS)
            await _store(part, [Bookmark(_PREFIX + log.id, prices.edition(), part.seq)])
            if part.seq >= log.seq or part.seq <= position:
                return
            position = part.seq


def _positions() -> dict[str, int]:
    own = Bookmark.objects.filter(name__startswith=_PREFIX, version=prices.edition())
    return dict(own.values_list("name", "position"))


async def _store(log: BridgeLog, bookmarks: list[Bookmark]) -> None:
    used = [
        UsedTokens(
            key_for(each.id),
            log.payer,
            int(each.at),
            each.model,
            log.id != log.payer,
            each.input_tokens,
            each.output_tokens,
            each.cache_read_tokens,
            each.cache_write_tokens,
        )
        for each in log.replies
    ]
    await db.write(ledger.store, await in_thread(ledger.priced, used), bookmarks, {})
