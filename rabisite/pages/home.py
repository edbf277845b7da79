"""The home page: one list of all sessions with the chosen one beside it, and one search over them and all plans."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from plans import topics
from plans.advance import cases
from plans.alerts import attention, returns
from plans.cache import backfill, freshness, polling
from plans.cache.freshness import Freshness
from plans.finder import page
from plans.finder.filters import Filters
from plans.inbox import needs
from plans.inbox.overview import Overview
from plans.models import PlanSummary, Policy
from rabisite.access import callers
from rabisite.builtin import sample
from rabisite.builtin.errors import Refusal
from rabisite.manager import wire
from rabisite.pages.listing import sections
from rabisite.pages.listing.query import FOLD_SIZE, ListQuery
from rabisite.pages.listing.sections import SessionList
from rabisite.pages.pane import subject
from rabisite.pages.pane import views as pane_views
from rabisite.runtime import cleaning, db, preferences, rendering
from rabisite.sessions.topics import ANY_ACTIVITY, ANY_MESSAGE, ANY_SPENDING
from recap.topics import ANY_CARD

_OF_THE_ROWS = (topics.ANY_SESSION, topics.ANY_PLAN, topics.LISTING, topics.RECEIPTS, ANY_MESSAGE, ANY_ACTIVITY)
_WATCHED = wire.dump([*_OF_THE_ROWS, ANY_CARD, returns.CHANGED])
_WATCHED_BY_THE_CARD = wire.dump([ANY_SPENDING])
_OF_THE_PANE = ("sessionId", "roleId", "planId", "repeatId", "tab", "before")


@require_GET
async def home(request: HttpRequest) -> HttpResponse:
    if "workspace" in request.GET:
        filters = {name: values for name, values in request.GET.lists() if name != "workspace"}
        return rendering.redirect_to(request, "workspace", **filters | {"path": request.GET["workspace"]})
    if not request.GET.get("passive"):
        polling.note_request()
        backfill.want()
    return await _draw(request)


@require_POST
async def snooze(request: HttpRequest) -> HttpResponse:
    source, key, version = (request.POST.get(name, "") for name in ("source", "key", "version"))
    if not (source and key.isalnum() and max(len(key), len(version)) <= 64 and len(source) <= 400):
        return rendering.plain_text(cleaning.incomplete_form().messages[0], 400)
    if request.POST.get("wake"):
        await db.write(needs.wake, source, key)
    else:
        await db.write(needs.snooze, source, key, version, timezone.now())
    return rendering.done(request, "home")


@require_POST
async def change_sample(request: HttpRequest) -> HttpResponse:
    try:
        await db.write(sample.remove if request.POST.get("remove") else sample.load)
    except Refusal as refusal:
        return await _draw(request, str(refusal))
    if rendering.is_fragment(request):
        return await _draw(request)
    return rendering.redirect_to(request, "home")


async def _draw(request: HttpRequest, refusal: str = "") -> HttpResponse:
    state, now = await db.read(freshness.read), timezone.now()
    filters, query = Filters.of(request.GET), ListQuery.of(request.GET)
    context: dict[str, Any] = {
        "state": state,
        "watched": _WATCHED,
        "filters": filters,
        "query": query,
        "refusal": refusal,
        "origin": request.build_absolute_uri("/").rstrip("/"),
        # The digests of the rows that the page has drawn.
        "drawn": set(request.headers.get("Drawn-Rows", "").split()),
    }
    if filters.narrows or request.GET.get("all"):
        context["finder"] = await page.find(request, state, None, all=request.GET.get("all", "")[:1])
        context |= await db.read(_search, state, filters, now, counts_needs=bool(request.GET.get("hidden")))
    else:
        context |= await db.read(_sessions, state, query, now, attention.person_of(callers.of_request(request)))
        context["links"] = _links(request, query, context["listed"])
    status = 409 if refusal else 200
    if rendering.is_fragment(request):
        return await rendering.render(request, "pages/home_body.html", context, status)
    context["drawn_pane"] = await _pane(request, context.get("listed"))
    return await rendering.render(request, "pages/home.html", context | {"list_url": _list_url(request)}, status)


async def _pane(request: HttpRequest, listed: SessionList | None) -> pane_views.DrawnPane | None:
    wanted = subject.subject_in(request.GET)
    if wanted is None and listed and listed.first_blocked:
        wanted = listed.first_blocked.subject
    if wanted is None or listed is None:
        return None
    return await pane_views.draw(request, wanted)


def _list_url(request: HttpRequest) -> str:
    own = {name: values for name, values in request.GET.lists() if name not in _OF_THE_PANE}
    return preferences.of(request).link(reverse("home"), **own)


def _search(state: Freshness, filters: Filters, now: datetime, *, counts_needs: bool) -> dict[str, Any]:
    """Typing must not wait for what is not on the page, but a hidden tab's title goes on counting."""
    words = [] if filters.is_refused or filters.page > 1 else filters.words
    found: dict[str, Any] = {"found_sessions": sections.search(words, state, now) if words else []}
    if counts_needs:
        found |= _needs(needs.gather(state.source, now), now)
    return found


def _needs(found: needs.Needs, now: datetime, also_at: datetime | None = None) -> dict[str, Any]:
    changes_at = min(filter(None, [found.changes_at, also_at]), default=None)
    recheck = changes_at and int((changes_at - now).total_seconds()) + 1
    return {"needs": found, "recheck": recheck}


def _sessions(state: Freshness, query: ListQuery, now: datetime, person: str) -> dict[str, Any]:
    overview = Overview(state.source, now, query.repository_key)
    listed = sections.read(overview, query, state, now)
    return _needs(overview.needs, now, listed.changes_at) | {
        "listed": listed,
        "repositories": overview.repositories,
        "has_plans": PlanSummary.objects.filter(source=state.source).exists(),
        "has_queue": listed.has_queue,
        "brake": cases.brake(),
        "has_rules": Policy.objects.filter(source=state.source, enabled=True).exists(),
        "has_sample": sample.is_shown(),
        "away": returns.card_for(person, state.source),
        "away_watched": _WATCHED_BY_THE_CARD,
    }


def _links(request: HttpRequest, query: ListQuery, listed: SessionList) -> dict[str, str]:
    home, prefs = reverse("home"), preferences.of(request)

    def link(**changes: Any) -> str:
        return prefs.link(home, **query.parameters(**changes))

    return {
        "previous": link(page=listed.page - 1) if listed.page > 1 else "",
        "next": link(page=listed.page + 1) if listed.page < listed.pages else "",
        "needs": link(needs="all", repository=""),
        "ended": link(ended=0 if query.ended else FOLD_SIZE),
        "more_ended": link(ended=query.ended + 2 * FOLD_SIZE),
        "done": link(archived=0 if query.archived else FOLD_SIZE),
        "snoozed": link(snoozed=not query.snoozed),
        "discarded": link(discarded=not query.discarded),
        "more_done": link(archived=query.archived + 2 * FOLD_SIZE),
    }
