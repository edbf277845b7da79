"""The buttons of a pull request. They publish the owner's work under the owner's name, so they need the owner."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from plans.branches import claims
from plans.models import Branch, PullRequest, Task
from plans.pulls import forwarding, pushing, showing
from plans.pulls.pushing import Order
from plans.starting.views import key_in, refuse_all_but_the_owner
from rabisite.access import callers
from rabisite.runtime import cleaning, db, preferences, rendering, tasks

_TITLE_LIMIT, _BODY_LIMIT = 256, 65_536  # GitHub's
_PATIENCE_SECONDS = 5  # A hook can take minutes. The page then follows the push live.
_LOG_SECONDS = 90  # Only the answer can say that a check was not sent, so it waits for the log.
_IN_THE_LIVE_PART = ("forward", "look")


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    if not callers.is_owner(request):
        return refuse_all_but_the_owner()
    key = await db.read(key_in, request.GET)
    branch = await db.read(lambda: Branch.of(Task.objects.at(key).first()))
    action = request.POST.get("do")
    acting = tasks.spawn(tasks.finish(_act(branch, request.POST, translation.get_language())))
    if action == "push":
        await tasks.wait_briefly(acting, _PATIENCE_SECONDS)
    else:
        await tasks.wait_briefly(acting, _LOG_SECONDS)
    if acting.done() and (refusal := acting.result()):
        if not rendering.is_fragment(request):  # Without scripts the form is gone, so what was typed comes back.
            refusal = "\n\n".join([refusal, request.POST.get("title", ""), request.POST.get("body", "")]).strip()
        return rendering.posted(refusal)
    page = preferences.of(request).link(reverse("task"), roleId=key.role_id, planId=key.plan_id)
    if not rendering.is_fragment(request):
        return redirect(page)
    response = rendering.posted()
    if action not in _IN_THE_LIVE_PART:
        response["HX-Redirect"] = page
    return response


async def _act(branch: Branch | None, posted: QueryDict, language: str | None) -> str:
    """Returns why it was refused, if it never began."""
    with translation.override(language):  # It runs in a task of its own, which lacks the request's language.
        try:
            await _carry_out(branch, posted)
        except ValidationError as error:
            return error.messages[0]
    return ""


async def _carry_out(branch: Branch | None, posted: QueryDict) -> None:
    action = posted.get("do")
    if branch is None or not (branch.has_worktree or action == "look"):
        raise claims.has_changed()
    match action:
        case "push":
            await pushing.push(branch, order_in(posted))
        case "remotes":
            names = [cleaning.identifier(posted.get(each, "")) for each in ("push", "base")]
            await db.write(pushing.choose_remotes, branch, *names)
        case "forward":
            await forwarding.forward(branch, posted.get("item", ""))
        case "look":
            if pull := await db.read(PullRequest.of, branch):
                await db.write(pull.change, due_at=timezone.now())
        case _other:
            raise cleaning.incomplete_form()


def order_in(posted: QueryDict) -> Order:
    title = cleaning.trimmed(" ".join(cleaning.prose(posted, "title").split()))
    text = {"title": title, "body": cleaning.prose(posted, "body")}
    if not title:
        raise ValidationError(_("Write a title."))
    if len(title) > _TITLE_LIMIT:
        raise ValidationError(_("A pull request's title has at most %(limit)s characters.") % {"limit": _TITLE_LIMIT})
    if len(text["body"]) > _BODY_LIMIT:
        raise ValidationError(_("Its description has at most %(limit)s characters.") % {"limit": _BODY_LIMIT})
    edited = frozenset(name for name in text if showing.digest(text[name]) != posted.get(f"drawn_{name}"))
    return Order(
        version=posted.get("version", ""),
        destination=posted.get("destination", ""),
        text=text,
        edited=edited,
        ended=rendering.number(posted.get("ended", ""), least=0) or None,
        accepted=frozenset(posted.getlist("accepted")),
    )
