"""What pages ask and say about the news: where their user is, what to notify them of, and that the card was read."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from plans.alerts import attention, news, open_pages, returns
from plans.cache import freshness
from rabisite.access import callers
from rabisite.runtime import cleaning, db, rendering
from recap import presence


@require_POST
async def note_attention(request: HttpRequest) -> HttpResponse:
    """Of the home page, or of a task. A session's page reports to `recap`'s own route."""
    said, client_id, seq, idle = (request.GET.get(name, "") for name in ("presence", "clientId", "seq", "idle"))
    try:
        report = presence.PresenceReport.of(said, client_id, seq, rendering.number(idle, least=0))
    except presence.Mistake as mistake:
        return rendering.plain_text(str(mistake), 400)
    role_id, plan_id = (cleaning.identifier(request.GET.get(name, "")) for name in ("roleId", "planId"))
    place = attention.at_task(role_id, plan_id) if plan_id else attention.HOME
    await db.write(presence.note, "", report, timezone.now(), _person(request), place)
    return HttpResponse(status=204)


@require_POST
async def next_notification(request: HttpRequest) -> HttpResponse:
    try:
        memory = msgspec.json.decode(request.body, type=open_pages.Memory | None)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return rendering.plain_text(cleaning.incomplete_form().messages[0], 400)
    state, now = await db.read(freshness.read), timezone.now()
    found = await db.read(open_pages.find, _person(request), state.source, memory, now)
    if await news.read_changed_plans(state.source, found, now):
        found = await db.read(open_pages.find, _person(request), state.source, memory, now)
    answer = await db.read(open_pages.answer, state, found, memory, now)
    return HttpResponse(msgspec.json.encode(answer), content_type="application/json")


@require_POST
async def dismiss_card(request: HttpRequest) -> HttpResponse:
    await db.write(returns.dismiss, _person(request), rendering.number(request.POST.get("upTo", ""), least=0))
    return rendering.done(request, "home")


def _person(request: HttpRequest) -> str:
    return attention.person_of(callers.of_request(request))
