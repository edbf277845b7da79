"""The session page: a conversation beside its plan."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import reswap, trigger_client_event

from plans.panel import views as panel_views
from rabisite.access import callers
from rabisite.manager import key_of, wire
from rabisite.pages import locating, session_controls
from rabisite.runtime import cleaning, db, rendering
from rabisite.sessions import catalogue, message_cards, topics, transcripts
from rabisite.sessions.conversation import Entry, TranscriptPage
from rabisite.sessions.errors import AgentError
from rabisite.sessions.models import Session
from rabisite.sessions.runs import drafts


@dataclass(frozen=True)
class Said:
    entry: Entry
    card: message_cards.MessageCard | None
    sender: Session | None  # The DSH session that its envelope names, if there is such a one.

    @property
    def key(self) -> str:
        """A question and its answer share their `seq` with the entry that had the call."""
        is_part = self.entry.is_question or self.entry.is_aside
        return f"{self.entry.seq}:{key_of(self.entry.text)[:8]}" if is_part else str(self.entry.seq)


@require_GET
async def session(request: HttpRequest) -> HttpResponse:
    """The plan is drawn at once. The conversation follows as a fragment, since a long one can take its host a while."""
    session_id = cleaning.identifier(request.GET.get("sessionId", ""))[: wire.ID_LIMIT]
    if key := request.GET.get("draft"):
        return await _draft(request, session_id, key)
    context: dict[str, Any] = {"session_id": session_id, "session": await db.read(catalogue.find, session_id)}
    if not rendering.is_fragment(request):
        context |= panel_views.context_of(request, await panel_views.load(request))
        return await rendering.render(request, "pages/session.html", context)
    before = rendering.number(request.GET.get("before", ""), 0) or None
    watched = [topics.transcript(session_id), topics.message(session_id)]
    context |= {"before": before, "watched": wire.dump(watched), "is_loaded": True}
    context["is_owner"] = callers.is_owner(request)
    # Beside the home page's list, the row has the controls.
    if context["is_owner"] and context["session"] and not request.GET.get("beside"):
        context["controls"] = (await db.read(session_controls.of, [context["session"]], timezone.now()))[session_id]
    if context["is_owner"]:
        try:
            # In this order, a reply that has just become whole is in at least one of the two.
            draft = await db.read(drafts.of, session_id)
            page = await transcripts.read(session_id, before)
            if draft and not before:
                context |= {"draft": draft, "is_draft_said": draft.is_among(page.entries)}
            context |= {"earlier": page.earlier, "said": await db.read(_described, page)}
        except AgentError as error:
            context["trouble"] = error
    return await rendering.render(request, "pages/conversation.html", context)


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
    return await rendering.render(request, "pages/draft.html", {"draft": draft})


def _described(page: TranscriptPage) -> list[Said]:
    cards = [message_cards.card(entry.text) if entry.role == "user" else None for entry in page.entries]
    senders = catalogue.among([card.session_id for card in cards if card and card.adapter == "dsh"])
    pairs = zip(page.entries, cards, strict=True)
    return [Said(entry, card, senders.get(card.session_id) if card else None) for entry, card in pairs]
