"""Which plans a session is on, from the cache alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from django.core.paginator import Page, Paginator
from django.db import connection
from django.db.models import F, Max

from plans.cache.freshness import Freshness
from plans.models import PlanBinding, PlanSummary, SessionBinding
from rabisite.manager import wire

PAGE_SIZE = 50


@dataclass(frozen=True, slots=True)
class Bound:
    """A plan, as a list shows it."""

    role_id: str
    plan: wire.Summary


@dataclass(frozen=True)
class Session:
    id: str
    role_id: str  # Its persona binding, if it has one.
    plans: list[Bound]  # Of every view and persona, most pressing first.
    cwd: str = ""

    @property
    def bindings(self) -> list[wire.Binding]:
        named = (binding for bound in self.plans for binding in bound.plan.bindings.values())
        return [binding for binding in named if binding.session_id == self.id]

    @property
    def title(self) -> str:
        return next((binding.session_title for binding in self.bindings if binding.session_title), "")

    @property
    def workspace(self) -> str:
        return next((binding.workspace for binding in self.bindings if binding.workspace), self.cwd)

    @property
    def current(self) -> list[Bound]:
        """With a persona binding, only that persona's plans count."""
        return [each for each in self.plans if each.plan.is_current and self.role_id in ("", each.role_id)]

    def searched(self, state: Freshness) -> list[str]:
        """The personas that must have been read before "it has no plan" is true."""
        return [self.role_id] if self.role_id else list(state.personas)


def one(source: str, session_id: str) -> Session:
    # Written out for speed, like `freshness.read`.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT role_id, workspace FROM plans_sessionbinding WHERE source = %s AND session_id = %s",
            [source, session_id],
        )
        role_id, cwd = cursor.fetchone() or ("", "")
        # The source is compared below: given it, SQLite would walk all its plans instead of the session's few.
        cursor.execute(
            "SELECT source, role_id, body FROM plans_plansummary"
            " WHERE id IN (SELECT plan_id FROM plans_planbinding WHERE session_id = %s)",
            [session_id],
        )
        plans = [Bound(role, wire.load(body, wire.Summary)) for of, role, body in cursor.fetchall() if of == source]
    return Session(session_id, role_id, _ordered(plans), cwd)


def with_plans(source: str) -> Iterator[Session]:
    """Every session that a plan names, one at a time, and without its persona binding."""
    bindings = PlanBinding.objects.filter(plan__source=source).order_by("session_id")
    rows = bindings.values_list("session_id", "plan__role_id", "plan__body").iterator(chunk_size=500)
    for session_id, its in groupby(rows, key=itemgetter(0)):
        plans = [Bound(role_id, wire.load(body, wire.Summary)) for _, role_id, body in its]
        yield Session(session_id, "", _ordered(plans))


def _ordered(plans: list[Bound]) -> list[Bound]:
    plans.sort(key=lambda each: (each.role_id, each.plan.id))
    plans.sort(key=lambda each: each.plan.updated_at, reverse=True)
    return sorted(plans, key=lambda each: (not each.plan.is_current, each.plan.presentation.status_level))


def page_of(source: str, number: int) -> "Page[Any]":
    """Every bound session, the most recently active first."""
    planned = PlanBinding.objects.filter(plan__source=source).values_list("session_id")
    with_plan = planned.annotate(at=Max("plan__updated_at")).order_by(F("at").desc(nulls_last=True), "session_id")
    persona_only = SessionBinding.objects.filter(source=source).values_list("session_id", flat=True)
    ids = list(dict.fromkeys([*(session_id for session_id, _ in with_plan), *persona_only]))
    page = Paginator(ids, PAGE_SIZE).get_page(number)
    page.object_list = [one(source, session_id) for session_id in page.object_list]
    return page
