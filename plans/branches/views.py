"""The buttons of a task's review. They change the owner's repository, so they need the owner."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from plans.branches import buttons, claims, deciding, merging, removing
from plans.branches.merging import Order
from plans.branches.shown import Shown
from plans.models import Branch
from rabisite.machine.conflicts import Side
from rabisite.machine.landing import Wish
from rabisite.runtime import cleaning

_MESSAGE_LIMIT = 10_000


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    return await buttons.answer(request, _carry_out, typed=["message"])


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
