"""Usage limits in words, with times in the reader's zone."""

from datetime import datetime, timedelta

from django.utils import dateformat, timezone
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from rabisite.sessions.models import Session

_HOUR, _DAY = 60, 24 * 60  # in minutes


def clock(moment: datetime) -> str:
    """With its day, unless that is today."""
    local, today = timezone.localtime(moment), timezone.localdate()
    text = local.strftime("%H:%M")
    if today < local.date() < today + timedelta(days=7):
        text = f"{dateformat.format(local, 'D')} {text}"
    elif local.date() != today:
        day = dateformat.format(local, pgettext("a day, in the codes of dateformat", "M j"))
        text = f"{day} {text}"
    if timezone.get_current_timezone() is timezone.get_default_timezone():
        return f"{text} {local.tzname()}"  # The browser may not have told its zone, as a sandboxed frame cannot.
    return text


def limited_until(moment: datetime) -> str:
    return _("Limited until %(time)s") % {"time": clock(moment)}


def state_of(session: Session) -> str:
    """Empty unless it has stopped at a limit, or will go on by itself."""
    if until := session.limited_until:
        return limited_until(until)
    if session.will_go_on:
        return _("About to go on")
    if session.has_stopped_at_a_limit and session.resets_at:
        return _("Limit is over")
    if session.has_stopped_at_a_limit:
        return _("Usage limit")
    return ""


def length_of(minutes: int) -> str:
    """Of a window."""
    if minutes % _DAY == 0:
        return _("%(number)s d") % {"number": minutes // _DAY}
    if minutes % _HOUR == 0:
        return _("%(number)s h") % {"number": minutes // _HOUR}
    return _("%(number)s min") % {"number": minutes}
