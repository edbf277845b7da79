"""Answering the finder from the cache, in three queries however many plans there are."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any, NamedTuple

from django.db.models import Count, F, Min, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from plans import naming
from plans.cache import index
from plans.cache.listings import TAG_SEPARATOR
from plans.finder.filters import VIEWS, Filters
from plans.models import Listing, PlanSummary
from plans.workspaces import Workspace
from rabisite.manager import wire

PAGE_SIZE = 20

_NEWEST = F("updated_at").desc(nulls_last=True)
_TIES = ("role_id", "order_id")
_ORDERS: dict[str, tuple[Any, ...]] = {
    "status": ("rank", _NEWEST, *_TIES),
    "updated": (_NEWEST, "rank", *_TIES),
    "importance": ("importance", "rank", _NEWEST, *_TIES),
    "urgency": ("urgency", "rank", _NEWEST, *_TIES),
}


@dataclass(frozen=True)
class Row:
    role_id: str
    plan: wire.Summary
    step_title: str
    done_steps: int | None
    steps: int | None
    sessions: list[wire.Binding]


@dataclass
class Status:
    key: str
    count: int = 0  # After the view and the search, as the Manager counts.
    chosen: int = 0  # After every filter.
    rank: int = 2**31
    sample: int = 0  # A plan that has it, and with it the label and colours.
    plan: wire.Summary | None = None
    rows: list[Row] = field(default_factory=list)


class Tag(NamedTuple):
    name: str
    plans: int


@dataclass(frozen=True)
class Found:
    rows: list[Row]
    total: int
    start: int
    views: dict[str, int]
    statuses: list[Status]
    tags: list[Tag]

    @property
    def page(self) -> int:
        return self.start // PAGE_SIZE + 1

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))


def search(
    source: str, workspace: Workspace | None, filters: Filters, also: Collection[int] = (), start: int | None = None
) -> Found:
    """`also` are plans that match besides those in the index. Without `start`, the nearest page is used."""
    matching = Listing.objects.none() if filters.is_refused else Listing.objects.filter(source=source)
    if workspace:
        there = Q(task_workspace=workspace.identity) | Q(secretary_workspace=workspace.identity)
        matching = matching.filter(there, role_id__in=workspace.role_ids)
    if filters.words:
        in_index = Q(pk__in=index.matching(filters.words))
        matching = matching.filter(in_index | Q(pk__in=also) if also else in_index)
    views, statuses, tags = _count(matching, filters)
    total = sum(status.chosen for status in statuses)
    if start is None:
        start = min(filters.page - 1, max(0, total - 1) // PAGE_SIZE) * PAGE_SIZE
    listed = _listed(_narrowed(matching, filters), filters, start) if total else []
    wanted = {*(each[0] for each in listed), *(status.sample for status in statuses)}
    bodies = PlanSummary.objects.filter(pk__in=wanted).values_list("pk", "body")
    plans = {pk: wire.load(body, wire.Summary) for pk, body in bodies}
    rows = [
        Row(role_id, plans[pk], title, done, steps, _sessions(plans[pk], workspace))
        for pk, role_id, title, done, steps in listed
        if pk in plans  # One may have gone between the queries.
    ]
    for status in statuses:
        status.plan = plans.get(status.sample)
        status.rows = [row for row in rows if row.plan.status_key == status.key]
    return Found(rows, total, start, views, statuses, tags)


def _narrowed(listings: QuerySet[Listing], filters: Filters) -> QuerySet[Listing]:
    if filters.view:
        listings = listings.filter(**{f"in_{filters.view}": True})
    if filters.statuses:
        listings = listings.filter(status__in=filters.statuses)
    if filters.tags:
        keys = (f"{TAG_SEPARATOR}{tag.casefold()}{TAG_SEPARATOR}" for tag in filters.tags)
        listings = listings.filter(reduce(or_, (Q(tag_keys__contains=key) for key in keys)))
    return listings


def _listed(listings: QuerySet[Listing], filters: Filters, start: int) -> list[Any]:
    order = _ORDERS[filters.sort]
    rows = listings.order_by(*order)
    if filters.layout == "board":  # The head of every column.
        rows = rows.annotate(place=Window(RowNumber(), partition_by="status", order_by=order))
        rows = rows.filter(Q(place__lte=PAGE_SIZE))
    else:
        rows = rows[start : start + PAGE_SIZE]
    return list(rows.values_list("pk", "role_id", "step_title", "done_steps", "steps"))


def _count(listings: QuerySet[Listing], filters: Filters) -> tuple[dict[str, int], list[Status], list[Tag]]:
    """Every count, from one pass that groups the plans by all that can be filtered on."""
    groups = listings.values_list("status", "tags", "in_current", "in_plans", "in_archived")
    views = dict.fromkeys(VIEWS, 0)
    statuses = {key: Status(key) for key in filters.statuses}
    spelling: dict[str, str] = {}
    tags: Counter[str] = Counter()
    wanted_tags = {tag.casefold() for tag in filters.tags}
    for key, joined, *flags, count, rank, sample in groups.annotate(Count("pk"), Min("rank"), Min("pk")).order_by():
        its_views = [view for view, has in zip(VIEWS, (True, *flags), strict=True) if has]
        for view in its_views:
            views[view] += count
        if filters.view not in its_views:
            continue
        its_tags = {tag.casefold(): tag for tag in joined.split(TAG_SEPARATOR) if tag}
        for tag_key, tag in its_tags.items():
            spelling.setdefault(tag_key, tag)
            tags[tag_key] += count
        status = statuses.get(key) or statuses.setdefault(key, Status(key))
        status.count, status.rank, status.sample = status.count + count, min(status.rank, rank), sample
        if (not filters.statuses or key in filters.statuses) and (not wanted_tags or wanted_tags & its_tags.keys()):
            status.chosen += count
    by_count = sorted(tags.items(), key=lambda item: (-item[1], item[0]))
    by_rank = sorted(statuses.values(), key=lambda status: (status.rank, status.key))
    return views, by_rank, [Tag(spelling[key], count) for key, count in by_count]


def _sessions(plan: wire.Summary, workspace: Workspace | None) -> list[wire.Binding]:
    bindings: Iterable[wire.Binding] = plan.bindings.values()
    if workspace:
        bindings = (each for each in bindings if naming.workspace_identity(each.workspace) == workspace.identity)
    found: dict[str, wire.Binding] = {}
    for binding in bindings:
        found.setdefault(binding.session_id, binding)
    return list(found.values())
