from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_GET

from plans import topics, workspaces
from plans.cache import attention, freshness
from plans.finder import page
from rabisite.manager import wire
from rabisite.runtime import db, paths, rendering, typed

WATCHED = wire.dump([topics.ANY_PLAN, topics.ANY_SESSION, topics.LISTING])


@require_GET
async def workspace(request: HttpRequest) -> HttpResponse:
    state, path = await db.read(freshness.read), typed.path(request.GET.get("path", ""))[:1000]
    attention.glance_at_list(state)
    found = workspaces.matching(state, path)
    context = {
        "state": state,
        "path": path,
        "is_absolute": bool(paths.workspace_identity(path)),
        "workspace": found,
        "known": workspaces.every(state).values(),
        "finder": await page.find(request, state, found, path=path) if found else None,
        "watched": WATCHED,
    }
    template = "plans/finder/workspace_body.html" if rendering.is_fragment(request) else "plans/finder/workspace.html"
    return await rendering.render(request, template, context)
