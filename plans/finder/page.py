"""The finder as a page draws it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpRequest
from django.urls import reverse

from plans.cache.freshness import Freshness
from plans.finder import deep, search
from plans.finder.filters import LAYOUTS, SORTS, VIEWS, Filters
from plans.finder.search import Row, SearchResults, StatusFacet, Tag
from plans.lookup.workspaces import Workspace
from rabisite.manager import key_of
from rabisite.runtime import db, preferences
from rabisite.runtime.preferences import Preferences

_TAGS_SHOWN, _TAGS_FOLDED = 8, 100


@dataclass(frozen=True)
class Finder:
    filters: Filters
    found: SearchResults
    inside: deep.Hits | None
    prefs: Preferences
    path: str
    fixed: dict[str, str]  # The query parameters that every link in this finder keeps.

    sorts, layouts = SORTS, LAYOUTS

    @property
    def hidden(self) -> dict[str, str]:
        return {name: value for name, value in (self.prefs.carried | self.fixed).items() if value}

    @property
    def signature(self) -> str:
        """Identifies the list that was asked for. A live update of the same list keeps it."""
        return key_of(self.filters.query, self.found.page)[:12]

    @property
    def views(self) -> list[tuple[str, Any, int]]:
        return [(view, label, self.found.views[view]) for view, label in VIEWS.items()]

    @cached_property
    def tags(self) -> tuple[list[tuple[Tag, bool]], list[tuple[Tag, bool]]]:
        """Those shown and those folded, each with whether it is chosen. A chosen one is never left out."""
        chosen = {tag.casefold(): tag for tag in self.filters.tags}
        marked = [(tag, chosen.pop(tag.name.casefold(), None) is not None) for tag in self.found.tags]
        rest = [each for place, each in enumerate(marked[_TAGS_SHOWN:]) if place < _TAGS_FOLDED or each[1]]
        return marked[:_TAGS_SHOWN] + [(Tag(name, 0), True) for name in chosen.values()], rest

    @property
    def has_folded_choice(self) -> bool:
        return any(chosen for _tag, chosen in self.tags[1])

    @property
    def rows(self) -> list[tuple[Row, list[tuple[str, Any]]]]:
        return self._linked(self.found.rows)

    @property
    def columns(self) -> list[tuple[StatusFacet, list[tuple[Row, list[tuple[str, Any]]]], str]]:
        shown = (status for status in self.found.statuses if status.chosen)
        return [(each, self._linked(each.rows), self._link(status=each.key, layout="")) for each in shown]

    @property
    def previous(self) -> str:
        return self._link(page=self.found.page - 1) if self.found.page > 1 else ""

    @property
    def next(self) -> str:
        return self._link(page=self.found.page + 1) if self.found.page < self.found.pages else ""

    @property
    def cleared(self) -> str:
        return self._link(q="", status="", tag="", view="")

    def _link(self, **changes: Any) -> str:
        return self.prefs.link(self.path, **self.fixed, **self.filters.query | changes)

    def _linked(self, rows: list[Row]) -> list[tuple[Row, list[tuple[str, Any]]]]:
        """Each row with where it opens: an address for each of its sessions, or one without any."""

        def address(row: Row, session_id: str = "") -> str:
            return self.prefs.link("/panel/", sessionId=session_id, roleId=row.role_id, planId=row.plan.id)

        return [
            (row, [(address(row, each.session_id), each) for each in row.sessions] or [(address(row), None)])
            for row in rows
        ]


async def find(request: HttpRequest, state: Freshness, workspace: Workspace | None, **fixed: str) -> Finder:
    filters, inside = Filters.of(request.GET), None
    if filters.deep and filters.words and not filters.is_refused:
        inside = await deep.search(
            state.source, workspace.role_ids if workspace else list(state.personas), filters.words
        )
    found = await db.read(search.search, state.source, workspace, filters, inside.pks if inside else ())
    return Finder(filters, found, inside, preferences.of(request), reverse("workspace" if workspace else "home"), fixed)
