"""What waits for the user in a host's sessions: the requests and the undelivered messages of the home page."""

import asyncio
from collections import defaultdict
from datetime import datetime

from django.utils import timezone
from django.utils.translation import gettext as _

from plans import config, topics
from plans.cache import freshness
from plans.inbox import needs
from plans.inbox.needs import Item
from plans.lookup import sessions
from plans.models import Need
from rabisite.access import audience
from rabisite.agents.dsh import BridgeLink
from rabisite.runtime import db, live
from rabisite.runtime.preferences import in_both
from rabisite.runtime.strings import Json
from rabisite.sessions import catalogue
from rabisite.sessions import topics as host_topics

_TOPICS = (topics.ANY_PLAN, topics.ANY_SESSION, topics.LISTING, topics.STATE, topics.HOSTS, host_topics.ANY_MESSAGE)


async def post(bridge: BridgeLink) -> None:
    await bridge.listed.wait()
    with live.Subscription(*_TOPICS) as changes:
        while True:
            with audience.of(is_owner=True):  # A host has the titles of its own sessions anyway.
                requests, changes_at = await db.read(_requests, bridge.host_id)
            await bridge.post("page.waiting", {"requests": requests})
            await asyncio.sleep(config.seconds(config.EVENT_DELAY))
            await changes.take(max(0, (changes_at - timezone.now()).total_seconds()) if changes_at else None)


def _requests(host_id: int) -> tuple[list[Json], datetime | None]:
    source = freshness.read().source
    found = needs.gather(source, timezone.now())
    asking = [each for each in found.waiting if each.kind in needs.REQUESTS or each.kind == Need.UNDELIVERED]
    ours: list[Item] = []
    # A request's session is known only once it is described. Other hosts' requests must not crowd these out.
    for batch in db.batches(asking, needs.SHOWN_ON_REQUEST):
        items = needs.described(source, list(batch))
        own = set(catalogue.ids_of(host_id, [each.query["sessionId"] for each in items]))
        ours += [each for each in items if each.query["sessionId"] in own]
        if len(ours) >= needs.SHOWN_ON_REQUEST:
            break
    ours = ours[: needs.SHOWN_ON_REQUEST]
    branches = _branches_of(source, [each.query["sessionId"] for each in ours])
    return [_row(each, branches[each.query["sessionId"]]) for each in ours], found.changes_at


def _branches_of(source: str, session_ids: list[str]) -> dict[str, list[str]]:
    """Those that show their origin's plans, for lack of their own."""
    branches = catalogue.branches_of(session_ids) if session_ids else []
    with_plans = sessions.among_those_with_plans(source, [each.session_id for each in branches])
    origin_of = {each: each for each in session_ids}
    found = defaultdict(list)
    for branch in branches:
        if branch.session_id not in with_plans and branch.forked_from in origin_of:
            origin = origin_of[branch.session_id] = origin_of[branch.forked_from]
            found[origin].append(branch.session_id)
    return found


def _row(item: Item, branches: list[str]) -> Json:
    is_undelivered = item.kind == Need.UNDELIVERED
    heading = in_both(lambda: _("What you wrote has not reached the agent.") if is_undelivered else item.heading)
    is_shared = item.plan_pk and not is_undelivered
    shown = {"title": item.title[:300], "heading": heading, "kind": item.kind.value}
    return item.query | shown | {"branches": branches if is_shared else []}
