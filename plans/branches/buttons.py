"""Answering a button of a task's review. What it begins goes on if the browser leaves."""

from collections.abc import Awaitable, Callable, Sequence

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import translation

from plans.models import Branch, Task
from plans.starting.views import key_in, refuse_all_but_the_owner
from rabisite.access import callers
from rabisite.runtime import db, preferences, rendering, tasks

Action = Callable[[Branch | None, QueryDict], Awaitable[None]]

PATIENCE_SECONDS = 5  # Hooks can take minutes. The page then follows the action live.


async def answer(
    request: HttpRequest, action: Action, typed: Sequence[str], seconds: float = PATIENCE_SECONDS, reloads: bool = True
) -> HttpResponse:
    """`typed` names the form's texts."""
    if not callers.is_owner(request):
        return refuse_all_but_the_owner()
    key = await db.read(key_in, request.GET)
    branch = await db.read(lambda: Branch.of(Task.objects.at(key).first()))
    acting = tasks.spawn(tasks.finish(_act(action, branch, request.POST, translation.get_language())))
    await tasks.wait_briefly(acting, seconds)
    if acting.done() and (refusal := acting.result()):
        if not rendering.is_fragment(request):  # Without scripts the form is gone, so what was typed comes back.
            refusal = "\n\n".join([refusal, *(request.POST.get(name, "") for name in typed)]).strip()
        return rendering.posted(refusal)
    page = preferences.of(request).link(reverse("task"), roleId=key.role_id, planId=key.plan_id)
    if not rendering.is_fragment(request):
        return redirect(page)
    response = rendering.posted()
    if reloads:
        response["HX-Redirect"] = page
    return response


async def _act(action: Action, branch: Branch | None, posted: QueryDict, language: str | None) -> str:
    """Returns why it was refused, if it never began."""
    with translation.override(language):  # It runs in a task of its own, which lacks the request's language.
        try:
            await action(branch, posted)
        except ValidationError as error:
            return error.messages[0]
    return ""
