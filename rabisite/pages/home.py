"""The home page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from plans import sessions, topics
from plans.cache import attention, freshness
from plans.models import PlanSummary
from rabisite.builtin import sample
from rabisite.builtin.errors import Refusal
from rabisite.manager import config, wire
from rabisite.runtime import db, preferences, rendering


@require_GET
async def home(request: HttpRequest) -> HttpResponse:
    attention.glance()
    return await _draw(request)


@require_POST
async def change_sample(request: HttpRequest) -> HttpResponse:
    if config.target().kind != "builtin":
        return await _draw(request, _("The sample goes into the built-in Manager, and this site uses another."))
    try:
        await db.write(sample.remove if request.POST.get("remove") else sample.load)
    except Refusal as refusal:
        return await _draw(request, str(refusal))
    if rendering.is_fragment(request):
        return await _draw(request)
    return redirect(preferences.of(request).link(reverse("home")))


async def _draw(request: HttpRequest, refusal: str = "") -> HttpResponse:
    context = await db.read(_context, rendering.number(request.GET.get("page", "")))
    context |= {"refusal": refusal, "origin": request.build_absolute_uri("/").rstrip("/")}
    template = "pages/home_body.html" if rendering.is_fragment(request) else "pages/home.html"
    return await rendering.render(request, template, context, 409 if refusal else 200)


def _context(page: int) -> dict[str, Any]:
    state = freshness.read()
    return {
        "state": state,
        "sessions": sessions.page_of(state.source, page),
        "has_plans": PlanSummary.objects.filter(source=state.source).exists(),
        "has_sample": state.is_builtin and sample.is_loaded(),
        "watched": wire.dump([topics.ANY_SESSION, topics.ANY_PLAN]),
    }
