"""What the site's own pages and its command post."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from plans.alerts import attention
from plans.cache import freshness
from rabisite.access import callers
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, rendering
from rabisite.sessions import catalogue
from recap import away, generation, plain, presence, sidecars
from recap.errors import RecapError, RecapFault


@require_POST
async def note_presence(request: HttpRequest) -> HttpResponse:
    try:
        said, client_id, seq, idle = (request.GET.get(name, "") for name in ("presence", "clientId", "seq", "idle"))
        report = presence.PresenceReport.of(said, client_id, seq, rendering.number(idle, least=0))
    except presence.Mistake as mistake:
        return rendering.plain_text(str(mistake), 400)
    if not await db.read(catalogue.find, _session_id(request)):
        return rendering.plain_text(str(RecapError(RecapFault.UNKNOWN)), 404)
    if report.is_active and request.GET.get("listed"):
        source = (await db.read(freshness.read)).source
        await db.write(away.note_first_opening, source, _session_id(request), timezone.now())
    person = attention.person_of(callers.of_request(request))
    await db.write(presence.note, _session_id(request), report, timezone.now(), person)
    return HttpResponse(status=204)


@require_POST
async def generate(request: HttpRequest) -> HttpResponse:
    try:
        await generation.ask(_session_id(request))
    except RecapError as failure:
        return rendering.plain_text(str(failure), 409)
    return _done(request, "panel", sessionId=_session_id(request))


@require_POST
async def dismiss(request: HttpRequest) -> HttpResponse:
    await db.write(sidecars.dismiss, _session_id(request), cleaning.identifier(request.POST.get("key", ""))[:64])
    return _done(request, "panel", sessionId=_session_id(request))


@require_POST
async def mark_read(request: HttpRequest) -> HttpResponse:
    await db.write(lambda: away.mark_all_read(freshness.read().source, timezone.now()))
    return _done(request, "home")


@require_POST
async def text(request: HttpRequest) -> HttpResponse:
    result = await plain.recap(_session_id(request))
    return JsonResponse({"ok": result.ok, "text": result.text})


def _session_id(request: HttpRequest) -> str:
    return cleaning.identifier(request.GET.get("sessionId", ""))[: wire.ID_LIMIT + 1]


def _done(request: HttpRequest, page: str, **query: str) -> HttpResponse:
    if rendering.is_fragment(request):
        return HttpResponse(headers={"HX-Trigger": "refresh"})
    return rendering.redirect_to(request, page, **query)
