"""The list of a persona's plans: filters, sorts, paging and facets."""

from collections import Counter
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict

from rabisite.builtin import catalogue, documents, present
from rabisite.builtin.api.protocol import ok
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import Plan, Status
from rabisite.manager import PAGE_SIZE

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
    everything = Plan.objects.filter(persona__role_id=role_id)
    if not asked.get("limit"):
        return ok([present.detail(plan, with_feedback=False) for plan in _rows(everything, "status")])
    view = _choice(asked, "view", _VIEWS, "")
    matching = everything.filter(_VIEWS[view])
    if query := asked.get("query", "").strip().casefold():
        matching = matching.filter(searchable__contains=query[:1000], archived=view == "archived")
    chosen = _narrowed(matching, asked)
    start = whole_number(asked, "cursor")
    end = start + min(PAGE_SIZE, max(1, whole_number(asked, "limit")))
    rows = _rows(chosen, _choice(asked, "sort", _SORTS, "status"))[start:end]
    is_summary = asked.get("detail") == "summary"
    total = chosen.count()
    page = {
        "items": [present.summary(row) if is_summary else present.detail(row, with_feedback=False) for row in rows],
        "total": total,
        "nextCursor": str(end) if end < total else "",
        "counts": _counts(everything),
        "facets": {"statuses": [], "tags": []} if asked.get("facets") == "0" else _facets(matching),
    }
    return ok(page)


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


def _rows(plans: QuerySet[Plan], sort: str) -> QuerySet[Plan]:
    return plans.select_related("status").defer("searchable").order_by(*_SORTS[sort])


def _narrowed(plans: QuerySet[Plan], asked: QueryDict) -> QuerySet[Plan]:
    if keys := list(filter(None, asked.getlist("status"))):
        plans = plans.filter(status__key__in=keys)
    any_tag = Q()
    for tag in list(filter(None, map(str.strip, asked.getlist("tag"))))[:100]:
        any_tag |= Q(tags__contains=f"\n{tag[:300].casefold()}\n")
    return plans.filter(any_tag)


def _counts(plans: QuerySet[Plan]) -> dict[str, int]:
    counted = plans.aggregate(**{f"in_{name}": Count("pk", filter=view) for name, view in _VIEWS.items()})
    return {name or "total": counted[f"in_{name}"] for name in _VIEWS}


def _facets(plans: QuerySet[Plan]) -> dict[str, Any]:
    counts = dict(plans.values_list("status").annotate(Count("pk")))
    statuses = [
        {"status": row.key, "count": counts[row.pk]} | present.status(row)
        for row in Status.objects.filter(pk__in=counts)
    ]
    spelling: dict[str, str] = {}
    tags: Counter[str] = Counter()
    for stored in plans.values_list("document", flat=True).iterator():
        tags.update({spelling.setdefault(tag.casefold(), tag) for tag in documents.load(stored).keywords})
    return {"statuses": statuses, "tags": [{"tag": tag, "count": count} for tag, count in tags.most_common()]}
