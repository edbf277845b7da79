"""`/rabiroute/plan-events`: changes as server-sent events, each sent once the cache has it."""

from plans import topics
from plans.cache import freshness, polling
from rabisite.runtime import db, live, rawhttp, tasks
from rabisite.runtime.rawhttp import Receive, Scope, Send

_KEEPALIVE_SECONDS = 15
_NAMED_AT_MOST = 100  # More changes than this at once are sent as one "recheck everything".
# daphne buffers without limit for a reader that has stopped, so a stream ends after this much.
_STREAM_LIMIT = 1024 * 1024


async def plan_events(scope: Scope, receive: Receive, send: Send) -> None:
    if scope["method"] != "GET":
        await rawhttp.reply(send, 405, b"", b"text/plain", [(b"allow", b"GET")])
        return
    await rawhttp.start_events(send)
    watched = (topics.ANY_PLAN, topics.ANY_CATALOGUE, topics.READY, topics.STATE)
    with live.Subscription(*watched) as changes, polling.looking():
        await tasks.race(_relay(changes, send), rawhttp.disconnected(receive))
    await send({"type": "http.response.body"})


async def _relay(changes: live.Subscription, send: Send) -> None:
    changed, sent = [topics.STATE, topics.READY], 0
    while sent < _STREAM_LIMIT:
        if topics.STATE in changed and (await db.read(freshness.read)).unreachable:
            return
        body = _frames([topic for topic in changed if topic != topics.STATE])
        await rawhttp.send_part(send, body)
        sent += len(body)
        changed = await changes.take(_KEEPALIVE_SECONDS)


def _frames(changed: list[live.Topic]) -> bytes:
    if len(changed) > _NAMED_AT_MOST:
        changed = [topics.READY]
    return b"".join(rawhttp.event("changed", _data(topic)) for topic in changed) or rawhttp.KEEPALIVE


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
