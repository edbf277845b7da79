"""The form of a task, and the buttons of one that waits. They run code on this machine, so they need the owner."""

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect

from plans.cache import details, freshness
from plans.models import PlanKey, PlanSummary, Task
from plans.starting import saving, terms
from plans.starting.forms import TaskForm
from rabisite.access import callers
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, preferences, rendering, tasks


@require_http_methods(["GET", "POST"])
async def new(request: HttpRequest) -> HttpResponse:
    if not callers.is_owner(request):
        if request.method == "POST":
            return refuse_all_but_the_owner()
        return await _draw_form(request, None)
    key = await db.read(key_in, request.GET)
    plan = await _read_afresh(key) if key.plan_id else None
    if key.plan_id and plan is None:
        raise Http404
    folder = cleaning.path(request.GET.get("folder", ""))[:1000]
    form = await db.read(TaskForm, request.POST if request.method == "POST" else None, plan=plan, folder=folder)
    if not await db.read(form.is_valid):
        return await _draw_form(request, form, 422 if form.is_bound else 200)
    try:
        task = await tasks.finish(saving.save(form, await db.read(form.as_task)))
    except ValidationError as error:
        form.add_error(None, error)
        return await _draw_form(request, form, 409)
    if _wants_json(request):
        return JsonResponse({"planId": task.plan_id, "roleId": task.role_id, "sessionId": task.session_id})
    home = preferences.of(request).link(reverse("home"), roleId=task.role_id, planId=task.plan_id)
    return HttpResponseClientRedirect(home) if rendering.is_fragment(request) else redirect(home)


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    if not callers.is_owner(request):
        return refuse_all_but_the_owner()
    key = await db.read(key_in, request.POST)
    try:
        await tasks.finish(_change(key, request.POST, translation.get_language()))
    except ValidationError as error:
        return rendering.posted(error.messages[0])
    return rendering.done(request, "task", roleId=key.role_id, planId=key.plan_id)


async def _read_afresh(key: PlanKey) -> PlanSummary | None:
    """The form shows the plan's whole text, and lists keep only its summary."""
    if await db.read(details.find, key):
        await details.reread(key)
    return await db.read(details.find, key)


async def _change(key: PlanKey, posted: QueryDict, language: str | None) -> None:
    task = await db.read(Task.objects.at(key).first)
    with translation.override(language):
        # A late second click does nothing.
        if task is None or str(task.attempt) != posted.get("attempt"):
            raise ValidationError(_("The task has changed meanwhile. Look at it again."))
        if posted.get("seen") and posted.get("do") in ("agree", "queue", "start"):
            await db.write(terms.agree, task, cleaning.identifier(posted.get("seen", ""))[:64])
        match posted.get("do"):
            case "start":
                await saving.start(task)
            case "queue" if task.has_plan:
                await _move(task, Task.State.QUEUED)
            case "agree":  # The queue takes it from here.
                pass
            case "keep":
                await _move(task, Task.State.KEPT)
            case "remove":
                await db.write(Task.objects.without_work().filter(pk=task.pk, state__in=Task.WAITING).delete)
                await db.write(task.announce)
            case _other:
                raise cleaning.incomplete_form()


async def _move(task: Task, state: str) -> None:
    if not await db.write(task.change, Q(state__in=Task.WAITING), state=state, hold="", problem=""):
        raise ValidationError(_("This task has already started."))


async def _draw_form(request: HttpRequest, form: TaskForm | None, status: int = 200) -> HttpResponse:
    if form and form.errors and _wants_json(request):
        problems = [text for each in form.errors.values() for text in each]
        return JsonResponse({"message": " ".join(map(str, problems)), "fields": list(form.errors)}, status=status)
    template = "plans/tasks/form.html" if rendering.is_fragment(request) else "plans/tasks/new.html"
    return await rendering.render(request, template, {"form": form}, status)


def refuse_all_but_the_owner() -> HttpResponse:
    return rendering.posted(_("Only the signed-in owner can start, merge or remove a task."), 403)


def _wants_json(request: HttpRequest) -> bool:
    return request.get_preferred_type(["text/html", "application/json"]) == "application/json"


def key_in(given: QueryDict) -> PlanKey:
    role_id, plan_id = (cleaning.identifier(given.get(name, ""))[: wire.ID_LIMIT] for name in ("roleId", "planId"))
    return PlanKey(freshness.read().source, role_id, plan_id)
