"""The event stream, fed from a table so that a change made by another process is announced too."""

import time

from rabisite.builtin.models import Event
from rabisite.manager import config
from rabisite.runtime import db, live, rawhttp, tasks
from rabisite.runtime.rawhttp import Receive, Scope, Send

_WRITTEN: live.Topic = ("builtin-event",)
_LOOK_SECONDS = 1  # for what `rabisite demo` or `manage.py` wrote
_KEEPALIVE_SECONDS = 15
_BATCH = 1000


def emit(name: str, **data: str) -> None:
    Event.objects.create(name=name, data=data)
    live.publish_on_commit([_WRITTEN])


async def stream(scope: Scope, receive: Receive, send: Send) -> None:
    with live.Subscription(_WRITTEN) as written:
        last = await db.read(lambda: Event.objects.order_by("-pk").values_list("pk", flat=True).first() or 0)
        await rawhttp.start_events(send)
        await rawhttp.send_part(send, rawhttp.event("ready", {}))
        await tasks.race(_relay(written, last, send), rawhttp.disconnected(receive))
    await send({"type": "http.response.body"})


async def _relay(written: live.Subscription, last: int, send: Send) -> None:
    spoke_at = time.monotonic()
    while config.target().kind == "builtin":
        events = await db.read(_after, last)
        if events or time.monotonic() - spoke_at >= _KEEPALIVE_SECONDS:
            frames = (rawhttp.event(event.name, event.data) for event in events)
            await rawhttp.send_part(send, b"".join(frames) or rawhttp.KEEPALIVE)
            last, spoke_at = events[-1].pk if events else last, time.monotonic()
        if len(events) < _BATCH:
            await written.take(_LOOK_SECONDS)


def _after(last: int) -> list[Event]:
    return list(Event.objects.filter(pk__gt=last).order_by("pk")[:_BATCH])
