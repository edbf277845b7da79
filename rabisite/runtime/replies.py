"""Answers for programs: JSON, and server-sent events."""

from collections.abc import AsyncIterator, Callable, Coroutine
from functools import wraps
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import translation

View = Callable[[HttpRequest], Coroutine[Any, Any, HttpResponseBase]]

PROGRAM_PATHS = ("/api/", "/rabiroute/", "/agent/")
RETRY = b"retry: 3000\n\n"  # A stream of events begins with this.
KEEPALIVE = b": keepalive\n\n"


def in_english(view: View) -> View:
    """A program gets the same words, whichever language its browser asks for."""

    @wraps(view)
    async def answer(request: HttpRequest) -> HttpResponseBase:
        with translation.override("en"):
            return await view(request)

    return answer


def json(value: object, status: int = 200) -> HttpResponse:
    return HttpResponse(msgspec.json.encode(value), status=status, content_type="application/json")


def failure(status: int, message: str) -> HttpResponse:
    return json({"code": -1, "message": message}, status)


def wrong_method(allowed: str) -> HttpResponse:
    response = failure(405, f"Use {allowed}.")
    response["Allow"] = allowed
    return response


def events(frames: AsyncIterator[bytes]) -> StreamingHttpResponse:
    headers = {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(frames, content_type="text/event-stream", headers=headers)


def event(name: str, data: object) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (name.encode(), msgspec.json.encode(data))
