"""The pane, beside the home page's list or as a page of its own."""

import asyncio
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import reswap, trigger_client_event

from plans import topics
from plans.cache import details, freshness
from rabisite.access import callers
from rabisite.manager import key_of, wire
from rabisite.pages import locating, repeats
from rabisite.pages.listing.rows import Row, Subject
from rabisite.pages.pane import said, subject
from rabisite.pages.pane.subject import CONVERSATION, Pane
from rabisite.runtime import db, preferences, rendering
from rabisite.sessions import transcripts
from rabisite.sessions.conversation import TranscriptPage
from rabisite.sessions.errors import AgentError
from rabisite.sessions.runs import drafts

# A first drawing waits this long for a host's conversation. What is late comes with the next live update.
_PATIENCE_SECONDS = 0.4
_UNKNOWN_WATCHED = wire.dump([topics.ANY_SESSION, topics.ANY_PLAN, topics.LISTING])
_DIGEST_HEADER = "Drawn-Pane"


@dataclass(frozen=True)
class DrawnPane:
    row: Row | None
    url: str
    markup: str
    digest: str  # A page that has this drawing is not sent it again.


@require_GET
async def session(request: HttpRequest) -> HttpResponse:
    wanted = subject.subject_in(request.GET)
    if wanted is None:
        return rendering.redirect_to(request, "home")
    if key := request.GET.get("draft"):
        return await _draft(request, wanted.session_id, key)
    drawn = await draw(request, wanted)
    if not rendering.is_fragment(request):
        return await rendering.render(request, "pages/pane/page.html", {"drawn_pane": drawn})
    if request.headers.get(_DIGEST_HEADER) == drawn.digest:
        return reswap(HttpResponse(), "none")
    return HttpResponse(drawn.markup, headers={_DIGEST_HEADER: drawn.digest})


async def draw(request: HttpRequest, wanted: Subject) -> DrawnPane:
    if wanted.repeat_id:
        url = preferences.of(request).link(reverse("session"), **wanted.query)
        row, markup = await db.read(repeats.draw_pane, request, wanted, url)
        return DrawnPane(row, url, markup, key_of(markup.strip())[:16])
    context = await _context_for(request, wanted)
    markup = await db.read(render_to_string, "pages/pane/body.html", context, request)
    pane: Pane | None = context["pane"]
    without_nonces = markup.strip()  # As plain text, which `key_of` needs.
    for nonce in pane.nonces if pane else ():
        without_nonces = without_nonces.replace(nonce, "")
    return DrawnPane(pane.row if pane else None, context["pane_url"], markup, key_of(without_nonces)[:16])


async def _context_for(request: HttpRequest, wanted: Subject) -> dict[str, Any]:
    is_first = not rendering.is_fragment(request) or "first" in request.GET
    context = await db.read(_without_words, request, wanted, is_first=is_first)
    pane: Pane | None = context["pane"]
    if pane is None:
        return context
    if pane.plan and details.is_due(pane.plan, context["state"].link, timezone.now()):
        details.refresh(pane.plan.key)
    if context["tab"] == CONVERSATION and callers.is_owner(request):
        context |= await _words(pane, context["before"], _PATIENCE_SECONDS if is_first else None)
    return context


def _without_words(request: HttpRequest, wanted: Subject, *, is_first: bool) -> dict[str, Any]:
    state, now = freshness.read(), timezone.now()
    pane = subject.load(wanted, state, now, is_first=is_first)
    tab = request.GET.get("tab", "")
    if pane and tab not in pane.tabs:
        tab = pane.tabs[0]
    before = rendering.number(request.GET.get("before", ""), 0) or None
    query = wanted.query | {"tab": "" if tab == CONVERSATION else tab, "before": before}
    return {
        "state": state,
        "pane": pane,
        "wanted": wanted,
        "tab": tab,
        "has_side": bool(pane and pane.steps and pane.steps.total > 1 and tab == CONVERSATION),
        "before": before,
        "pane_url": preferences.of(request).link(reverse("session"), **query),
        "pane_watched": pane.watched if pane else _UNKNOWN_WATCHED,
    }


async def _words(pane: Pane, before: int | None, patience: float | None) -> dict[str, Any]:
    found: dict[str, Any] = {}
    page = TranscriptPage(())
    if pane.hosted and pane.hosted.agent.can_read_transcript:
        # In this order, a reply that has just become whole is in at least one of the two.
        draft = await db.read(drafts.of, pane.session.id) if pane.hosted.is_run_by_site else None
        try:
            async with asyncio.timeout(patience):
                page = await transcripts.read(pane.session.id, before)
        except TimeoutError:
            found["is_reading"] = True
        except AgentError as error:
            found["trouble"] = error
        if draft and not before:
            found |= {"draft": draft, "is_draft_said": draft.is_among(page.entries)}
    conversation = await db.read(said.of, pane, page, is_latest=not before)
    return found | {"conversation": conversation, "earlier": page.earlier}


@require_POST
async def locate_agent(request: HttpRequest) -> HttpResponse:
    result = await locating.locate(
        locating.LocateCall(request.POST.get("adapter", ""), request.POST.get("threadId", ""))
    )
    return await rendering.render(request, "pages/located.html", {"result": result})


async def _draft(request: HttpRequest, session_id: str, key: str) -> HttpResponse:
    """The reply that is being written. A page asks for only this, a few times a second, while it shows one."""
    draft = None
    if callers.is_owner(request):
        draft = await db.read(drafts.of, session_id)
    unchanged = reswap(HttpResponse(), "none")
    if not (draft and draft.key == key):  # What the page has stays until the conversation is drawn again.
        return trigger_client_event(unchanged, "refresh")
    if await drafts.is_in_transcript(session_id, draft):
        return unchanged
    return await rendering.render(request, "pages/pane/draft.html", {"draft": draft})
