"""Which plan a panel shows, and what stands around it."""

import secrets
from dataclasses import dataclass, field
from functools import cached_property

from django.utils import timezone

from plans import topics
from plans.cache import details, freshness
from plans.cache.freshness import Freshness
from plans.lookup import sessions
from plans.lookup.sessions import BoundPlan, SessionPlans
from plans.models import ArchiveItem, Persona, PlanEdit, PlanKey, PlanSummary, Submission
from plans.panel import addressee
from plans.panel.plan_view import PlanView
from plans.panel.query import PanelQuery
from rabisite import manager
from rabisite.manager import wire
from rabisite.runtime import quick_sql
from rabisite.sessions import catalogue
from rabisite.sessions import models as host

LISTED = 50  # rows in each list of plans, until the user asks for all

_SESSIONS_OFFERED = 8


@dataclass(frozen=True)
class Panel:
    query: PanelQuery
    state: Freshness
    session: SessionPlans
    shown: PlanView | None
    nonce: str = field(default_factory=lambda: secrets.token_hex(12))

    @cached_property
    def current(self) -> list[BoundPlan]:
        return [each for each in self.session.current if each.ids != self._shown_ids]

    @cached_property
    def others(self) -> list[BoundPlan]:
        elsewhere = {self._shown_ids, *(each.ids for each in self.current)}
        return [each for each in self.session.plans if each.ids not in elsewhere]

    @cached_property
    def _shown_ids(self) -> tuple[str, str] | None:
        return self.shown.row.key[1:] if self.shown else None

    @property
    def asking_elsewhere(self) -> BoundPlan | None:
        """A current plan of the session that waits for the user while another plan is on screen."""
        return next((each for each in self.current if self.shown and each.plan.presentation.approval.enabled), None)

    @property
    def list_limit(self) -> int | None:
        return None if self.query.everything else LISTED

    @property
    def list_slice(self) -> str:
        return f":{self.list_limit or ''}"

    @property
    def personas(self) -> list[Persona]:
        return [persona for persona in self.state.personas.values() if persona.listed]

    @cached_property
    def branches_with_plans(self) -> list[host.Session]:
        return sessions.branches_with_plans(self.state.source, self.session.id) if self.session.hosted else []

    @cached_property
    def attachable_sessions(self) -> list[SessionPlans]:
        return sessions.recent(self.state.source)

    @property
    def recent_sessions(self) -> list[SessionPlans]:
        return self.attachable_sessions[:_SESSIONS_OFFERED]

    @property
    def is_whole(self) -> bool:
        """Whether every persona that could have a plan for this session has been read."""
        return self.state.has_read(self.session.searched(self.state))

    @property
    def lacking(self) -> str:
        """What is missing when there is no plan to draw or to list."""
        if self.query.is_too_long:
            return "too-long"
        if not (self.query.session_id or self.query.named):
            return "no-session"
        if self.state.unreachable and not (self.is_whole and self.session.role_id and not self.query.named):
            return "unreachable"
        if not self.is_whole:
            return "incomplete" if self.state.problem else "scanning"
        if self.query.named:
            return "not-found"
        return "no-plan" if self.session.role_id or self.session.plans else "unbound"

    @property
    def unrouted(self) -> str:
        """The persona in question, if it has no route to deliver feedback through."""
        role_id = self.shown.row.role_id if self.shown else self.session.role_id
        return role_id if self.state.link.listed and not self.state.route_of(role_id) else ""

    @property
    def watched(self) -> str:
        plan = self._shown_ids or self.query.named
        found = [topics.plan(*plan), topics.detail(*plan)] if plan else []
        named = {self.query.session_id[: wire.ID_LIMIT], *(self.shown.hosted if self.shown else ())}
        return wire.dump([*found, topics.RELEASED, *map(topics.session, sorted(named))])


def load(query: PanelQuery) -> Panel:
    state, now = freshness.read(), timezone.now()
    session = sessions.described(state.source, query.session_id) if query.session_id else SessionPlans("", "", [])
    row = _choose(query, state, session)
    bound = [each.session_id for each in row.summary.bindings.values()] if row else []
    hosted = catalogue.among(set(bound) - {session.id}) | ({session.id: session.hosted} if session.hosted else {})
    if row is None:
        return Panel(query, state, session, None)
    unconfirmed, files = [], []
    if quick_sql.has_rows(Submission, **row.key._asdict()):
        unconfirmed = [each for each in Submission.objects.of_plan(row.key).unsettled() if each.is_uncertain(now)]
    if quick_sql.has_rows(ArchiveItem, source=row.source) or quick_sql.has_rows(ArchiveItem, session_id=session.id):
        files = list(ArchiveItem.objects.for_panel(row.key, session.id))
    bound_sessions = {key: hosted[key] for key in bound if key in hosted}
    to = addressee.of(row.summary, session.id, hosted)
    return Panel(query, state, session, PlanView(row, unconfirmed, now, bound_sessions, files, query, to))


def chosen(query: PanelQuery) -> tuple[Freshness, PlanSummary | None]:
    """Only the plan that `load` would show."""
    state = freshness.read()
    session = SessionPlans("", "", [])
    if query.session_id and not query.named:
        session = sessions.one(state.source, query.session_id)
        if not session.plans:  # A fork shows those of another session.
            session = sessions.described(state.source, query.session_id)
    return state, _choose(query, state, session)


def _choose(query: PanelQuery, state: Freshness, session: SessionPlans) -> PlanSummary | None:
    current = [each.ids for each in session.current]
    if query.named:
        role_id, plan_id = query.named
        roles = [role_id] if role_id else list(state.personas)
        candidates = [(each, plan_id) for each in roles]
    else:
        set_aside = _just_set_aside(state.source, session)
        stays = query.held or query.shown in current or query.shown == set_aside
        candidates = [query.shown] if query.shown and stays else []
        candidates += current if len(current) == 1 else []
        candidates += [set_aside] if set_aside and not current else []
    return next(filter(None, (details.find(PlanKey(state.source, *each)) for each in candidates)), None)


def _just_set_aside(source: str, session: SessionPlans) -> tuple[str, str] | None:
    """A plan that a person has paused or ended stays in sight with its Undo, until the session has a new one."""
    others = {each.ids for each in session.plans if not each.plan.is_current}
    if not others:
        return None
    edits = PlanEdit.objects.filter(source=source, at__gt=timezone.now() - PlanEdit.UNDO_OFFERED).order_by("-pk")
    for role_id, plan_id, at in edits.values_list("role_id", "plan_id", "at"):
        if (role_id, plan_id) in others:
            is_over = any((manager.moment(each.plan.created_at) or at) > at for each in session.current)
            return None if is_over else (role_id, plan_id)
    return None
