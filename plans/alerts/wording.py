"""News as one notification, in the present language and for the present audience."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import urlencode

from django.urls import reverse
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from plans.alerts import endings
from plans.alerts.endings import Ending, Kind
from plans.alerts.news import News
from plans.inbox import needs
from plans.models import Need
from rabisite.manager import key_of

_TROUBLES = {
    Need.STALLED: _("A plan has stalled"),
    Need.UNCERTAIN: _("A send is uncertain"),
}
_SEVERAL = {
    Kind.LIMITED.value: _("%(number)s have reached a usage limit"),
    Kind.FAILED.value: _("%(number)s have failed"),
    Kind.READY.value: _("%(number)s tasks are ready"),
    Kind.ENDED.value: _("%(number)s long turns have ended"),
}
_ORDER = [each.value for each in (*needs.REQUESTS, *Kind, *_TROUBLES)]

_TITLE_LIMIT = 200
# A push holds 4 KB.
_NAMES, _NAME_LIMIT = 8, 60


@dataclass(frozen=True)
class Line:
    """One piece of news in words."""

    news: News
    heading: str
    title: str
    path: str


@dataclass(frozen=True)
class Notification:
    heading: str
    title: str
    path: str
    lines: Sequence[Line]  # The most pressing first.

    @property
    def for_a_browser(self) -> dict[str, str]:
        """The tag makes several open tabs, and a push, show one notification."""
        tag = key_of(sorted(_tag_of(each.news) for each in self.lines))
        return {"heading": self.heading, "title": self.title, "url": self.path, "tag": tag}


def of(source: str, found: Sequence[News]) -> Notification | None:
    """None if their plans have all gone meanwhile."""
    lines = [*_of_needs(source, found), *_of_endings(source, found)]
    lines.sort(key=lambda each: _ORDER.index(each.news.kind))
    if not lines:
        return None
    if len(lines) == 1:
        return Notification(lines[0].heading, lines[0].title, lines[0].path, lines)
    return Notification(_heading_of(lines), _names_of(lines), reverse("home"), lines)


def _of_needs(source: str, found: Sequence[News]) -> list[Line]:
    items = [each.about for each in found if isinstance(each.about, needs.Item)]
    lines = []
    for item in needs.described(source, items):
        heading = str(_TROUBLES.get(item.kind) or item.heading)
        lines.append(Line(News(item), heading, _one_line(item.title), _path(item.route, **item.query)))
    return lines


def _of_endings(source: str, found: Sequence[News]) -> list[Line]:
    ended = [each.about for each in found if isinstance(each.about, Ending)]
    titles = endings.titles_of(source, ended)
    return [Line(News(each), each.heading, _one_line(titles[each.subject]), _path_of(each)) for each in ended]


def _path_of(ending: Ending) -> str:
    """A limit is dealt with in the session, and any other end of a task on its review page."""
    if ending.plan_id and ending.kind != Kind.LIMITED:
        return _path("task", roleId=ending.role_id, planId=ending.plan_id)
    return _path("session", sessionId=ending.session_id)


def _heading_of(lines: Sequence[Line]) -> str:
    heading = _("%(number)s updates")
    if all(each.news.is_request for each in lines):
        heading = _("%(number)s requests wait for you")
    elif _are_of_one_kind(lines):
        heading = _SEVERAL.get(lines[0].news.kind, heading)
    return heading % {"number": len(lines)}


def _names_of(lines: Sequence[Line]) -> str:
    """Where the heading does not say what happened to them, each kind does."""
    is_said = _are_of_one_kind(lines) and lines[0].news.kind in _SEVERAL
    parts = []
    for label, alike in groupby(lines[:_NAMES], key=lambda each: str(each.news.about.kind.label)):
        names = ", ".join(Truncator(each.title).chars(_NAME_LIMIT) for each in alike)
        parts.append(names if is_said else f"{label}: {names}")
    if len(lines) > _NAMES:
        parts.append(_("and %(number)s more") % {"number": len(lines) - _NAMES})
    return " · ".join(parts)


def _are_of_one_kind(lines: Sequence[Line]) -> bool:
    return len({each.news.kind for each in lines}) == 1


def _tag_of(news: News) -> str:
    """The next news of a plan, a task or a turn replaces its last on the screen. A session's requests stay apart."""
    subject, version = news.identity
    if isinstance(news.about, needs.Item) and not news.about.plan_pk:
        return subject + version
    return subject


def _one_line(title: str) -> str:
    return " ".join(title[:_TITLE_LIMIT].split())


def _path(route: str, **query: str) -> str:
    return f"{reverse(route)}?{urlencode(query)}"
