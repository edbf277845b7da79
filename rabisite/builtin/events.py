"""The event stream, fed from a table so that a change made by another process is announced too."""

import time
from collections.abc import AsyncGenerator

from django.http import HttpRequest, StreamingHttpResponse

from rabisite.builtin.models import Event
from rabisite.manager import config
from rabisite.runtime import db, live, replies

PATH = "/api/events"

_WRITTEN: live.Topic = ("builtin-event",)
_LOOK_SECONDS = 1  # for what `rabisite demo` or `manage.py` wrote
_KEEPALIVE_SECONDS = 15
_BATCH = 1000


def emit(name: str, **data: str) -> None:
    Event.objects.create(name=name, data=data)
    live.publish_on_commit([_WRITTEN])


def is_served(method: str) -> bool:
    return method == "GET" and config.target().is_in_process


def latest_id() -> int:
    return Event.objects.order_by("-pk").values_list("pk", flat=True).first() or 0


async def frames_after(last_id: int) -> AsyncGenerator[bytes]:
    """Ends when the site is switched to another Manager."""
    yield replies.event("ready", {})
    spoke_at = time.monotonic()
    with live.Subscription(_WRITTEN) as written:
        while config.target().is_in_process:
            events: list[Event] = await db.read(list, Event.objects.filter(pk__gt=last_id).order_by("pk")[:_BATCH])
            if events:
                last_id = events[-1].pk
            if events or time.monotonic() - spoke_at >= _KEEPALIVE_SECONDS:
                spoke_at = time.monotonic()
                yield b"".join(replies.event(event.name, event.data) for event in events) or replies.KEEPALIVE
            if len(events) < _BATCH:
                await written.take(_LOOK_SECONDS)


async def stream(request: HttpRequest) -> StreamingHttpResponse:
    async def frames(last_id: int) -> AsyncGenerator[bytes]:
        yield replies.RETRY
        async for frame in frames_after(last_id):
            yield frame

    return replies.events(frames(await db.read(latest_id)))
