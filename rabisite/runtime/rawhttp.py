"""Reading a request and refusing it straight on ASGI, for the guard, which stands in front of Django."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, MutableMapping
from typing import Any

import msgspec
from django.http import QueryDict

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]
Headers = Iterable[tuple[bytes, bytes]]


def header(scope: Mapping[str, Any], name: bytes) -> str | None:
    """A header's value. A repeated one is joined, and so equals no single valid value."""
    values = [value for key, value in scope["headers"] if key == name]
    return b",".join(values).decode("latin-1") if values else None


def query(scope: Scope) -> QueryDict:
    return QueryDict(scope["query_string"])


def origin(scope: Mapping[str, Any]) -> str:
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


async def reply_json(send: Send, status: int, value: object) -> None:
    await reply(send, status, msgspec.json.encode(value), b"application/json")
