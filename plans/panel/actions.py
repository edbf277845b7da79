"""The panel's forms. Each answers with the panel as it is afterwards, and a notice."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import wraps

from django.core.exceptions import ValidationError
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import trigger_client_event

from plans.advance import receipts
from plans.cache import details, freshness, index
from plans.feedback import delivery, request_log
from plans.finder.filters import Filters
from plans.lookup import sessions
from plans.models import ArchiveItem, PlanBinding, PlanKey, PlanSummary, Stall, Submission
from plans.panel import binding, forms, notices, page, sending, views
from plans.panel.notices import Notice
from plans.panel.query import PanelQuery
from rabisite.access import callers
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, preferences, rendering, replies, tasks
from rabisite.sessions import messages
from rabisite.sessions.errors import AgentError

Action = Callable[[HttpRequest, PlanKey], Awaitable[Notice | None]]  # None means that it is done.

_CANDIDATES = 8


def _action(form: str) -> Callable[[Action], replies.View]:
    """Make a view of an action on the plan that the form names. `form` says where its notice goes."""

    def decorate(act: Action) -> replies.View:
        @require_POST
        @wraps(act)
        async def view(request: HttpRequest) -> HttpResponse:
            plan = PlanKey(*(_posted(request, name) for name in ("source", "role", "plan")))
            query = PanelQuery.of(request)
            try:
                if not plan.source or query.is_too_long or max(map(len, plan[1:])) > wire.ID_LIMIT:
                    raise _incomplete()
                notice = await act(request, plan) or notices.DONE
            except ValidationError as error:
                notice = Notice("invalid", error.messages[0])
            if notice.kind == "done" and not rendering.is_fragment(request):
                return rendering.redirect_to(request, "panel", **query.parameters)
            if request.GET.get("brief") and rendering.is_fragment(request):  # The form is in a row of a list.
                return rendering.posted(notice.message, notice.status)
            if form != "binding":
                query = replace(query, shown=(plan.role_id, plan.plan_id), held=True)
            response = await views.draw(request, await db.read(page.load, query), form, notice)
            return trigger_client_event(response, "posted", {"form": form, "result": notice.kind})

        return view

    return decorate


def _incomplete() -> ValidationError:
    return ValidationError(_("The form is incomplete. Reload the panel and answer again."))


def _posted(request: HttpRequest, name: str) -> str:
    return cleaning.identifier(request.POST.get(name, ""))


def _session_id(request: HttpRequest) -> str:
    if session_id := PanelQuery.of(request).session_id:
        return session_id
    raise _incomplete()


@_action("comment")
async def comment(request: HttpRequest, plan: PlanKey) -> Notice:
    return await sending.comment(plan, await db.read(forms.comment, request), callers.of_request(request).name)


@_action("answer")
async def answer(request: HttpRequest, plan: PlanKey) -> Notice:
    return await sending.reply(plan, await db.read(forms.reply, request), callers.of_request(request).name)


@_action("thread")
async def send_again(request: HttpRequest, plan: PlanKey) -> Notice:
    """Act on the delivery of one piece of feedback. Without `do`, it is sent again."""
    action = _posted(request, "do") or "again"
    # `failed_at` ties the click to the attempt that was shown, so a late second click does nothing.
    feedback_id, attempt = _posted(request, "feedback"), _posted(request, "failed_at")
    message = (await db.read(delivery.messages_of, plan)).get(feedback_id)
    if message is None:
        return await _have_manager_deliver(plan, feedback_id, attempt) if action == "again" else notices.DONE
    if str(message.attempt) != attempt:
        return notices.DONE
    try:
        if not await messages.act_on(message, action):
            raise _incomplete()
    except AgentError as error:
        return Notice("uncertain" if error.is_uncertain else "refused", str(error))
    return notices.DONE


async def _have_manager_deliver(plan: PlanKey, feedback_id: str, failed_at: str) -> Notice:
    row = await db.read(details.find, plan)
    for record in row.cached_detail.feedback if row else ():
        if (record.id, record.updated_at, record.delivery_status) == (feedback_id, failed_at, "failed"):
            return await sending.again(plan, record)
    return notices.DONE


@_action("thread")
async def acknowledge(request: HttpRequest, plan: PlanKey) -> None:
    await db.write(request_log.acknowledge, plan, _posted(request, "request"))


@_action("thread")
async def dismiss(request: HttpRequest, plan: PlanKey) -> None:
    await db.write(Submission.objects.of_plan(plan).dismiss, _posted(request, "key"), timezone.now())


@_action("thread")
async def archive(request: HttpRequest, plan: PlanKey) -> None:
    items = ArchiveItem.objects.filter(source=plan.source, item_id=_posted(request, "item"))
    match _posted(request, "do"):
        case "assign":
            await db.write(items.assign, plan)
        case "retry":
            await db.write(items.retry)
        case "dismiss":
            await db.write(items.dismiss)
        case _other:
            raise _incomplete()


@_action("thread")
async def advance(request: HttpRequest, plan: PlanKey) -> None:
    match _posted(request, "do"):
        case "resume":
            await db.write(Stall.objects.filter(**plan._asdict()).resume, timezone.now())
        case "arrived" | "lost" as found:
            await db.write(receipts.declare, plan, _posted(request, "receipt"), arrived=found == "arrived")
        case _other:
            raise _incomplete()


@_action("binding")
async def bind(request: HttpRequest, plan: PlanKey) -> Notice:
    nonce = _posted(request, "nonce")
    return await tasks.finish(binding.bind_persona(plan.source, _session_id(request), plan.role_id, nonce))


@_action("binding")
async def attach(request: HttpRequest, plan: PlanKey) -> Notice:
    session = await db.read(sessions.described, plan.source, _session_id(request))
    return await tasks.finish(binding.attach(plan, session, _posted(request, "replacing")))


@_action("binding")
async def detach(request: HttpRequest, plan: PlanKey) -> Notice:
    return await tasks.finish(binding.detach(plan, _session_id(request)))


@require_GET
async def candidates(request: HttpRequest) -> HttpResponse:
    """The current plans that a session could be attached to, those with no session first."""
    query = PanelQuery.of(request)

    def find() -> list[PlanSummary]:
        source = freshness.read().source
        rows = PlanSummary.objects.filter(source=source, is_current=True).exclude(bindings__session_id=query.session_id)
        if role_id := sessions.one(source, query.session_id).role_id:
            rows = rows.filter(role_id=role_id)
        if words := Filters.of(request.GET).words:
            rows = rows.filter(pk__in=index.matching(words))
        taken = Exists(PlanBinding.objects.filter(plan=OuterRef("pk")))
        return list(rows.order_by(taken, "-updated_at")[:_CANDIDATES])

    here = preferences.of(request).link("", **query.parameters)
    context = {"rows": await db.read(find), "here": here, "state": await db.read(freshness.read)}
    return await rendering.render(request, "plans/panel/candidates.html", context)
