from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET

from plans import topics
from plans.cache import freshness, polling
from plans.finder import page
from plans.lookup import workspaces
from plans.starting import rows
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, paths, rendering

WATCHED = wire.dump([topics.ANY_PLAN, topics.ANY_SESSION, topics.LISTING])


@require_GET
async def workspace(request: HttpRequest) -> HttpResponse:
    state, path = await db.read(freshness.read), cleaning.path(request.GET.get("path", ""))[:1000]
    polling.note_list_request(state)
    found, identity = workspaces.matching(state, path), paths.workspace_identity(path)
    context = {
        "state": state,
        "path": path,
        "is_absolute": bool(identity),
        "workspace": found,
        "known": workspaces.every(state).values(),
        "finder": await page.find(request, state, found, path=path) if found else None,
        "watched": WATCHED,
        "tasks": await db.read(rows.unfinished, state.source, identity) if identity else [],
    }
    template = "plans/finder/workspace_body.html" if rendering.is_fragment(request) else "plans/finder/workspace.html"
    return await rendering.render(request, template, context)
