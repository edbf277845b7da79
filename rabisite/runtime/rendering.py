"""Drawing pages from async views."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.shortcuts import render as render_now
from django.urls import reverse
from django_htmx.http import trigger_client_event

from rabisite.runtime import db, preferences


async def render(
    request: HttpRequest, template: str, context: dict[str, Any] | None = None, status: int = 200
) -> HttpResponse:
    """Render off the event loop, where a template may also read the database."""
    return await db.read(render_now, request, template, context, status=status)


def plain_text(message: str, status: int) -> HttpResponse:
    return HttpResponse(message, status=status, content_type="text/plain; charset=utf-8")


def redirect_to(request: HttpRequest, route: str, /, **query: Any) -> HttpResponse:
    """It keeps the page's language, theme and embedding."""
    return redirect(preferences.of(request).link(reverse(route), **query))


def done(request: HttpRequest, route: str, **query: Any) -> HttpResponse:
    """The answer to a form that has worked. Without scripts, the browser goes on to `route`."""
    return posted() if is_fragment(request) else redirect_to(request, route, **query)


def posted(refusal: str = "", status: int = 409) -> HttpResponse:
    """The answer to a form that stays as it is. The page shows a refusal as a message, and then redraws itself."""
    response = HttpResponse()
    if refusal:
        response = plain_text(refusal, max(status, 400))
    trigger_client_event(response, "posted", {"result": "refused" if refusal else "done"})
    return trigger_client_event(response, "refresh")


def is_fragment(request: HttpRequest) -> bool:
    """Whether htmx asks for a part of a page. Going Back to a page that it has not kept asks for all."""
    htmx = getattr(request, "htmx", None)
    return bool(htmx and not htmx.history_restore_request)


def number(text: str, least: int = 1) -> int:
    """A whole number from a query, or `least` if it is smaller or no number."""
    text = text.strip()
    return max(least, int(text[:9])) if text.isdecimal() else least
