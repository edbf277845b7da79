"""What pages ask and say about the news: where their user is, what to notify them of, and that the card was read."""

import msgspec
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_POST

from plans.alerts import attention, news, open_pages, returns
from plans.cache import freshness
from rabisite.access import callers
from rabisite.runtime import cleaning, db, rendering


@require_POST
async def note_attention(request: HttpRequest) -> HttpResponse:
    """Of the home page, or of a task. A session's page reports to `recap`, which passes that on."""
    query, place = request.GET, attention.HOME
    if query.get("presence") not in ("active", "away"):
        return _incomplete()
    if query.get("planId"):
        place = attention.at_task(*(cleaning.identifier(query.get(name, "")) for name in ("roleId", "planId")))
    is_active, idle = query["presence"] == "active", rendering.number(query.get("idle", ""), least=0)
    await db.write(attention.note, _person(request), place, timezone.now(), is_active=is_active, idle_seconds=idle)
    return HttpResponse(status=204)


@require_POST
async def next_notification(request: HttpRequest) -> HttpResponse:
    try:
        memory = msgspec.json.decode(request.body, type=open_pages.Memory | None)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _incomplete()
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


def _incomplete() -> HttpResponse:
    return rendering.plain_text(cleaning.incomplete_form().messages[0], 400)
