"""The home page's one list, as its template draws it."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.http import QueryDict

from plans.inbox import needs
from plans.inbox.needs import Item
from plans.inbox.overview import Overview, SessionRow, matching
from plans.models import Need
from plans.panel import page
from plans.panel.page import Panel
from plans.panel.query import PanelQuery
from rabisite.pages import session_controls
from rabisite.pages.session_controls import SessionControls
from rabisite.runtime import cleaning, paths, rendering
from rabisite.sessions import listing
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Session
from rabisite.sessions.usage import totals
from rabisite.sessions.usage.totals import Total
from recap.away import AwayRow

PAGE_SIZE = 40
FOLD_SIZE = 20

_FOLD_LIMIT = 500
_FORMS = 5  # Each plan's request costs as much as half a panel. Later ones are links to their panels.
_OWN_NEEDS = (Need.PERMISSION, Need.REVIEW, Need.ASKING, Need.FAILED, Need.UNDELIVERED)


@dataclass(frozen=True)
class ListQuery:
    repository: str = ""
    page: int = 1
    ended: int = 0  # how many rows are unfolded
    archived: int = 0
    needs: str = ""

    @classmethod
    def of(cls, query: QueryDict) -> "ListQuery":
        ended, archived = (min(_FOLD_LIMIT, rendering.number(query.get(name, ""), 0)) for name in ("ended", "archived"))
        repository = cleaning.path(cleaning.identifier(query.get("repository", "")))[:1000]
        return cls(repository, rendering.number(query.get("page", "")), ended, archived, query.get("needs", "")[:3])

    @property
    def repository_key(self) -> str:
        return paths.workspace_identity(self.repository) or self.repository

    def parameters(self, **changes: Any) -> dict[str, Any]:
        given = {"repository": self.repository, "page": self.page, "ended": self.ended, "archived": self.archived}
        found = given | {"needs": self.needs} | changes
        return found | {"page": found["page"] if found["page"] != 1 else 0}


@dataclass
class DrawnRow:
    row: SessionRow
    controls: SessionControls | None
    needs: list[tuple[Item, Panel | None]]  # of its plans, each with its form if that is drawn
    used: Total | None = None
    is_unread: bool = False
    news: AwayRow | None = None

    @property
    def hosted(self) -> Session | None:
        return self.row.session.hosted


@dataclass
class Section:
    group: Group
    count: int
    rows: list[DrawnRow]


@dataclass
class SessionList:
    sections: dict[str, Section]
    page: int
    pages: int
    loose: list[Item] = field(default_factory=list)  # needs that no row holds
    loose_count: int = 0
    snoozed: list[Item] = field(default_factory=list)
    has_unread: bool = False

    @property
    def rows(self) -> list[DrawnRow]:
        return [row for section in self.sections.values() for row in section.rows]

    @property
    def total(self) -> int:
        return sum(section.count for section in self.sections.values())


def read(overview: Overview, query: ListQuery, now: datetime) -> SessionList:
    counts = overview.counts
    pages = max(1, math.ceil(sum(counts[group] for group in listing.OPEN) / PAGE_SIZE))
    number = min(query.page, pages)
    rows = overview.page(listing.OPEN, (number - 1) * PAGE_SIZE, PAGE_SIZE)
    for group, size in ((Group.ENDED, query.ended), (Group.ARCHIVED, query.archived)):
        rows += overview.page([group], 0, size) if size else []
    drawn = _drawn(overview.source, rows, now)
    sections = {
        group.value: Section(group, counts[group], [each for each in drawn if each.row.group == group])
        for group in Group
    }
    loose = overview.needs_without_a_row(rows)
    limit = needs.SHOWN_ON_REQUEST if query.needs else needs.SHOWN
    shown = [] if query.repository else needs.described(overview.source, loose[:limit])
    return SessionList(
        sections, number, pages, shown, len(loose), needs.described(overview.source, overview.needs.snoozed)
    )


def search(source: str, words: list[str], now: datetime) -> list[DrawnRow]:
    return [DrawnRow(each, None, []) for each in matching(source, words, now, FOLD_SIZE)] if words else []


def _drawn(source: str, rows: list[SessionRow], now: datetime) -> list[DrawnRow]:
    controls = session_controls.of([each.session.hosted for each in rows if each.session.hosted], now)
    of_plans = [item for row in rows for item in row.needs if item.plan_pk or item.kind not in _OWN_NEEDS]
    named = {item.key: item for item in needs.described(source, of_plans)}
    asking = [item for item in named.values() if item.kind in needs.REQUESTS][:_FORMS]
    panels = {item.key: page.load(PanelQuery(item.query["sessionId"], item.subject)) for item in asking}
    used = totals.of_sessions([row.session.id for row in rows])
    found = []
    for row in rows:
        own = [(named[item.key], panels.get(item.key)) for item in row.needs if item.key in named]
        found.append(DrawnRow(row, controls.get(row.session.id), own, used.get(row.session.id)))
    return found
