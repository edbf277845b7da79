"""Answering the finder from the cache, in a few queries however many plans there are."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Count, Exists, F, Min, OuterRef, Q, QuerySet, Window
from django.db.models.functions import Collate, RowNumber

from plans.cache import index
from plans.cache.listings import TAG_SEPARATOR
from plans.finder.filters import VIEWS, Filters
from plans.lookup.sessions import BoundPlan
from plans.lookup.workspaces import Workspace
from plans.models import Listing, PlanBinding, PlanSummary
from rabisite.manager import wire
from rabisite.runtime import paths
from rabisite.sessions import catalogue
from rabisite.sessions.models import Host, Session

PAGE_SIZE = 20

_NEWEST = F("updated_at").desc(nulls_last=True)
_ORDERS: dict[str, list[Any]] = {
    "status": ["rank", _NEWEST],
    "updated": [_NEWEST, "rank"],
    "importance": ["importance", "rank", _NEWEST],
    "urgency": ["urgency", "rank", _NEWEST],
}
_VIEW_COLUMNS = {view: f"in_{view}" for view in VIEWS if view}
_ROW_COLUMNS = ("plan_id", "role_id", "step_title", "done_steps", "steps")


@dataclass(frozen=True)
class Row(BoundPlan):
    sessions: Sequence[wire.Binding] = ()


@dataclass
class StatusFacet:
    key: str
    count: int = 0  # The count before the status and tag filters, which is how the Manager counts.
    chosen: int = 0  # After every filter.
    rank: int = 2**31
    sample: int = 0  # One plan with this status, to take its label and colours from.
    plan: wire.Summary | None = None
    rows: list[Row] = field(default_factory=list)


class Tag(NamedTuple):
    name: str
    plans: int


@dataclass(frozen=True)
class SearchResults:
    rows: list[Row]
    total: int
    start: int
    views: dict[str, int]
    statuses: list[StatusFacet]
    tags: list[Tag]

    @property
    def page(self) -> int:
        return self.start // PAGE_SIZE + 1

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))


def search(
    source: str, workspace: Workspace | None, filters: Filters, also: Collection[int] = (), start: int | None = None
) -> SearchResults:
    """`also` are plans that match besides those in the index. Without `start`, the nearest page is used."""
    known = catalogue.complete_hosts() if workspace else []
    folders = _folders_of(workspace) if workspace else set()
    matching = _matching(source, filters, also)
    if workspace:
        is_here = Q(task_workspace__in=folders) | Q(secretary_workspace__in=folders)
        matching = matching.filter(is_here, role_id__in=workspace.role_ids)
    if known:
        matching = _with_a_session(matching, folders, known)
    views, statuses, tags = _count(matching, filters)
    total = sum(status.chosen for status in statuses)
    if start is None:
        start = min(filters.page - 1, max(0, total - 1) // PAGE_SIZE) * PAGE_SIZE
    listed = _listed(_narrowed(matching, filters), filters, start) if total else []
    wanted = {*(each[0] for each in listed), *(status.sample for status in statuses)}
    bodies = PlanSummary.objects.filter(pk__in=wanted).values_list("pk", "body")
    plans = {pk: wire.load(body, wire.Summary) for pk, body in bodies}
    gone = _gone(plans.values(), folders, known)
    rows = [
        Row(role_id, plans[pk], title, done, steps, _sessions(plans[pk], folders, gone))
        for pk, role_id, title, done, steps in listed
        if pk in plans  # A plan may have been deleted between the two queries.
    ]
    for status in statuses:
        status.plan = plans.get(status.sample)
        status.rows = [row for row in rows if row.plan.status_key == status.key]
    return SearchResults(rows, total, start, views, statuses, tags)


def _folders_of(workspace: Workspace) -> set[str]:
    """A worktree belongs to its repository."""
    return {workspace.identity, *catalogue.worktrees_of(workspace.identity)}


def _matching(source: str, filters: Filters, also: Collection[int]) -> QuerySet[Listing]:
    if filters.is_refused:
        return Listing.objects.none()
    listings = Listing.objects.filter(source=source)
    if filters.words:
        return listings.filter(Q(pk__in=index.matching(filters.words)) | Q(pk__in=also))
    return listings


def _with_a_session(listings: QuerySet[Listing], folders: set[str], known: Sequence[Host]) -> QuerySet[Listing]:
    """Plans whose session exists. A session of an unknown host cannot be checked, so it counts."""
    is_unknown = ~Q(agent_type__in={host.kind for host in known})
    is_there = Exists(_existing(folders, known).filter(session_id=OuterRef("session_id")))
    bindings = PlanBinding.objects.filter(is_unknown | is_there, plan_id=OuterRef("pk"), workspace__in=folders)
    return listings.filter(Exists(bindings))


def _gone(plans: Iterable[wire.Summary], folders: set[str], known: Sequence[Host]) -> set[str]:
    kinds = {host.kind for host in known}
    named = {each.session_id for plan in plans for each in plan.bindings.values() if each.kind in kinds}
    if not named:
        return set()
    there = _existing(folders, known).filter(session_id__in=named)
    return named - set(there.values_list("session_id", flat=True))


def _existing(folders: set[str], known: Sequence[Host]) -> QuerySet[Session]:
    """As the host's own list has it: in this workspace, and with at least one turn."""
    return Session.objects.filter(workspace__in=folders, is_blank=False, host__in=known)


def _narrowed(listings: QuerySet[Listing], filters: Filters) -> QuerySet[Listing]:
    if filters.view:
        listings = listings.filter(**{_VIEW_COLUMNS[filters.view]: True})
    if filters.statuses:
        listings = listings.filter(status__in=filters.statuses)
    has_a_tag = Q()
    for tag in filters.tags:
        has_a_tag |= Q(tag_keys__contains=f"{TAG_SEPARATOR}{tag.casefold()}{TAG_SEPARATOR}")
    return listings.filter(has_a_tag)


def _listed(listings: QuerySet[Listing], filters: Filters, start: int) -> list[Any]:
    by_bytes = "BINARY" if connection.vendor == "sqlite" else "C"
    order = [*_ORDERS[filters.sort], Collate("role_id", by_bytes), Collate("order_id", by_bytes)]
    if filters.layout == "board":  # The head of every column.
        placed = listings.annotate(place=Window(RowNumber(), partition_by="status", order_by=order))
        return list(placed.filter(place__lte=PAGE_SIZE).order_by("place").values_list(*_ROW_COLUMNS))
    return list(listings.order_by(*order).values_list(*_ROW_COLUMNS)[start : start + PAGE_SIZE])


def _count(listings: QuerySet[Listing], filters: Filters) -> tuple[dict[str, int], list[StatusFacet], list[Tag]]:
    """Every count, from one pass that groups the plans by all that can be filtered on."""
    keys = listings.values_list("status", "tags", *_VIEW_COLUMNS.values())
    groups = keys.annotate(Count("pk"), Min("rank"), Min("pk"))
    views = dict.fromkeys(VIEWS, 0)
    statuses = {key: StatusFacet(key) for key in filters.statuses}
    spelling: dict[str, str] = {}
    tags: Counter[str] = Counter()
    wanted_tags = {tag.casefold() for tag in filters.tags}
    for key, joined, *flags, count, rank, sample in sorted(groups):
        its_views = [view for view, has in zip(VIEWS, (True, *flags), strict=True) if has]
        for view in its_views:
            views[view] += count
        if filters.view not in its_views:
            continue
        its_tags = {tag.casefold(): tag for tag in joined.split(TAG_SEPARATOR) if tag}
        for tag_key, tag in its_tags.items():
            spelling.setdefault(tag_key, tag)
            tags[tag_key] += count
        status = statuses.get(key) or statuses.setdefault(key, StatusFacet(key))
        status.count, status.rank, status.sample = status.count + count, min(status.rank, rank), sample
        if (not filters.statuses or key in filters.statuses) and (not wanted_tags or wanted_tags & its_tags.keys()):
            status.chosen += count
    by_count = sorted(tags.items(), key=lambda item: (-item[1], item[0]))
    by_rank = sorted(statuses.values(), key=lambda status: (status.rank, status.key))
    return views, by_rank, [Tag(spelling[key], count) for key, count in by_count]


def _sessions(plan: wire.Summary, folders: set[str], gone: Collection[str]) -> list[wire.Binding]:
    bindings: Iterable[wire.Binding] = (each for each in plan.bindings.values() if each.session_id not in gone)
    if folders:
        bindings = (each for each in bindings if _is_in(each, folders))
    found: dict[str, wire.Binding] = {}
    for binding in bindings:
        found.setdefault(binding.session_id, binding)
    return list(found.values())


def _is_in(binding: wire.Binding, folders: set[str]) -> bool:
    """A binding that names no workspace counts in any."""
    folder = paths.workspace_identity(binding.workspace)
    return not folder or folder in folders
