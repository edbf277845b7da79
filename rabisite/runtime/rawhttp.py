"""Answering straight on ASGI, for the guard, event streams and the JSON routes that hosts call most."""

# In one run, a small JSON look-up took 4 ms this way, and 13 ms as a Django view behind its middleware.

from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from typing import Any

import msgspec
from django.http import QueryDict

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]
Headers = Iterable[tuple[bytes, bytes]]

KEEPALIVE = b": keepalive\n\n"


def header(scope: Scope, name: bytes) -> str | None:
    """A header's value. A repeated one is joined, and so equals no single valid value."""
    values = [value for key, value in scope["headers"] if key == name]
    return b",".join(values).decode("latin-1") if values else None


def query(scope: Scope) -> QueryDict:
    return QueryDict(scope["query_string"])


def origin(scope: Scope) -> str:
    """The site's origin as this request names it. The guard puts it there once it has checked it."""
    return str(scope["rabisite.origin"])


async def reply(send: Send, status: int, body: bytes, content_type: bytes, headers: Headers = ()) -> None:
    fixed = [
        (b"content-type", content_type),
        (b"content-length", b"%d" % len(body)),
        (b"cache-control", b"no-store"),
    ]
    await send({"type": "http.response.start", "status": status, "headers": [*fixed, *headers]})
    await send({"type": "http.response.body", "body": body})


async def reply_json(send: Send, status: int, value: object, headers: Headers = ()) -> None:
    await reply(send, status, msgspec.json.encode(value), b"application/json", headers)


async def body(receive: Receive) -> bytes:
    """The whole of it. The guard has already held it to the limit."""
    parts = [await receive()]
    while parts[-1].get("more_body"):
        parts.append(await receive())
    return b"".join(part.get("body", b"") for part in parts)


async def disconnected(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


async def start_events(send: Send) -> None:
    """Begin a stream of server-sent events."""
    headers = [
        (b"content-type", b"text/event-stream"),
        (b"cache-control", b"no-store, no-transform"),
        (b"x-accel-buffering", b"no"),
    ]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send_part(send, b"retry: 3000\n\n")


async def send_part(send: Send, body: bytes) -> None:
    await send({"type": "http.response.body", "body": body, "more_body": True})


def event(name: str, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))
