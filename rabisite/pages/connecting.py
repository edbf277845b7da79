"""Connect, Repair and Disconnect. They write into an agent's own settings, so they need the owner."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from rabisite.access import callers
from rabisite.runtime import db, preferences, rendering
from rabisite.runtime.datadir import StartError
from rabisite.sessions import connecting


@require_POST
async def connect(request: HttpRequest) -> HttpResponse:
    if not callers.is_owner(request):
        return rendering.posted(_("Only the owner can change this."), 403)
    try:
        posted = [request.POST.get(name, "") for name in ("agent", "home", "do")]
        await db.write(connecting.change, *posted, with_todos="todos" in request.POST)
    except StartError as error:
        return rendering.posted(str(error))
    if rendering.is_fragment(request):
        findings = await db.read(connecting.findings) if request.POST.get("findings") else None
        return await rendering.render(request, "pages/found_agents.html", {"hosts": findings})
    return redirect(preferences.of(request).link(reverse("home")))
