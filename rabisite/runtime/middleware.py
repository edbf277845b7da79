"""Middleware that stays on the event loop; a sync-only one would put every request on a thread."""

import logging
from collections.abc import Awaitable, Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.middleware.gzip import GZipMiddleware
from django.utils import timezone, translation
from django.utils.cache import patch_vary_headers
from django.utils.decorators import async_only_middleware
from django.utils.deprecation import MiddlewareMixin

from rabisite.runtime import outages, rendering, replies
from rabisite.runtime import preferences as visitor
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.static_files import StaticFiles

Handler = Callable[[HttpRequest], Awaitable[HttpResponseBase]]

logger = logging.getLogger(__name__)

_COMPRESSED = ("text/html", "text/css", "text/javascript", "image/svg+xml")


@async_only_middleware
def compress(get_response: Handler) -> Handler:
    """Django pads each answer at random, against BREACH."""
    gzip = GZipMiddleware(get_response)

    async def handle(request: HttpRequest) -> HttpResponseBase:
        response = await get_response(request)
        if response.status_code == 200 and response.get("Content-Type", "").startswith(_COMPRESSED):
            return gzip.process_response(request, response)
        return response

    return handle


@async_only_middleware
def static_files(get_response: Handler) -> Handler:
    files = StaticFiles()

    async def handle(request: HttpRequest) -> HttpResponseBase:
        if request.path.startswith(settings.STATIC_URL) and (found := await in_thread(files.answer, request)):
            return found
        return await get_response(request)

    return handle


@async_only_middleware
def preferences(get_response: Handler) -> Handler:
    async def handle(request: HttpRequest) -> HttpResponseBase:
        with translation.override(visitor.of(request).language), timezone.override(visitor.zone(request)):
            response = await get_response(request)
        patch_vary_headers(response, ["Accept-Language", "Cookie", "HX-Request"])
        response.setdefault("Cache-Control", "no-store")
        return response

    return handle


class OutageMiddleware(MiddlewareMixin):
    """A full disk or a missing database is answered in words. A page that posted keeps what was typed."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        outages.note(error)
        if outage := outages.explain(error):
            logger.error("A request failed.", exc_info=error)
            if request.path.startswith(replies.PROGRAM_PATHS):  # A program must know whether to try again.
                return JsonResponse({"code": -1, "message": outage, "commitState": "unknown"}, status=503)
            return rendering.plain_text(outage, 503)
        return None
