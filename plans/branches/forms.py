"""The form beside a task's diff."""

from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _

from plans.branches.merging import Order
from plans.branches.shown import Shown
from rabisite.machine.landing import Wish
from rabisite.runtime import cleaning

MESSAGE_LIMIT = 10_000


def order_in(posted: QueryDict, title: str) -> Order:
    message = cleaning.lines(posted.get("message", "").replace("\0", ""))
    if not cleaning.trimmed(message):
        raise ValidationError(_("Write a commit message."))
    if len(message) > MESSAGE_LIMIT:
        raise ValidationError(_("A commit message has at most %(limit)s characters.") % {"limit": MESSAGE_LIMIT})
    if posted.get("method") not in ("squash", "commit"):
        raise incomplete()
    wish = Wish(title, message, is_squash=posted["method"] == "squash", is_verified="unverified" not in posted)
    return Order(shown_in(posted), wish, frozenset(posted.getlist("accepted")))


def shown_in(posted: QueryDict) -> Shown:
    shown = Shown.parse(posted.get("shown", ""))
    if shown is None:
        raise incomplete()
    return shown


def incomplete() -> ValidationError:
    return ValidationError(_("The form is incomplete. Reload the page and try again."))
