"""The buttons of a pull request. They publish the owner's work under the owner's name, so they need the owner."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from plans.branches import buttons, claims
from plans.models import Branch, PullRequest
from plans.pulls import forwarding, pushing, showing
from plans.pulls.pushing import Order
from rabisite.runtime import cleaning, db, rendering

_TITLE_LIMIT, _BODY_LIMIT = 256, 65_536  # GitHub's
_LOG_SECONDS = 90  # Only the answer can say that a check was not sent, so it waits for the log.
_IN_THE_LIVE_PART = ("forward", "look")


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    action = request.POST.get("do")
    seconds = buttons.PATIENCE_SECONDS if action == "push" else _LOG_SECONDS
    return await buttons.answer(request, _carry_out, ["title", "body"], seconds, action not in _IN_THE_LIVE_PART)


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
