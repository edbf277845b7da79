"""Whose work the pages of changes and usage show: a session's or a plan's, or one turn or step of it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import QueryDict

from plans.cache import freshness
from plans.models import PlanSummary
from rabisite.manager import wire
from rabisite.runtime import cleaning, rendering
from rabisite.sessions import catalogue
from rabisite.sessions.models import Span, Spending


@dataclass(frozen=True)
class WorkScope:
    session_id: str = ""  # Beside a plan, it only says where the user came from.
    role_id: str = ""
    plan_id: str = ""
    step_id: str = ""
    turn: int = 0

    @classmethod
    def of(cls, query: QueryDict) -> "WorkScope":
        names = ("sessionId", "roleId", "planId", "stepId")
        session_id, role_id, plan_id, step_id = (
            cleaning.identifier(query.get(each, ""))[: wire.ID_LIMIT] for each in names
        )
        return cls(session_id, role_id, plan_id, step_id, rendering.number(query.get("turn", ""), 0))

    @property
    def is_everything(self) -> bool:
        return not (self.session_id or self.plan_id)

    def query(self, **changes: Any) -> dict[str, Any]:
        """For a link to the whole session or plan, or with `changes` to a part of it."""
        return {"sessionId": self.session_id, "roleId": self.role_id, "planId": self.plan_id} | changes

    def all_spans(self) -> QuerySet[Span]:
        """Those of the whole session or plan."""
        spans = Span.objects.select_related("turn").order_by("started_at", "pk")
        if self.plan_id:
            return spans.of_plan(freshness.read().source, self.plan_id, self.role_id)
        return spans.filter(turn__session_id=self.session_id)

    def includes(self, span: Span) -> bool:
        is_its_turn = not self.turn or (span.turn.session_id, span.turn.number) == (self.session_id, self.turn)
        return is_its_turn and self.step_id in ("", span.step_id)

    def spending(self) -> QuerySet[Spending]:
        """That of the whole session or plan."""
        if self.plan_id:
            return Spending.objects.filter(span__in=self.all_spans().order_by())
        return Spending.objects.filter(session_id=self.session_id) if self.session_id else Spending.objects.all()

    def name(self) -> str:
        if self.plan_id:
            return plan_names([self.plan_id]).get(self.plan_id, self.plan_id)
        return str(catalogue.find(self.session_id) or self.session_id)


def plan_names(plan_ids: list[str]) -> dict[str, str]:
    rows = PlanSummary.objects.filter(source=freshness.read().source, plan_id__in=plan_ids)
    return {each.plan_id: each.summary.name for each in rows}
