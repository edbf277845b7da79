from collections.abc import Awaitable, Callable
from functools import wraps

from django.http import HttpRequest, HttpResponse

from rabisite.runtime import replies


class Unavailable(Exception):
    """Answered as 503 with the message, which is how the plugin reports any failure, bad input too."""


def json_get(read: Callable[[HttpRequest], Awaitable[object]]) -> replies.View:
    """Serve what `read` returns as `{code: 0, data}`, to GET only."""

    @replies.in_english
    @wraps(read)
    async def view(request: HttpRequest) -> HttpResponse:
        if request.method != "GET":
            return replies.wrong_method("GET")
        try:
            return replies.json({"code": 0, "data": await read(request)})
        except Unavailable as error:
            return replies.failure(503, str(error))

    return view
