"""The Connect button. It writes into an agent's own settings, so it needs the owner, also on loopback."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from rabisite.access import signin
from rabisite.host import connecting
from rabisite.runtime import db, preferences, rendering
from rabisite.runtime.datadir import StartError


@require_POST
async def connect(request: HttpRequest) -> HttpResponse:
    if not await signin.is_owner(request):
        return rendering.posted(_("Only the owner can change this."), 403)
    try:
        await db.write(connecting.connect, request.POST.get("agent", ""))
    except StartError as error:
        return rendering.posted(str(error))
    if rendering.is_fragment(request):
        return await rendering.render(request, "pages/found_agents.html", {"is_owner": True})
    return redirect(preferences.of(request).link(reverse("home")))
