"""The form of a task, and the buttons of one that waits. They run code on this machine, so they need the owner."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRedirect

from plans.cache import details, freshness
from plans.models import PlanKey, PlanSummary, Repeat, Task
from plans.starting import menus, repeating, saving, terms
from plans.starting.forms import TaskForm
from rabisite.access import callers
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, preferences, rendering, tasks
from rabisite.sessions.errors import AgentError

Action = Callable[[PlanKey, QueryDict, str | None], Coroutine[Any, Any, None]]  # The last is the reader's language.


@require_http_methods(["GET", "POST"])
async def new(request: HttpRequest) -> HttpResponse:
    if not callers.is_owner(request):
        if request.method == "POST":
            return refuse_all_but_the_owner()
        return await _draw_form(request, None)
    form = await _form_for(request, _read_afresh)
    if not await db.read(form.is_valid):
        return await _draw_form(request, form, 422 if form.is_bound else 200)
    try:
        saved = await tasks.finish(saving.save(form, await db.read(form.as_task)))
        if _wants_json(request) and isinstance(saved, Task):
            saved = await saving.after_its_setup(saved)
    except ValidationError as error:
        form.add_error(None, error)
        return await _draw_form(request, form, 409)
    if _wants_json(request):
        return JsonResponse(_as_json(saved))
    home = preferences.of(request).link(reverse("home"), **_ids_of(saved))
    return HttpResponseClientRedirect(home) if rendering.is_fragment(request) else redirect(home)


@require_POST
async def part(request: HttpRequest) -> HttpResponse:
    """Draws a part of the form that follows from its other fields. It saves nothing."""
    if not callers.is_owner(request):
        return refuse_all_but_the_owner()
    name = request.GET.get("name")
    if name not in ("choices", "worktree", "schedule"):
        raise Http404
    form = await _form_for(request, lambda key: db.read(details.find, key))
    context: dict[str, Any] = {"form": form}
    if name == "choices":
        context |= await _read_menu(form)
    return await rendering.render(request, f"plans/tasks/{name}.html", context)


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    return await answer_button(request, _change)


async def answer_button(request: HttpRequest, action: Action) -> HttpResponse:
    """For a form that names its task in its fields. The action ends even if the browser leaves."""
    if not callers.is_owner(request):
        return refuse_all_but_the_owner()
    key = await db.read(key_in, request.POST)
    try:
        await tasks.finish(action(key, request.POST, translation.get_language()))
    except ValidationError as error:
        return rendering.posted(error.messages[0])
    return rendering.done(request, "task", roleId=key.role_id, planId=key.plan_id)


@require_POST
async def change_repeat(request: HttpRequest) -> HttpResponse:
    if not callers.is_owner(request):
        return refuse_all_but_the_owner()
    repeat = await db.read(repeating.find, request.POST.get("repeatId", ""))
    if repeat is None:
        return rendering.posted(_("The task has changed meanwhile. Look at it again."))
    action = repeating.ACTIONS.get(request.POST.get("do", ""))
    try:
        if action is None:
            raise cleaning.incomplete_form()
        await db.write(action, repeat, timezone.now())
    except ValidationError as error:
        return rendering.posted(error.messages[0])
    return rendering.done(request, "home", repeatId=repeat.public_id)


async def _form_for(request: HttpRequest, read_plan: Callable[[PlanKey], Awaitable[PlanSummary | None]]) -> TaskForm:
    key = await db.read(key_in, request.GET)
    plan = await read_plan(key) if key.plan_id else None
    if key.plan_id and plan is None:
        raise Http404
    repeat = None
    if repeat_id := request.GET.get("repeatId"):
        repeat = await db.read(repeating.find, repeat_id)
        if repeat is None:
            raise Http404
    folder = cleaning.path(request.GET.get("folder", ""))[:1000]
    posted = request.POST if request.method == "POST" else None
    return await db.read(TaskForm, posted, plan=plan, repeat=repeat, folder=folder)


async def _read_menu(form: TaskForm) -> dict[str, Any]:
    """The part is drawn at once, and the page then asks for it again with the agent's lists."""
    choices = await db.read(lambda: form.choices_part)
    if choices.awaits_its_menu:
        try:
            choices.menu = await menus.to_offer(choices.agent, choices.folder)
        except AgentError as error:
            return {"menu_problem": error}
    return {}


def _ids_of(saved: Task | Repeat) -> dict[str, str]:
    if isinstance(saved, Repeat):
        return {"repeatId": saved.public_id}
    return {"roleId": saved.role_id, "planId": saved.plan_id}


def _as_json(saved: Task | Repeat) -> dict[str, str]:
    chosen = {"model": saved.model, "effort": saved.effort, "mode": saved.mode, "base": saved.base_branch}
    if isinstance(saved, Repeat):
        return _ids_of(saved) | chosen | {"repeats": repeating.schedule_of(saved).words}
    return _ids_of(saved) | chosen | {"sessionId": saved.session_id}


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
