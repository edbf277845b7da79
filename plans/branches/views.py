"""The buttons of a task's review. They change the owner's repository, so they need the owner."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from plans.branches import claims, deciding, merging, removing
from plans.branches.merging import Order
from plans.branches.shown import Shown
from plans.models import Branch, Task
from plans.starting.views import key_in, refuse_all_but_the_owner
from rabisite.access import callers
from rabisite.machine.conflicts import Side
from rabisite.machine.landing import Wish
from rabisite.runtime import cleaning, db, preferences, rendering, tasks

_MESSAGE_LIMIT = 10_000
_PATIENCE_SECONDS = 5  # Hooks can take minutes. The page then follows the merge live.


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    if not callers.is_owner(request):
        return refuse_all_but_the_owner()
    key = await db.read(key_in, request.GET)
    branch = await db.read(lambda: Branch.of(Task.objects.at(key).first()))
    acting = tasks.spawn(tasks.finish(_act(branch, request.POST, translation.get_language())))
    await tasks.wait_briefly(acting, _PATIENCE_SECONDS)
    if acting.done() and (refusal := acting.result()):
        if not rendering.is_fragment(request):  # Without scripts the form is gone, so what was typed comes back.
            refusal = f"{refusal}\n\n{request.POST.get('message', '')}".strip()
        return rendering.posted(refusal)
    page = preferences.of(request).link(reverse("task"), roleId=key.role_id, planId=key.plan_id)
    if not rendering.is_fragment(request):
        return redirect(page)
    response = rendering.posted()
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
    if branch is None or branch.has_worktree == (action == "restore"):
        raise claims.has_changed()
    match action:
        case "merge":
            await merging.merge(branch, _order_in(posted, branch.task.title))
        case "target":
            await deciding.aim_at(branch, posted.get("target", ""))
        case "choose" if posted.get("side") in list(Side):
            await deciding.choose(branch, posted.get("conflicts", "").split(), Side(str(posted["side"])))
        case "afresh":
            await deciding.start_afresh(branch)
        case "resolve":
            await deciding.hand_over(branch, _shown_in(posted))
        case "remove":
            await removing.remove(branch, posted.get("version", ""))
        case "discard":
            await removing.discard(branch, posted.get("version", ""))
        case "restore":
            await removing.restore(branch)
        case _other:
            raise cleaning.incomplete_form()


def _order_in(posted: QueryDict, title: str) -> Order:
    message = cleaning.prose(posted, "message")
    if not cleaning.trimmed(message):
        raise ValidationError(_("Write a commit message."))
    if len(message) > _MESSAGE_LIMIT:
        raise ValidationError(_("A commit message has at most %(limit)s characters.") % {"limit": _MESSAGE_LIMIT})
    if posted.get("method") not in ("squash", "commit"):
        raise cleaning.incomplete_form()
    wish = Wish(title, message, is_squash=posted["method"] == "squash", is_verified="unverified" not in posted)
    return Order(_shown_in(posted), wish, frozenset(posted.getlist("accepted")), posted.get("despite", ""))


def _shown_in(posted: QueryDict) -> Shown:
    shown = Shown.parse(posted.get("shown", ""))
    if shown is None:
        raise cleaning.incomplete_form()
    return shown
