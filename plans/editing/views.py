"""The editor, which is a part of the panel. It is drawn again, with all that was typed, until a save succeeds."""

import secrets
from dataclasses import replace

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.translation import get_language
from django.views.decorators.http import require_http_methods
from django_htmx.http import trigger_client_event

from plans.cache import details
from plans.editing import forms, outlines, saving, wording
from plans.editing.outlines import Outline, OutlineStep
from plans.editing.saving import EditResult, WantedEdit
from plans.feedback import delivery
from plans.models import PlanEdit, PlanKey
from plans.panel import addressee
from plans.panel.addressee import Addressee
from plans.panel.notices import Notice
from rabisite.access import callers
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, rendering, tasks
from rabisite.sessions import catalogue


@require_http_methods(["GET", "POST"])
async def edit(request: HttpRequest) -> HttpResponse:
    """A GET opens it. A POST has `do`: `save`, `undo`, or `draw` to bring a draft back."""
    given = request.POST if request.method == "POST" else request.GET

    def id_in(name: str) -> str:
        return cleaning.identifier(given.get(name, ""))[: wire.ID_LIMIT]

    plan = PlanKey(id_in("source"), id_in("role"), id_in("plan"))
    session_id = id_in("sessionId")
    action = request.POST.get("do", "open")
    try:
        wanted = await db.read(_wanted, request, plan, action, callers.of_request(request).name)
    except ValidationError as error:
        return rendering.posted(error.messages[0], 422)
    wanted = replace(wanted, is_owners=callers.is_owner(request), to=id_in("to"))
    result = await _save(wanted) if action in ("save", "undo") else None
    if result and result.notice.kind == "done":
        saved = await rendering.render(request, "plans/panel/editor_saved.html", {"asked": result.asked})
        return trigger_client_event(trigger_client_event(saved, "edited"), "refresh")
    context = {"wanted": wanted, "row": plan, "began": wire.dump(wanted.base), "result": result}
    context |= {"standings": wording.STANDINGS, "states": wording.STEP_STATES, "blank": OutlineStep()}
    context |= {"session_id": session_id, "addressee": await db.read(_addressee, plan, session_id)}
    return await rendering.render(request, "plans/panel/editor.html", context, result.notice.status if result else 200)


def _wanted(request: HttpRequest, plan: PlanKey, action: str, who: str) -> WantedEdit:
    posted = request.POST
    undone = PlanEdit.objects.filter(**plan._asdict(), key=cleaning.identifier(posted.get("undoes", ""))).first()
    if action == "undo" and undone:
        after, before = wire.load(undone.after, Outline), wire.load(undone.before, Outline)
        return WantedEdit(plan, after, before, undone.key, who, undoes=undone)
    if action in ("save", "draw"):
        return WantedEdit(plan, *forms.read(posted), posted.get("nonce", ""), who, posted.get("accepted", ""), undone)
    row = details.find(plan)
    if action != "open" or row is None or row.cached_detail.whole is None:
        raise cleaning.incomplete_form()
    outline = outlines.of(row.cached_detail.whole)
    return WantedEdit(plan, outline, outline, secrets.token_hex(8), who)


def _addressee(plan: PlanKey, session_id: str) -> Addressee | None:
    row = details.find(plan)
    if row is None:
        return None
    hosted = catalogue.among({session_id, delivery.recipient_id(row.summary)})
    return addressee.of(row.summary, session_id, hosted)


async def _save(wanted: WantedEdit) -> EditResult:
    try:
        mine = forms.without_blank_steps(wanted.base, wanted.mine)
        forms.check(wanted.base, mine)
        return await tasks.finish(saving.save(replace(wanted, mine=mine), get_language()))
    except ValidationError as error:
        return EditResult(Notice("invalid", error.messages[0]))
