"""The fragment that an open panel fetches after each change. It is answered ahead of Django's middleware.

Its request has no session and no user, so nothing that only one person may see can get into it.
"""

import asyncio

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone, translation
from django.utils.text import compress_string

from plans.cache import polling
from plans.panel import page, views
from plans.panel.query import PanelQuery
from rabisite.access import audience, callers
from rabisite.runtime import db, fragments, preferences, rawhttp
from rabisite.runtime.fragments import Drawing
from rabisite.runtime.rawhttp import Scope

PATH = "/panel/"

_PADDING_BYTES = 100  # as Django's own compression adds, against BREACH
_DRAWING = asyncio.Semaphore(2)


def is_asked_for(scope: Scope) -> bool:
    is_update = scope["method"] == "GET" and rawhttp.header(scope, b"hx-request") == "true"
    is_reload = b"reload=" in scope["query_string"]
    return is_update and not is_reload and not rawhttp.header(scope, b"hx-history-restore-request")


async def fragment(request: HttpRequest) -> HttpResponse:
    query, caller = PanelQuery.of(request), callers.of_request(request)
    reader = (preferences.of(request), preferences.zone(request).key, caller.name, caller.role, caller.is_owner)
    polling.note_request()
    body = await fragments.get((query, *reader), lambda: views.catch_up(query), lambda: _in_turn(request, query))
    response = HttpResponse(body, status=400 if query.is_too_long else 200)
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        response.content = compress_string(body, max_random_bytes=_PADDING_BYTES)
        response["Content-Encoding"] = "gzip"
    return response


async def _in_turn(request: HttpRequest, query: PanelQuery) -> Drawing:
    """Python runs one thread at a time, so more at once would only hold up the other readers."""
    async with _DRAWING:
        return await db.read(_draw, request, query)


def _draw(request: HttpRequest, query: PanelQuery) -> Drawing:
    with (
        translation.override(preferences.of(request).language),
        timezone.override(preferences.zone(request)),
        audience.of(is_owner=callers.is_owner(request)),
    ):
        panel = page.load(query)
        text = render_to_string("plans/panel/body.html", views.context_of(request, panel), request)
    # Without a plan it lists other sessions, which it does not watch. A countdown is wrong a second later.
    shown = panel.shown
    may_be_kept = bool(shown and not shown.seconds_until_resumed and (query.session_id or shown.plan.task_binding))
    return Drawing(text, panel.nonce, may_be_kept)
