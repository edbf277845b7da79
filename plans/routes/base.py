from collections.abc import Awaitable, Callable
from functools import wraps

from rabisite.runtime import rawhttp
from rabisite.runtime.rawhttp import App, Receive, Scope, Send


class Unavailable(Exception):
    """Answered as 503 with the message, which is how the plugin reports any failure, bad input too."""


def json_get(read: Callable[[Scope], Awaitable[object]]) -> App:
    """Serve what `read` returns as `{code: 0, data}`, to GET only."""

    @wraps(read)
    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "GET":
            await rawhttp.reply_json(send, 405, {"code": -1, "message": "Use GET."}, [(b"allow", b"GET")])
            return
        try:
            await rawhttp.reply_json(send, 200, {"code": 0, "data": await read(scope)})
        except Unavailable as error:
            await rawhttp.reply_json(send, 503, {"code": -1, "message": str(error)})

    return route
