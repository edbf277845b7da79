"""Drawing the panel, whole or as the answer to one of its forms."""

import asyncio
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_GET

from plans.cache import blocking_reads, details, history, polling
from plans.models import PlanKey
from plans.panel import page
from plans.panel.notices import Notice
from plans.panel.page import Panel
from plans.panel.query import PanelQuery
from rabisite import manager
from rabisite.runtime import db, preferences, rendering, tasks

# How long a page waits for a read before it is drawn without. The result then arrives as a live update.
_PATIENCE_SECONDS = 1.0
_UPDATE_PATIENCE_SECONDS = 3.0  # When many plans change at once, a drawing without the change is only more work.


@require_GET
async def panel(request: HttpRequest) -> HttpResponse:
    return await draw(request, await load(request))


async def load(request: HttpRequest) -> Panel:
    query = PanelQuery.of(request)
    if request.GET.get("reload"):
        await _reload(query)
    else:
        polling.note_request()
    await catch_up(query, first_look=not rendering.is_fragment(request))
    return await db.read(page.load, query)


def context_of(request: HttpRequest, panel: Panel) -> dict[str, Any]:
    here = preferences.of(request).link("", **panel.query.parameters)
    return {"panel": panel, "shown": panel.shown, "state": panel.state, "here": here, "posted": "", "typed": None}


async def draw(request: HttpRequest, panel: Panel, form: str = "", notice: Notice | None = None) -> HttpResponse:
    """`notice` is the result of posting `form`, which keeps what was typed unless it is done."""
    if notice and not (panel.shown and panel.shown.whole):
        form = "binding"  # The form is no longer on the page, so show its notice at the top.
    typed = request.POST if notice and notice.kind != "done" else None
    context = context_of(request, panel) | {"posted": form, "notice": notice, "typed": typed}
    template = "plans/panel/body.html" if rendering.is_fragment(request) else "plans/panel/page.html"
    status = 400 if panel.query.is_too_long else 200
    return await rendering.render(request, template, context, notice.status if notice else status)


async def catch_up(query: PanelQuery, *, first_look: bool = False) -> None:
    """Read from the Manager what the panel is about to show, and the cache lacks."""
    state, row = await db.read(page.chosen, query)
    # A plan named in the address may be newer than the cache, or beyond the page budget.
    may_be_uncached = first_look and query.named and query.named[0] and state.source
    if row is None and query.named and may_be_uncached and not (query.is_too_long or state.unreachable):
        await tasks.wait_briefly(details.refresh(PlanKey(state.source, *query.named)), _PATIENCE_SECONDS)
        state, row = await db.read(page.chosen, query)
    if row and details.is_due(row, state.link, timezone.now()):
        reading, detail = details.refresh(row.key), row.cached_detail
        # A first load shows the cached detail at once. A live update waits briefly for the new one.
        worth_waiting = not detail.body or (not first_look and row.is_outdated)
        if worth_waiting and not (state.unreachable or detail.problem):
            await tasks.wait_briefly(reading, _PATIENCE_SECONDS if first_look else _UPDATE_PATIENCE_SECONDS)
            row = await db.read(details.find, row.key) if query.history else row
    if query.history and row and history.is_due(row.cached_detail):
        await tasks.wait_briefly(history.refresh(row.key, row.cached_detail), _PATIENCE_SECONDS)


async def _reload(query: PanelQuery) -> None:
    """The plan on screen is read beside the lists, so that it does not wait for a scan."""
    shown = (await db.read(page.load, query)).shown
    reads = [blocking_reads.reload()]
    if shown:
        await db.write(history.forget, shown.row.key)
        reads.append(tasks.wait_briefly(tasks.spawn(details.reread(shown.row.key)), manager.config.budgets().read))
    await asyncio.gather(*reads)
    polling.poll()
