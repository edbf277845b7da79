"""The pages of tasks. They run code on the owner's machine, so they need the owner, also on loopback."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect

from plans import topics
from plans.cache import details, freshness
from plans.models import PlanKey, Task
from plans.starting import merging, rows, saving
from plans.starting.forms import TaskForm
from rabisite.access import signin
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, preferences, rendering, tasks

_FILES_SHOWN = 200


@require_http_methods(["GET", "POST"])
async def new(request: HttpRequest) -> HttpResponse:
    if not await signin.is_owner(request):
        if request.method == "POST":
            return _refuse_all_but_the_owner()
        return await _draw_form(request, None)
    key = await db.read(_key_in, request.GET)
    plan = await db.read(details.find, key) if key.plan_id else None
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
    home = preferences.of(request).link(reverse("home"))
    return HttpResponseClientRedirect(home) if rendering.is_fragment(request) else redirect(home)


@require_GET
async def show(request: HttpRequest) -> HttpResponse:
    row = await db.read(rows.at, await db.read(_key_in, request.GET))
    context: dict[str, Any] = {"row": row, "is_owner": await signin.is_owner(request)}
    watched = [topics.TASKS]
    if row:
        watched += [topics.session(row.task.session_id), topics.plan(*row.task.key[1:])]
    if row and row.task.worktree and row.task.state != Task.State.STARTING and context["is_owner"]:
        try:
            context["work"] = work = await merging.read(row.task)
            context |= {"files": work.files[:_FILES_SHOWN], "unlisted": len(work.files[_FILES_SHOWN:])}
        except ValidationError as error:
            context["trouble"] = error.messages[0]
    template = "plans/tasks/task_body.html" if rendering.is_fragment(request) else "plans/tasks/task.html"
    return await rendering.render(request, template, context | {"watched": wire.dump(watched)})


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    if not await signin.is_owner(request):
        return _refuse_all_but_the_owner()
    key = await db.read(_key_in, request.POST)
    try:
        await tasks.finish(_change(key, request.POST, translation.get_language()))
    except ValidationError as error:
        return rendering.posted(error.messages[0])
    if rendering.is_fragment(request):
        return rendering.posted()
    return redirect(preferences.of(request).link(reverse("task"), roleId=key.role_id, planId=key.plan_id))


async def _change(key: PlanKey, posted: QueryDict, language: str | None) -> None:
    task, version = await db.read(Task.objects.at(key).first), posted.get("version", "")
    with translation.override(language):
        # A late second click does nothing.
        if task is None or str(task.attempt) != posted.get("attempt"):
            raise ValidationError(_("The task has changed meanwhile. Look at it again."))
        match posted.get("do"):
            case "start":
                await saving.start(task)
            case "queue" if task.has_plan:
                await _move(task, Task.State.QUEUED)
            case "keep":
                await _move(task, Task.State.KEPT)
            case "remove" if not task.worktree:
                await db.write(Task.objects.filter(pk=task.pk, state__in=Task.WAITING).delete)
                await db.write(task.announce)
            case "merge":
                await merging.merge(task, version)
            case "resolve":
                await merging.offer_conflict(task, version)
            case "clean" | "discard" as action:
                await merging.clean_up(task, version, may_discard=action == "discard")
            case _other:
                raise ValidationError(_("The form is incomplete. Reload the page and try again."))


async def _move(task: Task, state: str) -> None:
    if not await db.write(task.change, Q(state__in=Task.WAITING), state=state, hold="", problem=""):
        raise ValidationError(_("This task has already started."))


async def _draw_form(request: HttpRequest, form: TaskForm | None, status: int = 200) -> HttpResponse:
    if form and form.errors and _wants_json(request):
        problems = [text for each in form.errors.values() for text in each]
        return JsonResponse({"message": " ".join(map(str, problems))}, status=status)
    template = "plans/tasks/form.html" if rendering.is_fragment(request) else "plans/tasks/new.html"
    return await rendering.render(request, template, {"form": form}, status)


def _refuse_all_but_the_owner() -> HttpResponse:
    return rendering.posted(_("Only the signed-in owner can start, merge or remove a task."), 403)


def _wants_json(request: HttpRequest) -> bool:
    return request.get_preferred_type(["text/html", "application/json"]) == "application/json"


def _key_in(given: QueryDict) -> PlanKey:
    role_id, plan_id = (cleaning.identifier(given.get(name, ""))[: wire.ID_LIMIT] for name in ("roleId", "planId"))
    return PlanKey(freshness.read().source, role_id, plan_id)
