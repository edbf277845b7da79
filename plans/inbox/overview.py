"""Every session that is bound, or was lately at work, by workspace, for the home page."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import F, Max

from plans.cache.freshness import Freshness
from plans.lookup import sessions, workspaces
from plans.lookup.sessions import SessionPlans
from plans.models import PlanBinding, SessionBinding
from rabisite.host import catalogue
from rabisite.host.catalogue import State
from rabisite.runtime import paths

PAGE_SIZE = 50

_LATELY = timedelta(days=7)


@dataclass(frozen=True)
class Group:
    path: str  # Empty for the sessions whose workspace is not known.
    has_dialog: bool
    sessions: list[SessionPlans]

    @property
    def name(self) -> str:
        return paths.workspace_name(self.path)


@dataclass(frozen=True)
class Overview:
    groups: list[Group]
    page: "Page[Any]"


def read(state: Freshness, number: int, now: datetime) -> Overview:
    """Workspaces by path, so that they keep their places; in each, the latest activity first."""
    planned = PlanBinding.objects.filter(source=state.source).values_list("session_id")
    counted = planned.annotate(place=Max("workspace"), at=Max("updated_at"))
    places = dict(counted.order_by(F("at").desc(nulls_last=True), "session_id").values_list("session_id", "place"))
    lately = catalogue.rows().filter(is_blank=False, updated_at__gt=now - _LATELY).exclude(reported=State.ARCHIVED)
    # The built-in Manager binds every session to a persona, so a binding alone does not keep it listed.
    old = catalogue.rows().exclude(pk__in=lately).values("session_id")
    bound = SessionBinding.objects.filter(source=state.source).exclude(session_id__in=old)
    for session_id, cwd in bound.values_list("session_id", "workspace"):
        places[session_id] = places.get(session_id) or paths.workspace_identity(cwd)
    for session_id, place in lately.order_by("-updated_at").values_list("session_id", "workspace"):
        places[session_id] = places.get(session_id) or place
    page = Paginator(sorted(places, key=lambda each: (not places[each], places[each])), PAGE_SIZE).get_page(number)
    found, routed = sessions.with_hosts(sessions.many(state.source, list(page))), workspaces.every(state)
    groups = []
    for place, ids in groupby(page, key=places.__getitem__):
        members = [found[each] for each in ids]
        unrouted_path = members[0].workspace if place else ""
        path = routed[place].path if place in routed else unrouted_path
        groups.append(Group(path, place in routed, members))
    if not page.has_next():
        unused = routed.keys() - places.values()
        groups += [Group(routed[place].path, True, []) for place in sorted(unused)]
    return Overview(groups, page)
