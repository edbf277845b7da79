"""What the panel says of a session's and a plan's cost and changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date

from django import template

from plans.models import PlanSummary
from rabisite.manager import wire
from rabisite.pages import day_chart
from rabisite.pages.day_chart import DayChart
from rabisite.pages.scopes import WorkScope
from rabisite.runtime import quick_sql
from rabisite.sessions import topics
from rabisite.sessions.models import Span, Spending, Turn
from rabisite.sessions.usage import totals
from rabisite.sessions.usage.totals import Total

register = template.Library()

_DAYS = 14


@dataclass(frozen=True)
class WorkLine:
    scope: WorkScope
    total: Total
    has_turns: bool


@dataclass(frozen=True)
class WorkSummary:
    lines: list[WorkLine]
    chart: DayChart | None
    watched: str


@register.simple_tag
def work_summary(session_id: str, plan: PlanSummary | None) -> WorkSummary:
    """The chart is the plan's, or else the session's."""
    wanted = []
    if plan and quick_sql.has_rows(Span, plan_id=plan.plan_id):
        wanted.append(WorkScope(session_id, plan.role_id, plan.plan_id))
    if session_id and any(quick_sql.has_rows(each, session_id=session_id) for each in (Turn, Spending)):
        wanted.append(WorkScope(session_id))
    lines, chart = [], None
    for scope in wanted:
        by_day, has_turns = totals.by(scope.spending(), "day"), scope.all_spans().exists()
        if by_day or has_turns:
            lines.append(WorkLine(scope, sum(by_day.values(), Total()), has_turns))
        if by_day and not chart:
            chart = _chart_of(by_day)
    return WorkSummary(lines, chart, wire.dump([topics.spending(session_id)]))


def _chart_of(by_day: Mapping[date, Total]) -> DayChart | None:
    """One bar would say no more than the line above it."""
    chart = day_chart.of(by_day, max(by_day), _DAYS)
    if sum(bool(bar.height) for bar in chart.bars) < 2:
        return None
    return chart
