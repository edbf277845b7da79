"""`/rabiroute/plan-events`: changes as server-sent events, each sent once the cache has it."""

from collections.abc import AsyncIterator

from django.http import HttpRequest, HttpResponseBase, HttpResponseNotAllowed

from plans import topics
from plans.cache import freshness, polling
from rabisite.runtime import db, live, replies

_KEEPALIVE_SECONDS = 15
_NAMED_AT_MOST = 100  # More changes than this at once are sent as one "recheck everything".
# daphne buffers without limit for a reader that has stopped, so a stream ends after this much.
_STREAM_LIMIT = 1024 * 1024


async def plan_events(request: HttpRequest) -> HttpResponseBase:
    if request.method != "GET":
        return HttpResponseNotAllowed(["GET"], content_type="text/plain")
    return replies.events(_changes())


async def _changes() -> AsyncIterator[bytes]:
    yield replies.RETRY
    watched = (topics.ANY_PLAN, topics.ANY_CATALOGUE, topics.READY, topics.STATE)
    changed, sent = [topics.STATE, topics.READY], 0
    with live.Subscription(*watched) as changes, polling.looking():
        while sent < _STREAM_LIMIT:
            if topics.STATE in changed and (await db.read(freshness.read)).unreachable:
                return
            body = _frames([topic for topic in changed if topic != topics.STATE])
            yield body
            sent += len(body)
            changed = await changes.take(_KEEPALIVE_SECONDS)


def _frames(changed: list[live.Topic]) -> bytes:
    if len(changed) > _NAMED_AT_MOST:
        changed = [topics.READY]
    return b"".join(replies.event("changed", _data(topic)) for topic in changed) or replies.KEEPALIVE


def _data(topic: live.Topic) -> dict[str, str]:
    match topic:
        case ("plan", role_id, plan_id):
            return {"type": "plan_changed", "roleId": role_id, "planId": plan_id}
        case ("catalogue", role_id, key):
            return {
                "type": "plan_status_catalog_changed",
                "roleId": role_id,
                **({"statusKey": key} if key else {}),
            }
    return {"type": "ready"}
