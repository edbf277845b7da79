"""`/rabiroute/workspace-plans`: the workspace dialog as JSON."""

from dataclasses import replace
from typing import Any

from django.http import HttpRequest, QueryDict

from plans import config
from plans.cache import blocking_reads, freshness, polling
from plans.cache.freshness import Freshness
from plans.finder import search
from plans.finder.filters import Filters
from plans.finder.search import Row, SearchResults, StatusFacet
from plans.lookup import workspaces
from plans.routes.base import Unavailable, json_get
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, paths

_CACHE_MAX_PAGES = 32  # Advice to the plugin's client, which keeps pages of its own.


@json_get
async def workspace_plans(request: HttpRequest) -> dict[str, Any]:
    query = request.GET
    path, action = cleaning.path(query.get("cwd", "")), query.get("action", "").strip().lower()
    if not paths.workspace_identity(path):
        raise Unavailable("cwd must be an absolute path.")
    if action not in ("", "match", "roles"):
        raise Unavailable("action must be match or roles.")

    def is_answerable(state: Freshness) -> bool:
        found = workspaces.matching(state, path)
        return state.link.routes_read and bool(action or not found or state.has_read(found.role_ids))

    state = await db.read(freshness.read)
    polling.note_list_request(state)
    if not (is_answerable(state) or state.problem or state.workspace_problem):
        await blocking_reads.for_first_answer(lambda now: is_answerable(now) or bool(now.workspace_problem))
        state = await db.read(freshness.read)
    if not is_answerable(state):
        raise Unavailable(str(state.problem or state.workspace_problem or "The first scan is still running."))
    workspace = workspaces.matching(state, path)
    role_ids = workspace.role_ids if workspace else []
    if action:
        return {"matched": bool(workspace)} if action == "match" else {"roleIds": role_ids}
    filters, start = _asked(query)
    if not workspace:
        return {"roleIds": [], "items": [], "total": 0, "nextCursor": "", "facets": {"statuses": [], "tags": []}}
    found = await db.read(search.search, state.source, workspace, filters, start=start)
    return {"roleIds": role_ids, **_page(found), "stale": bool(state.problem)}


def _asked(query: QueryDict) -> tuple[Filters, int]:
    filters, cursor = Filters.of(query, "query"), query.get("cursor", "").strip() or "0"
    if filters.mistakes:
        raise Unavailable(filters.mistakes[0])
    if not (cursor.isdecimal() and len(cursor) < 10):
        raise Unavailable("cursor must be the nextCursor of the page before.")
    return replace(filters, layout="list"), int(cursor)


def _page(found: SearchResults) -> dict[str, Any]:
    end = found.start + search.PAGE_SIZE
    return {
        "items": [_item(row) for row in found.rows],
        "total": found.total,
        "nextCursor": str(end) if end < found.total else "",
        "facets": {
            "statuses": [_facet(status, status.plan) for status in found.statuses if status.plan],
            "tags": [{"tag": tag.name, "count": tag.plans} for tag in found.tags],
        },
        "cacheMaxPages": _CACHE_MAX_PAGES,
        "eventDelayMs": config.EVENT_DELAY.get(),
    }


def _item(row: Row) -> dict[str, Any]:
    return {
        "id": row.plan.id,
        "roleId": row.role_id,
        "title": row.plan.name,
        "currentStep": row.plan.current_step or row.step_title,
        "presentation": wire.spelled_out(row.plan.presentation),
        "sessions": [{"id": each.session_id, "title": each.session_title or each.session_id} for each in row.sessions],
    }


def _facet(status: StatusFacet, plan: wire.Summary) -> dict[str, Any]:
    palette = plan.presentation.palette
    named = {"status": status.key, "label": plan.label, "count": status.count}
    return named | ({"palette": palette} if palette.valid else {})
