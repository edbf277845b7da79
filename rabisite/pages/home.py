"""The home page: one list of all sessions, and one search over them and all plans."""

from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST

from plans import topics
from plans.advance import cases
from plans.cache import backfill, freshness, polling
from plans.cache.freshness import Freshness
from plans.finder import page
from plans.finder.filters import Filters
from plans.inbox import needs
from plans.inbox.overview import Overview
from plans.lookup import workspaces
from plans.models import PlanSummary, Policy, Task
from plans.starting import rows as task_rows
from rabisite.builtin import sample
from rabisite.builtin.errors import Refusal
from rabisite.manager import wire
from rabisite.pages import session_list
from rabisite.pages.session_list import ListQuery, SessionList
from rabisite.runtime import cleaning, db, preferences, rendering
from rabisite.sessions.topics import ANY_MESSAGE, ANY_SPENDING
from recap import away
from recap.topics import ANY_CARD

_WATCHED = wire.dump(
    [topics.ANY_SESSION, topics.ANY_PLAN, topics.LISTING, topics.RECEIPTS, ANY_MESSAGE, ANY_SPENDING, ANY_CARD]
)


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
    # While the workspace dialog is open, the filters in the address are its own.
    is_covered = "workspace" in request.GET
    filters = Filters() if is_covered else Filters.of(request.GET)
    query = ListQuery() if is_covered else ListQuery.of(request.GET)
    is_searching = not is_covered and bool(filters.narrows or request.GET.get("all"))
    context: dict[str, Any] = {
        "state": state,
        "watched": _WATCHED,
        "filters": filters,
        "query": query,
        "refusal": refusal,
        "origin": request.build_absolute_uri("/").rstrip("/"),
    }
    if is_searching:
        context["finder"] = await page.find(request, state, None, all=request.GET.get("all", "")[:1])
        # Typing must not wait for what is not on the page, but a hidden tab's title goes on counting.
        context |= await db.read(_search, state, filters, now, counts_needs=bool(request.GET.get("hidden")))
    else:
        context |= await db.read(_sessions, state, query, now)
        await _mark_unread(context["listed"], state, now)
        context["links"] = _links(request, query, context["listed"])
    template = "pages/home_body.html" if rendering.is_fragment(request) else "pages/home.html"
    return await rendering.render(request, template, context, 409 if refusal else 200)


def _search(state: Freshness, filters: Filters, now: datetime, *, counts_needs: bool) -> dict[str, Any]:
    words = [] if filters.is_refused or filters.page > 1 else filters.words
    found: dict[str, Any] = {"found_sessions": session_list.search(state.source, words, now)}
    return found | _needs(state, needs.gather(state.source, now), now) if counts_needs else found


def _needs(state: Freshness, found: needs.Needs, now: datetime) -> dict[str, Any]:
    recheck = found.changes_at and int((found.changes_at - now).total_seconds()) + 1
    return {"needs": found, "requests": needs.described(state.source, found.requests), "recheck": recheck}


def _sessions(state: Freshness, query: ListQuery, now: datetime) -> dict[str, Any]:
    overview = Overview(state.source, now, query.repository_key)
    tasks = task_rows.unfinished(state.source, query.repository_key)
    return _needs(state, overview.needs, now) | {
        "listed": session_list.read(overview, query, now),
        "repositories": overview.repositories,
        "workspaces": sorted(workspaces.every(state).values(), key=lambda each: each.identity),
        "has_plans": PlanSummary.objects.filter(source=state.source).exists(),
        "tasks": tasks,
        "has_queue": any(each.task.state == Task.State.QUEUED for each in tasks),
        "brake": cases.brake(),
        "has_rules": Policy.objects.filter(source=state.source, enabled=True).exists(),
        "has_sample": sample.is_shown(),
    }


async def _mark_unread(listed: SessionList, state: Freshness, now: datetime) -> None:
    rows = {each.row.session.id: each for each in listed.rows if each.hosted}
    if rows:
        unread = await away.among(state.source, list(rows), now)
        for session_id in unread.session_ids:
            rows[session_id].is_unread, rows[session_id].news = True, unread.rows.get(session_id)
        listed.has_unread = bool(unread.session_ids)


def _links(request: HttpRequest, query: ListQuery, listed: SessionList) -> dict[str, str]:
    def link(**changes: Any) -> str:
        return preferences.of(request).link(reverse("home"), **query.parameters(**changes))

    fold = session_list.FOLD_SIZE
    return {
        "previous": link(page=listed.page - 1) if listed.page > 1 else "",
        "next": link(page=listed.page + 1) if listed.page < listed.pages else "",
        "needs": link(needs="all", repository=""),
        "ended": link(ended=0 if query.ended else fold),
        "more_ended": link(ended=query.ended + 2 * fold),
        "archived": link(archived=0 if query.archived else fold),
        "more_archived": link(archived=query.archived + 2 * fold),
    }
