"""The page of what a session, a plan, a step or a turn has changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_GET

from rabisite.access import callers
from rabisite.manager import key_of, wire
from rabisite.pages import diff_lines, session_controls
from rabisite.pages.scopes import WorkScope
from rabisite.runtime import db, preferences, rendering
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, topics
from rabisite.sessions.changes import reading
from rabisite.sessions.models import Span

_TURNS_OFFERED = 50


@dataclass(frozen=True)
class ScopeLink:
    span: Span
    address: str
    is_chosen: bool


@require_GET
async def changes(request: HttpRequest) -> HttpResponse:
    """The diff stands still while it is read. Only the news below it is live."""
    scope = WorkScope.of(request.GET)
    if not callers.is_owner(request):
        template = "pages/changes_locked.html" if rendering.is_fragment(request) else "pages/changes.html"
        return await rendering.render(request, template, {"scope": scope}, 403)
    whole = await db.read(lambda: list(scope.all_spans()))
    spans = list(filter(scope.includes, whole))
    context = await db.read(_news, request, scope, spans)
    if rendering.is_fragment(request) and "file" not in request.GET:
        return await rendering.render(request, "pages/changes_news.html", context)
    found = await in_thread(reading.of, spans)
    if rendering.is_fragment(request):
        wanted = next((each for each in found.files if each.key == request.GET["file"]), None)
        drawn = await in_thread(diff_lines.draw, wanted) if wanted else None
        return await rendering.render(request, "pages/diff.html", context | {"drawn": drawn})
    context |= await db.read(_surroundings, request, scope, whole, spans)
    context |= {"found": found, "files": await in_thread(diff_lines.draw_first, found.files)}
    context |= {"unlisted": max(0, len(found.files) - diff_lines.FILES_LIMIT)}
    return await rendering.render(request, "pages/changes.html", context)


@require_GET
async def summary(request: HttpRequest) -> HttpResponse:
    """The counts for a session's tab, and the files for its side. They come late, since they take git."""
    if not callers.is_owner(request):
        return await rendering.render(request, "pages/changes_locked.html", {}, 403)
    scope = WorkScope.of(request.GET)
    found = await in_thread(reading.of, await db.read(lambda: list(scope.all_spans())))
    context = {"found": found, "tag": session_controls.tag_of(scope.session_id), "has_side": "side" in request.GET}
    return await rendering.render(request, "pages/pane/changes_sum.html", context)


def _news(request: HttpRequest, scope: WorkScope, spans: Sequence[Span]) -> dict[str, Any]:
    # Notes go to the session that last worked on these changes.
    session_id = spans[-1].turn.session_id if spans else scope.session_id
    session = catalogue.find(session_id)
    version = key_of([(each.pk, each.after) for each in spans])[:16]
    watched = [topic(session_id) for topic in (topics.turns, topics.message, topics.session)]
    return {
        "scope": scope,
        "here": preferences.of(request).link(request.path, **scope.query(stepId=scope.step_id, turn=scope.turn)),
        "session": session,
        "controls": session_controls.of(session, timezone.now()) if session else None,
        "version": version,
        "is_outdated": request.GET.get("version", version) != version,
        "is_running": any(each.ended_at is None for each in spans),
        "watched": wire.dump(watched),
    }


def _surroundings(
    request: HttpRequest, scope: WorkScope, whole: Sequence[Span], spans: Sequence[Span]
) -> dict[str, Any]:
    def link(**changes: Any) -> str:
        return preferences.of(request).link(request.path, **scope.query(**changes))

    steps = {each.step_id: each for each in whole if each.step_id and (scope.plan_id or not each.plan_id)}
    turns = list({each.turn_id: each for each in whole}.values())[-_TURNS_OFFERED:]
    neighbours = reading.neighbours_of(spans)
    named = catalogue.among(neighbours.keys())
    return {
        "name": scope.name(),
        "whole_address": link(),
        "first": spans[0] if spans else None,
        "steps": [ScopeLink(each, link(stepId=key), key == scope.step_id) for key, each in steps.items()],
        "turns": [
            ScopeLink(
                each,
                link(sessionId=each.turn.session_id, turn=each.turn.number),
                bool(scope.turn) and scope.includes(each),
            )
            for each in reversed(turns)
        ],
        "at_once": [named.get(key, key) for key, is_overlapping in neighbours.items() if is_overlapping],
        "by_turns": [named.get(key, key) for key, is_overlapping in neighbours.items() if not is_overlapping],
    }
