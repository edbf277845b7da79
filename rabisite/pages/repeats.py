"""A repeating task on the home page: its row under Waiting, and its pane."""

from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _

from plans import topics
from plans.models import Repeat
from plans.starting import repeating
from rabisite.manager import wire
from rabisite.pages.listing.gists import Part
from rabisite.pages.listing.rows import WAITING, Row, Subject
from rabisite.sessions import drivers

_WATCHED = wire.dump([topics.LISTING, topics.ANY_SESSION, topics.ANY_PLAN])


def rows(source: str, repository_key: str) -> list[Row]:
    repeats = Repeat.objects.filter(source=source).order_by("pk")
    if repository_key:
        repeats = repeats.filter(repository_key=repository_key)
    return list(map(_row_of, repeats))


def draw_pane(request: HttpRequest, wanted: Subject, url: str) -> tuple[Row | None, str]:
    repeat = repeating.find(wanted.repeat_id)
    context: dict[str, Any] = {"wanted": wanted, "pane_url": url, "pane_watched": _WATCHED, "row": None}
    if repeat:
        names = {each.key: each.name for each in drivers.offers()}
        context |= {
            "repeat": repeat,
            "row": _row_of(repeat),
            "agent_name": names.get(repeat.agent, repeat.agent),
            "words": _schedule_in_words(repeat),
            "runs": repeating.last_runs(repeat),
        }
    return context["row"], render_to_string("pages/repeat.html", context, request)


def _row_of(repeat: Repeat) -> Row:
    gist = [Part(_schedule_in_words(repeat), tone="text")]
    state = _("Repeats")
    if repeat.is_paused:
        state = _("Paused")
        gist.insert(0, Part(state))
    elif repeat.skipped_at:
        gist.append(Part(_("Skipped last time"), tone="warn"))
    subject = Subject(repeat_id=repeat.public_id)
    return Row(subject, WAITING, WAITING, state, repeat.title, gist, place=repeat.folder_name)


def _schedule_in_words(repeat: Repeat) -> str:
    """With its zone, for a reader whose clock differs."""
    schedule, now = repeating.schedule_of(repeat), timezone.now()
    if now.astimezone(schedule.zone).utcoffset() == timezone.localtime(now).utcoffset():
        return schedule.words
    return f"{schedule.words} ({repeat.zone})"
