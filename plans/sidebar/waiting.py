"""The requests that wait in a host's sessions. Its rows have no room for them while it draws a dot of its own."""

import asyncio
from datetime import datetime
from typing import Any

from django.utils import timezone

from plans import config, topics
from plans.cache import freshness
from plans.inbox import needs
from rabisite.access import audience
from rabisite.host import catalogue
from rabisite.host.dsh.link import BridgeLink
from rabisite.runtime import db, live
from rabisite.runtime.preferences import in_both

Json = dict[str, Any]


async def post(bridge: BridgeLink) -> None:
    await bridge.listed.wait()
    with live.Subscription(topics.ANY_PLAN, topics.ANY_SESSION, topics.LISTING, topics.STATE) as changes:
        while True:
            with audience.of(is_owner=True):  # A host has the titles of its own sessions anyway.
                requests, changes_at = await db.read(_requests, bridge.host_id)
            await bridge.post("page.waiting", {"requests": requests})
            await asyncio.sleep(config.seconds(config.EVENT_DELAY))
            await changes.take(max(0, (changes_at - timezone.now()).total_seconds()) if changes_at else None)


def _requests(host_id: int) -> tuple[list[Json], datetime | None]:
    source = freshness.read().source
    found = needs.gather(source, timezone.now())
    asking = [each for each in found.waiting if each.kind in needs.REQUESTS]
    rows: list[Json] = []
    # A request's session is known only once it is described. Other hosts' requests must not crowd these out.
    for start in range(0, len(asking), needs.SHOWN_ON_REQUEST):
        items = needs.described(source, asking[start : start + needs.SHOWN_ON_REQUEST])
        own = set(catalogue.ids_of(host_id, [each.query["sessionId"] for each in items]))
        rows += [_row(each) for each in items if each.query["sessionId"] in own]
        if len(rows) >= needs.SHOWN_ON_REQUEST:
            break
    return rows[: needs.SHOWN_ON_REQUEST], found.changes_at


def _row(item: needs.Item) -> Json:
    return item.query | {"title": item.title[:300], "heading": in_both(lambda: item.heading)}
