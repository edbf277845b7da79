"""The site's own way to its built-in Manager: the same views as over HTTP, without a socket or the middleware."""

import inspect
import io
import logging
from collections.abc import AsyncIterator
from typing import cast

import httpx
from django.core.handlers.asgi import ASGIRequest
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.urls import Resolver404, resolve
from django.utils import translation

from rabisite.access import audience, callers
from rabisite.builtin import events
from rabisite.builtin.api import operations, protocol
from rabisite.runtime import db, outages, preferences

logger = logging.getLogger(__name__)


class InProcessTransport(httpx.AsyncBaseTransport):
    async def handle_async_request(self, sent: httpx.Request) -> httpx.Response:
        scope = {
            "method": sent.method,
            "path": sent.url.path,
            "query_string": sent.url.query,
            "headers": [(name.lower(), value) for name, value in sent.headers.raw],
            callers.KEY: callers.THE_SITE,
        }
        request = ASGIRequest(scope, io.BytesIO(await sent.aread()))
        try:
            if request.path == events.PATH and events.is_served(sent.method):
                stream = _EventStream(await db.read(events.latest_id))
                return httpx.Response(200, headers={"Content-Type": "text/event-stream"}, stream=stream)
            # The answer may be cached for everyone, so it must not depend on who asked first.
            with translation.override(preferences.of(request).language), audience.of(is_owner=False):
                response = await _dispatch(request)
        except Exception as error:  # As a server would: the client then treats a write as uncertain.
            logger.exception("The built-in Manager failed.")
            response = protocol.reply({"code": -1, "message": outages.explain(error)}, 500)
        body = httpx.ByteStream(response.content)
        return httpx.Response(response.status_code, headers=dict(response.items()), stream=body)


async def _dispatch(request: HttpRequest) -> HttpResponse:
    try:
        found = resolve(request.path, operations.__name__)
    except Resolver404:
        return protocol.failure(404, "not_found", operations.NO_SUCH_ROUTE)
    view, arguments = found.func, found.kwargs
    if inspect.iscoroutinefunction(view):
        response = await view(request, **arguments)
    elif request.method == "GET":
        response = await db.read(view, request, **arguments)
    else:
        response = await db.write(view, request, **arguments)
    return cast(HttpResponse, response)


class _EventStream(httpx.AsyncByteStream):
    def __init__(self, last_id: int) -> None:
        self.frames = events.frames_after(last_id)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for frame in self.frames:
                yield frame
        except Error as error:  # The client opens the stream again, as after any broken connection.
            raise httpx.ReadError(str(error)) from error

    async def aclose(self) -> None:
        await self.frames.aclose()
