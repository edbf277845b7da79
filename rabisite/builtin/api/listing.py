"""The list of a persona's plans: filters, sorts, paging and facets."""

from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from django.db.models import Count, Min, Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict

from rabisite.builtin import catalogue, documents, present
from rabisite.builtin.api.protocol import ok
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import Event, Persona, Plan, Status
from rabisite.manager import PAGE_SIZE
from rabisite.runtime import versions

T = TypeVar("T")

_VIEWS = {
    "": Q(),
    "current": Q(archived=False, status__role__in=catalogue.CURRENT),
    "plans": Q(archived=False),
    "archived": Q(archived=True),
}
_NEWEST = ("-updated_at", "plan_id")
_SORTS = {
    "status": ("status__order", *_NEWEST),
    "updated": ("-updated_at", "status__order", "plan_id"),
    "importance": ("importance", "status__order", *_NEWEST),
    "urgency": ("urgency", "status__order", *_NEWEST),
}


def plans(request: HttpRequest, role_id: str) -> HttpResponse:
    asked = request.GET
    persona_id = Persona.objects.filter(role_id=role_id).values_list("pk", flat=True).first() or 0
    everything, statuses = Plan.objects.filter(persona=persona_id), Status.objects.filter(persona=persona_id).in_bulk()
    if not asked.get("limit"):
        rows = everything.select_related("status").defer("searchable").order_by(*_SORTS["status"])
        return ok([present.detail(plan, with_feedback=False) for plan in rows])
    view = _choice(asked, "view", _VIEWS, "")
    census = _Census(persona_id, statuses)
    matching, by_status = everything.filter(_VIEWS[view]), census.by_status(view)
    if query := asked.get("query", "").strip().casefold():
        matching = matching.filter(searchable__contains=query[:1000], archived=view == "archived")
        by_status = _by_status(matching)
    chosen = _narrowed(matching, asked)
    counted = _by_status(chosen) if "status" in asked or "tag" in asked else by_status
    start = whole_number(asked, "cursor")
    end = start + min(PAGE_SIZE, max(1, whole_number(asked, "limit")))
    sort = _choice(asked, "sort", _SORTS, "status")
    pks = (
        _page_by_status(chosen, statuses, counted, start, end) if sort == "status" else _page(chosen, sort, start, end)
    )
    found = Plan.objects.defer("searchable").in_bulk(pks)
    page_rows = [found[pk] for pk in pks if pk in found and found[pk].status_id in statuses]
    for row in page_rows:
        row.status = statuses[row.status_id]
    is_summary, total = asked.get("detail") == "summary", sum(counted.values())
    facets: dict[str, Any] = {"statuses": [], "tags": []}
    if asked.get("facets") != "0":
        facets["statuses"] = [
            {"status": row.key, "count": by_status[pk]} | present.status(row)
            for pk, row in statuses.items()
            if by_status.get(pk)
        ]
        facets["tags"] = census.kept(("tags", view, query), lambda: _tags(matching))
    page = {
        "items": [
            present.summary(row) if is_summary else present.detail(row, with_feedback=False) for row in page_rows
        ],
        "total": total,
        "nextCursor": str(end) if end < total else "",
        "counts": {name or "total": sum(census.by_status(name).values()) for name in _VIEWS},
        "facets": facets,
    }
    return ok(page)


class _Census:
    """What takes a pass over all of a persona's plans. Every write makes an event, so it holds until the next one."""

    def __init__(self, persona_id: int, statuses: dict[int, Status]) -> None:
        self._statuses = statuses
        self._version = (persona_id, Event.objects.order_by("-pk").values_list().first())
        counting = Plan.objects.filter(persona=persona_id).values_list("status", "archived").annotate(Count("pk"))
        self._counts = self.kept(("counts",), lambda: list(counting))

    def kept(self, name: tuple[str, ...], work: Callable[[], T]) -> T:
        return versions.remembered(("builtin-list", self._version[0], *name), [], work, also=self._version)

    def by_status(self, view: str) -> dict[int, int]:
        found: Counter[int] = Counter()
        for status_id, is_archived, count in self._counts:
            status = self._statuses.get(status_id)
            if status and view in ("", *catalogue.views_of(status.role, archived=is_archived)):
                found[status_id] += count
        return found


def whole_number(asked: QueryDict, name: str) -> int:
    text = asked.get(name, "").strip() or "0"
    if not (text.isdecimal() and len(text) < 16):
        raise Refusal(f"{name} must be a whole number.")
    return int(text)


def _choice(asked: QueryDict, name: str, choices: dict[str, Any], default: str) -> str:
    word = asked.get(name, "").strip().lower() or default
    if word not in choices:
        raise Refusal(f"{name} must be one of: {', '.join(filter(None, choices))}.")
    return word


def _by_status(plans: QuerySet[Plan]) -> dict[int, int]:
    return dict(plans.values_list("status").annotate(Count("pk")))


def _page(plans: QuerySet[Plan], sort: str, start: int, end: int) -> list[int]:
    """Keys alone, so that the rows that are passed over need not be read."""
    return list(plans.order_by(*_SORTS[sort]).values_list("pk", flat=True)[start:end])


def _page_by_status(
    plans: QuerySet[Plan], statuses: dict[int, Status], counted: dict[int, int], start: int, end: int
) -> list[int]:
    """The order is the status's, which no index of plans can hold. So the statuses are read one after another."""
    pks: list[int] = []
    for order in sorted({each.order for each in statuses.values()}):
        same = [pk for pk in counted if pk in statuses and statuses[pk].order == order]
        count = sum(counted[pk] for pk in same)
        if start < count and end > 0:
            pks += plans.filter(status__in=same).order_by(*_NEWEST).values_list("pk", flat=True)[max(0, start) : end]
        start, end = start - count, end - count
    return pks


def _narrowed(plans: QuerySet[Plan], asked: QueryDict) -> QuerySet[Plan]:
    if keys := list(filter(None, asked.getlist("status"))):
        plans = plans.filter(status__key__in=keys)
    any_tag = Q()
    for tag in list(filter(None, map(str.strip, asked.getlist("tag"))))[:100]:
        any_tag |= Q(tags__contains=f"\n{tag[:300].casefold()}\n")
    return plans.filter(any_tag)


def _tags(plans: QuerySet[Plan]) -> list[dict[str, Any]]:
    """The column has them in lower case. Each is spelt as in the oldest plan that has it."""
    counts: Counter[str] = Counter()
    first: dict[str, int] = {}
    for joined, count, pk in plans.values_list("tags").annotate(count=Count("pk"), first=Min("pk")).order_by("first"):
        for tag in dict.fromkeys(filter(None, joined.split("\n"))):
            counts[tag] += count
            first.setdefault(tag, pk)
    spelling: dict[str, str] = {}
    for _pk, plan in sorted(Plan.objects.only("document").in_bulk(set(first.values())).items()):
        for tag in documents.load(plan.document).keywords:
            spelling.setdefault(tag.casefold(), tag)
    return [{"tag": spelling.get(tag, tag), "count": count} for tag, count in counts.most_common()]
