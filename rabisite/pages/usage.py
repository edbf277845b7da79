"""The page of tokens and their cost: of everything, or of one session or plan."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from plans.advance import budgets
from plans.cache import freshness
from plans.models import Receipt
from plans.models.advance import TODOS, ReceiptQuerySet
from rabisite.access import callers
from rabisite.manager import wire
from rabisite.pages import day_chart, scopes
from rabisite.pages.scopes import WorkScope
from rabisite.runtime import db, paths, preferences, rendering
from rabisite.sessions import catalogue, topics
from rabisite.sessions.models import Spending, Turn
from rabisite.sessions.usage import counting, totals
from rabisite.sessions.usage.totals import Total

Link = Callable[..., str]

_PERIODS = (7, 30, 90, 365)
_USUAL_PERIOD = 30
_ROWS = 20


@dataclass(frozen=True)
class UsageRow:
    name: str
    total: Total
    address: str = ""


@dataclass(frozen=True)
class UsageTable:
    key: str
    heading: str
    rows: list[UsageRow]


@require_GET
async def usage(request: HttpRequest) -> HttpResponse:
    def link(name: str, **query: Any) -> str:
        return preferences.of(request).link(reverse(name), **query)

    if request.GET.get("part") == "header":
        return await rendering.render(request, "pages/meters/fullest.html")
    days = rendering.number(request.GET.get("days", ""))
    scope, is_owner = WorkScope.of(request.GET), callers.is_owner(request)
    context = await db.read(_read, scope, days if days in _PERIODS else _USUAL_PERIOD, link, is_owner)
    template = "pages/usage_body.html" if rendering.is_fragment(request) else "pages/usage.html"
    return await rendering.render(request, template, context)


def _read(scope: WorkScope, days: int, link: Link, is_owner: bool) -> dict[str, Any]:
    rows, receipts = scope.spending(), Receipt.objects.all()
    if scope.is_everything:
        rows = rows.filter(day__gt=totals.today() - timedelta(days=days))
        receipts = receipts.filter(counted_at__gt=timezone.now() - timedelta(days=days))
        tables = [_by_session(rows, link), _by_plan(rows, link), _by_repository(rows)]
    elif scope.plan_id:
        receipts = receipts.filter(source=freshness.read().source, plan_id=scope.plan_id)
        tables = [_by_step(rows, link, scope), _by_turn(rows, link, is_owner), _by_session(rows, link)]
    else:
        receipts = receipts.filter(session_id=scope.session_id)
        tables = [_by_turn(rows, link, is_owner), _by_plan(rows, link), _by_step(rows, link, scope)]
    by_day = totals.by(rows, "day")
    last = totals.today() if scope.is_everything else max(by_day, default=totals.today())
    return {
        "scope": scope,
        "name": "" if scope.is_everything else scope.name(),
        "days": days,
        "periods": _PERIODS,
        "total": sum(by_day.values(), Total()),
        "chart": day_chart.of(by_day, last, days),
        "tables": [each for each in (*tables, _by_rule(receipts), _by_model(rows)) if each.rows],
        "is_catching_up": counting.is_catching_up(),
        "watched": wire.dump([topics.ANY_SPENDING, topics.ALLOWANCES]),
    }


def _by_session(rows: QuerySet[Spending], link: Link) -> UsageTable:
    sums = totals.by(rows, "session_id", limit=_ROWS)
    named = catalogue.among(sums.keys())
    found = [UsageRow(str(named.get(key, key)), total, link("usage", sessionId=key)) for key, total in sums.items()]
    return UsageTable("sessions", _("Sessions that cost most"), found)


def _by_plan(rows: QuerySet[Spending], link: Link) -> UsageTable:
    planned = rows.filter(span__source=freshness.read().source, span__plan_id__gt="")
    sums = totals.by(planned, "span__role_id", "span__plan_id", limit=_ROWS)
    names = scopes.plan_names([plan_id for _role_id, plan_id in sums])
    found = [
        UsageRow(names.get(plan_id, plan_id), total, link("usage", roleId=role_id, planId=plan_id))
        for (role_id, plan_id), total in sums.items()
    ]
    return UsageTable("plans", _("Plans that cost most"), found)


def _by_repository(rows: QuerySet[Spending]) -> UsageTable:
    found = [UsageRow(key or "—", total) for key, total in totals.by(rows, "repository", limit=_ROWS).items()]
    return UsageTable("repositories", _("By repository"), found)


def _by_model(rows: QuerySet[Spending]) -> UsageTable:
    found = [UsageRow(key or "—", total) for key, total in totals.by(rows, "model", limit=_ROWS).items()]
    return UsageTable("models", _("By model"), found)


def _by_step(rows: QuerySet[Spending], link: Link, scope: WorkScope) -> UsageTable:
    """In the order in which they were begun. A session's own steps are its to-dos."""
    sums = totals.by(rows.filter(span__plan_id=scope.plan_id, span__step_id__gt=""), "span__step_id")
    titles = dict(scope.all_spans().filter(plan_id=scope.plan_id).values_list("step_id", "step_title")) if sums else {}
    found = [
        UsageRow(title or key, sums[key], link("changes", **scope.query(stepId=key)))
        for key, title in titles.items()
        if key in sums
    ]
    return UsageTable("steps", _("By step"), found)


def _by_turn(rows: QuerySet[Spending], link: Link, is_owner: bool) -> UsageTable:
    sums = totals.by(rows, "span__turn")
    found = []
    for turn in Turn.objects.filter(pk__in=rows.values("span__turn")).order_by("-started_at")[: 5 * _ROWS]:
        name = _("Turn %(number)s") % {"number": turn.number}
        if is_owner and turn.title:
            name += f" · {turn.title}"
        found.append(
            UsageRow(name, sums.get(turn.pk, Total()), link("changes", sessionId=turn.session_id, turn=turn.number))
        )
    if None in sums:
        found.append(UsageRow(_("Turns that rabisite did not see"), sums[None]))
    return UsageTable("turns", _("Latest turns"), found)


def _by_rule(receipts: ReceiptQuerySet) -> UsageTable:
    sums: dict[str, Total] = defaultdict(Total)
    for send in budgets.costed(receipts):
        if send.total:
            status = _("Open to-dos") if send.receipt.status == TODOS else send.receipt.status
            sums[f"{paths.workspace_name(send.receipt.workspace)} · {send.receipt.role_id} · {status}"] += send.total
    return UsageTable("rules", _("Turns that rules started"), [UsageRow(*each) for each in sorted(sums.items())])
