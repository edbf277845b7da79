"""The home page: what needs the user, the sessions, and one search over all plans."""

from typing import Any

from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from plans import topics
from plans.advance import cases
from plans.cache import backfill, freshness, polling
from plans.cache.freshness import Freshness
from plans.finder import page
from plans.finder.filters import Filters
from plans.inbox import needs, overview
from plans.models import PlanSummary, Policy
from rabisite.builtin import sample
from rabisite.builtin.errors import Refusal
from rabisite.manager import wire
from rabisite.runtime import db, preferences, rendering
from recap import away
from recap.topics import ANY_CARD

_WATCHED = wire.dump([topics.ANY_SESSION, topics.ANY_PLAN, topics.LISTING, topics.RECEIPTS, ANY_CARD])


@require_GET
async def home(request: HttpRequest) -> HttpResponse:
    if not request.GET.get("passive"):
        polling.note_request()
        backfill.want()
    return await _draw(request)


@require_POST
async def snooze(request: HttpRequest) -> HttpResponse:
    source, key, version = (request.POST.get(name, "") for name in ("source", "key", "version"))
    if not (source and key.isalnum() and max(len(key), len(version)) <= 64 and len(source) <= 400):
        message = _("The form is incomplete. Reload the page and try again.")
        return HttpResponseBadRequest(message, content_type="text/plain; charset=utf-8")
    if request.POST.get("wake"):
        await db.write(needs.wake, source, key)
    else:
        await db.write(needs.snooze, source, key, version, timezone.now())
    return await _back(request)


@require_POST
async def change_sample(request: HttpRequest) -> HttpResponse:
    try:
        await db.write(sample.remove if request.POST.get("remove") else sample.load)
    except Refusal as refusal:
        return await _draw(request, str(refusal))
    return await _back(request)


async def _back(request: HttpRequest) -> HttpResponse:
    if rendering.is_fragment(request):
        return await _draw(request)
    return redirect(preferences.of(request).link(reverse("home")))


async def _draw(request: HttpRequest, refusal: str = "") -> HttpResponse:
    state = await db.read(freshness.read)
    # While the workspace dialog is open, the filters in the address are its own.
    is_covered = "workspace" in request.GET
    filters = Filters() if is_covered else Filters.of(request.GET)
    is_searching = not is_covered and bool(filters.narrows or request.GET.get("all"))
    limit = needs.SHOWN_ON_REQUEST if request.GET.get("needs") else needs.SHOWN
    context: dict[str, Any] = {} if is_searching else await db.read(_sessions, state, filters.page)
    if not is_searching:
        listed = away.SHOWN_ON_REQUEST if request.GET.get("away") else away.SHOWN
        context["away"] = await away.gather(state.source, timezone.now(), listed)
    # Typing must not wait for what is not on the page, but a hidden tab's title goes on counting.
    if not is_searching or request.GET.get("hidden"):
        context |= await db.read(_needs, state, limit)
    context |= {
        "state": state,
        "watched": _WATCHED,
        "filters": filters,
        "finder": await page.find(request, state, None, all=request.GET.get("all", "")[:1]) if is_searching else None,
        "refusal": refusal,
        "origin": request.build_absolute_uri("/").rstrip("/"),
    }
    template = "pages/home_body.html" if rendering.is_fragment(request) else "pages/home.html"
    return await rendering.render(request, template, context, 409 if refusal else 200)


def _needs(state: Freshness, limit: int) -> dict[str, Any]:
    now = timezone.now()
    found = needs.gather(state.source, now, limit)
    return {"needs": found, "recheck": found.changes_at and int((found.changes_at - now).total_seconds()) + 1}


def _sessions(state: Freshness, page_number: int) -> dict[str, Any]:
    return {
        "overview": overview.read(state, page_number, timezone.now()),
        "has_plans": PlanSummary.objects.filter(source=state.source).exists(),
        "brake": cases.brake(),
        "has_rules": Policy.objects.filter(source=state.source, enabled=True).exists(),
        "has_sample": sample.is_shown(),
    }
