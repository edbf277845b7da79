"""Which plans a session is on, from the cache alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter

from django.db import connection
from django.db.models import F, Window
from django.db.models.functions import RowNumber

from plans.cache.freshness import Freshness
from plans.lookup import naming
from plans.models import FormerBinding, PlanBinding, SessionBinding
from rabisite.manager import wire
from rabisite.runtime import quick_sql
from rabisite.sessions import catalogue
from rabisite.sessions import models as host
from rabisite.sessions.todos import TodoList

_PLANS_IN_A_LIST = 8  # A secretary may have thousands, and a row needs only the first few.
_RECENT = 20


@dataclass(frozen=True, slots=True)
class BoundPlan:
    """A plan, as a list shows it."""

    role_id: str
    plan: wire.Summary
    step_title: str = ""
    done_steps: int | None = None
    steps: int | None = None

    @property
    def ids(self) -> tuple[str, str]:
        return self.role_id, self.plan.id


@dataclass(frozen=True)
class SessionPlans:
    id: str
    role_id: str  # Its persona binding, if it has one.
    plans: list[BoundPlan]  # Of every view and persona, most pressing first.
    cwd: str = ""
    hosted: host.Session | None = None  # What its host says of it.
    former: wire.Binding | None = None  # What a plan said of it before it was detached.

    @property
    def bindings(self) -> list[wire.Binding]:
        named = (binding for bound in self.plans for binding in bound.plan.bindings.values())
        return [binding for binding in (*named, self.former) if binding and binding.session_id == self.id]

    @property
    def title(self) -> str:
        if self.hosted is None or self.hosted.hides_its_title:
            return self.public_title
        return self.hosted.title or self._title_in_plans

    @property
    def public_title(self) -> str:
        """For a text that is stored, or that others get."""
        if self.hosted is None:
            return self._title_in_plans
        return (self.hosted.is_named and self.hosted.stored_title) or self._title_in_plans or self.hosted.public_title

    @property
    def _title_in_plans(self) -> str:
        return next(filter(None, (binding.session_title for binding in self.bindings)), "")

    @property
    def name(self) -> str:
        return naming.short_title(self.title, bound=bool(self.plans)) or self.id

    @property
    def workspace(self) -> str:
        given = (binding.workspace for binding in self.bindings)
        return next(filter(None, [*given, self.cwd, self.hosted.cwd if self.hosted else ""]), "")

    @property
    def current(self) -> list[BoundPlan]:
        """With a persona binding, only that persona's plans count."""
        return [each for each in self.plans if each.plan.is_current and self.role_id in ("", each.role_id)]

    @property
    def main(self) -> BoundPlan | None:
        """The plan that represents the session in lists: its only current plan, or without any its latest."""
        if self.current:
            return self.current[0] if len(self.current) == 1 else None
        return max(self.plans, key=lambda each: each.plan.updated_at, default=None)

    @property
    def todos(self) -> TodoList:
        """The agent's own list, where no current plan stands for the session."""
        return self.hosted.todos if self.hosted and not self.current else TodoList()

    def searched(self, state: Freshness) -> list[str]:
        """The personas that must have been read before "it has no plan" is true."""
        return [self.role_id] if self.role_id else list(state.personas)


def one(source: str, session_id: str) -> SessionPlans:
    # Written in SQL, because `plan-panel` would miss its target with the ORM building these.
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT role_id, workspace FROM plans_sessionbinding WHERE source = %s AND session_id = %s",
            [source, session_id],
        )
        role_id, cwd = cursor.fetchone() or ("", "")
        cursor.execute(
            "SELECT role_id, body FROM plans_plansummary"
            " WHERE id IN (SELECT plan_id FROM plans_planbinding WHERE source = %s AND session_id = %s)",
            [source, session_id],
        )
        plans = [BoundPlan(role, wire.load(body, wire.Summary)) for role, body in cursor.fetchall()]
    return SessionPlans(session_id, role_id, _ordered(plans), cwd)


def many(source: str, session_ids: Sequence[str], limit: int = _PLANS_IN_A_LIST) -> dict[str, SessionPlans]:
    """These sessions with their first few plans and the progress of each, in three queries."""
    personas = SessionBinding.objects.filter(source=source, session_id__in=session_ids)
    found = {each: SessionPlans(each, "", []) for each in session_ids}
    found |= {each.session_id: SessionPlans(each.session_id, each.role_id, [], each.workspace) for each in personas}
    for former in FormerBinding.objects.filter(source=source, session_id__in=session_ids):
        found[former.session_id] = replace(found[former.session_id], former=former.binding)
    order = ("-is_current", "rank", "-updated_at")
    bindings = PlanBinding.objects.filter(source=source, session_id__in=session_ids)
    first = bindings.annotate(place=Window(RowNumber(), partition_by=F("session_id"), order_by=order))
    wanted = PlanBinding.objects.filter(pk__in=first.filter(place__lte=limit).values("pk")).order_by(*order)
    progress = [f"plan__listing__{name}" for name in ("step_title", "done_steps", "steps")]
    for session_id, role_id, body, *rest in wanted.values_list("session_id", "plan__role_id", "plan__body", *progress):
        found[session_id].plans.append(BoundPlan(role_id, wire.load(body, wire.Summary), *rest))
    return found


def with_hosts(source: str, found: dict[str, SessionPlans]) -> dict[str, SessionPlans]:
    """With what their hosts say. A fork that has no plan yet shows those of the session that it came from."""
    hosted = catalogue.among(found.keys())
    found = found | {key: replace(found[key], hosted=row) for key, row in hosted.items()}
    origins = {key: catalogue.origins_of(row) for key, row in hosted.items() if row.plans_from and not found[key].plans}
    shared = many(source, [each for line in origins.values() for each in line]) if origins else {}
    for key, line in origins.items():
        found[key] = replace(found[key], plans=next((shared[each].plans for each in line if shared[each].plans), []))
    return found


def among_those_with_plans(source: str, session_ids: Sequence[str]) -> set[str]:
    bound = PlanBinding.objects.filter(source=source, session_id__in=session_ids)
    return set(bound.values_list("session_id", flat=True))


def branches_with_plans(source: str, session_id: str) -> list[host.Session]:
    """Where a session's plan may have gone."""
    branches = catalogue.branches_of([session_id])
    with_plans = among_those_with_plans(source, [each.session_id for each in branches])
    return [each for each in branches if each.session_id in with_plans]


def described(source: str, session_id: str) -> SessionPlans:
    """`one`, with all that its host and its former plans say of it."""
    found = one(source, session_id)
    if quick_sql.has_rows(host.Session, session_id=session_id):
        found = with_hosts(source, {session_id: found})[session_id]
    if found.plans:
        return found
    former = FormerBinding.objects.filter(source=source, session_id=session_id).first()
    return replace(found, former=former.binding) if former else found


def recent(source: str) -> list[SessionPlans]:
    """The sessions that a plan could be attached to: those just detached, then those lately at work."""
    detached = FormerBinding.objects.filter(source=source).order_by("-saved_at")
    at_work = catalogue.rows().filter(is_blank=False).exclude(reported=host.Session.State.ARCHIVED)
    latest = (detached, at_work.order_by(F("updated_at").desc(nulls_last=True)))
    ids = [each for rows in latest for each in rows.values_list("session_id", flat=True)[:_RECENT]]
    return list(with_hosts(source, many(source, ids)).values())


def with_plans(source: str) -> Iterator[SessionPlans]:
    """Every session that a plan names, one at a time, and without its persona binding."""
    bindings = PlanBinding.objects.filter(source=source).order_by("session_id")
    rows = bindings.values_list("session_id", "plan__role_id", "plan__body").iterator(chunk_size=500)
    for session_id, of_session in groupby(rows, key=itemgetter(0)):
        plans = [BoundPlan(role_id, wire.load(body, wire.Summary)) for _, role_id, body in of_session]
        yield SessionPlans(session_id, "", _ordered(plans))


def _ordered(plans: list[BoundPlan]) -> list[BoundPlan]:
    plans.sort(key=lambda each: each.ids)
    plans.sort(key=lambda each: each.plan.updated_at, reverse=True)
    return sorted(plans, key=lambda each: (not each.plan.is_current, each.plan.presentation.rank))
