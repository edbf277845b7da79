"""The sessions as lists show them: each under one heading, which the database works out so that it can page."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Least, StrIndex
from django.db.models.lookups import LessThan
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from rabisite.access import audience
from rabisite.sessions import catalogue
from rabisite.sessions.models import Host, Session
from rabisite.sessions.models.sessions import AGENTS_RESUME_WITHIN, SILENCE
from rabisite.sessions.states import IN_TURN

State = Session.State

# A session inside a host has no process that could end.
_LEFT_ALONE = timedelta(days=3)


class Group(models.TextChoices):
    BLOCKED = "blocked", _("Blocked on you")
    YOUR_TURN = "your_turn", _("Your turn")
    WORKING = "working", _("Working")
    WAITING = "waiting", _("Waiting")  # It will go on by itself.
    UNKNOWN = "unknown", _("State unknown")
    ENDED = "ended", _("Ended")
    DONE = "done", pgettext_lazy("put away", "Done")


OPEN = (Group.BLOCKED, Group.YOUR_TURN, Group.WORKING, Group.WAITING, Group.UNKNOWN)
NEWEST_FIRST = (F("updated_at").desc(nulls_last=True), "session_id")


def grouped(
    now: datetime, asking: Collection[str] = (), unmerged: Collection[str] = (), tended: Collection[str] = ()
) -> QuerySet[Any]:
    """Each with its `group`.

    The sessions in `asking` are blocked by a request of their plan's.
    Those in `unmerged` have left work that waits for the user, even if they have ended.
    The site is still busy with the work of those in `tended`.
    """
    hosts = list(Host.objects.all())
    inside = Q(host__in=[each.pk for each in hosts if each.agent.has_connection])
    gone = [each.pk for each in hosts if each.agent.ends_with_connection and not each.is_connected]
    unseen = [each.pk for each in hosts if not (each.is_connected and each.agent.reports_state)]
    is_left = inside & Q(reported=State.IDLE) & (Q(updated_at__lt=now - _LEFT_ALONE) | Q(updated_at=None))
    is_over = Q(reported=State.ENDED) | Q(host__in=gone) | (is_left & ~Q(session_id__in=asking))
    is_unknown = Q(host__in=unseen) | Q(reported=State.UNKNOWN) | (~inside & _is_unheard(now))
    is_put_away = _has_been_quiet_since_done()
    group = Case(
        When(is_put_away & (is_over | is_unknown), Value(Group.DONE)),
        When(is_over & Q(session_id__in=unmerged), Value(Group.YOUR_TURN)),
        When(is_over, Value(Group.ENDED)),
        When(is_unknown, Value(Group.UNKNOWN)),
        When(Q(reported=State.WAITING) | Q(session_id__in=asking), Value(Group.BLOCKED)),
        When(Q(reported=State.BUSY), Value(Group.WORKING)),
        When(is_put_away, Value(Group.DONE)),
        When(_will_go_on(now) | Q(session_id__in=tended), Value(Group.WAITING)),
        default=Value(Group.YOUR_TURN),
    )
    # An empty session is worth a row only while a terminal has it open.
    has_content = Q(is_blank=False) | (~inside & ~Q(reported=State.ENDED))
    in_use = [each.pk for each in hosts if each.target in Host.targets_in_use()]
    rows = Session.objects.filter(has_content, host__in=in_use).exclude(reported=State.ARCHIVED)
    return rows.annotate(group=group)


def of_group(rows: QuerySet[Any], group: Group, unmerged: Collection[str] = ()) -> QuerySet[Any]:
    """In the order of the list. Naming the states first lets the index pass over the thousands that have ended."""
    if group not in OPEN:
        return rows.filter(group=group).order_by(*NEWEST_FIRST)
    is_open = Q(reported__in=(State.IDLE, State.BUSY, State.WAITING, State.UNKNOWN)) | Q(session_id__in=unmerged)
    # `Session.in_its_state_since`, so that neither a tool call nor an idle agent's notice moves a row.
    since = Least(Coalesce("state_at", "updated_at"), "updated_at")
    return rows.filter(is_open, group=group).order_by(since.desc(nulls_last=True), "session_id")


def matching(rows: QuerySet[Any], words: Collection[str]) -> QuerySet[Any]:
    """Every word must occur in the title, the repository, the branch or a to-do, or be the whole id."""
    for word in words:
        is_found = Q(search_text__contains=word)
        if not audience.is_owner():  # A hit would give away a word of a title that is hidden.
            is_before_title = LessThan(StrIndex("search_text", Value(word)), StrIndex("search_text", Value("\n")))
            is_found &= Q(is_named=True) | Q(is_before_title)
        rows = rows.filter(is_found | Q(session_id__iexact=word))
    return rows


def needing_the_user() -> list[Session]:
    """Those that their agent holds up, and those whose last turn failed."""
    wanted = Q(reported=State.WAITING) | Q(reported=State.IDLE, ending__in=Session.FAILURES)
    found = catalogue.rows().filter(wanted)
    return [each for each in found if each.has_failed or each.state == State.WAITING]


def _has_been_quiet_since_done() -> Q:
    """Opening or closing its terminal does not bring a session back. A turn does."""
    has_no_later_end = Q(ended_at=None) | Q(ended_at__lte=F("archived_at"))
    has_no_later_turn = ~Q(reported__in=IN_TURN) | Q(updated_at__lte=F("archived_at"))
    return Q(archived_at__isnull=False) & has_no_later_end & has_no_later_turn


def _will_go_on(now: datetime) -> Q:
    """`Session.will_go_on`, as a condition for one that is idle."""
    return Q(goes_on_at__isnull=False) | Q(is_resumed_by_agent=True, resets_at__gt=now - AGENTS_RESUME_WITHIN)


def _is_unheard(now: datetime) -> Q:
    """`Session.is_unheard`, as a condition."""
    was_listening = Q(whereabouts__listening_until__isnull=False, whereabouts__listening_until__gt=F("updated_at"))
    is_silent = Q(reported__in=(State.BUSY, State.WAITING), updated_at__lt=now - SILENCE)
    has_hung_up = was_listening & Q(whereabouts__listening_until__lt=now)
    is_unwatched = Q(whereabouts__process={}) | Q(whereabouts=None)
    return (has_hung_up | (~was_listening & is_silent)) & is_unwatched
