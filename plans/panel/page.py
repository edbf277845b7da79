"""What one panel shows, worked out from the cache."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.http import HttpRequest
from django.utils import timezone

from plans import topics
from plans.advance import cases
from plans.advance.verdicts import Eligibility
from plans.archive import display
from plans.cache import details, freshness, history
from plans.cache.freshness import Freshness
from plans.feedback import delivery, request_log
from plans.feedback.standing import StepRequests, standing_of
from plans.lookup import sessions
from plans.lookup.sessions import BoundPlan, SessionPlans
from plans.models import ArchiveItem, Persona, PlanDetail, PlanEdit, PlanKey, PlanSummary, Receipt, Stall, Submission
from plans.panel import addressee, deliveries, step_marks, stopped_session, thread
from plans.panel.addressee import Addressee
from plans.panel.deliveries import Delivery
from plans.panel.step_marks import StepMark
from rabisite import manager
from rabisite.host import catalogue
from rabisite.host import models as host
from rabisite.manager import Problem, key_of, wire
from rabisite.runtime import cleaning, quick_sql, rendering

LISTED = 50  # rows in each list of plans, until the user asks for all

_RECEIPTS = 500
_COMMENTS, _MORE_COMMENTS = 20, 200
_STEP_TEXT = 8000  # With more characters than this in all its steps, a folded step is drawn only when it is opened.


@dataclass(frozen=True)
class PanelQuery:
    """What a request asks to see."""

    session_id: str = ""
    named: tuple[str, str] | None = None  # (persona, plan)
    # The plan that the page already shows. It stays while it is current, or while `held` by a draft.
    shown: tuple[str, str] | None = None
    held: bool = False
    history: bool = False
    everything: bool = False
    comments: int = 0  # how many of the thread to draw, if more than at first
    open_steps: tuple[str, ...] = ()

    @classmethod
    def of(cls, request: HttpRequest) -> "PanelQuery":
        def given(name: str) -> str:
            return cleaning.identifier(request.GET.get(name) or request.POST.get(name, ""))

        def pair(role: str, plan: str) -> tuple[str, str] | None:
            return (given(role), given(plan)) if given(plan) else None

        return cls(
            session_id=given("sessionId"),
            named=pair("roleId", "planId"),
            shown=pair("shownRole", "shownPlan"),
            held=bool(given("held")),
            history=bool(given("history")),
            everything=bool(given("all")),
            comments=rendering.number(given("comments"), 0),
            open_steps=tuple(sorted({*request.GET.getlist("step"), *request.POST.getlist("step")})),
        )

    @property
    def parameters(self) -> dict[str, str]:
        """The part that says which page this is."""
        role_id, plan_id = self.named or ("", "")
        return {
            "sessionId": self.session_id,
            "roleId": role_id,
            "planId": plan_id,
            "all": "1" if self.everything else "",
            "comments": str(self.comments or ""),
        }

    @property
    def is_too_long(self) -> bool:
        return max(map(len, (self.session_id, *(self.named or ())))) > wire.ID_LIMIT


@dataclass(frozen=True)
class PlanView:
    """The plan that is drawn in full."""

    row: PlanSummary
    unconfirmed: list[Submission]
    now: datetime
    hosted: dict[str, host.Session]  # Its sessions, where a host has them.
    archived: list[ArchiveItem]
    query: PanelQuery
    addressee: Addressee | None

    @cached_property
    def detail(self) -> PlanDetail:
        return self.row.cached_detail

    @property
    def whole(self) -> wire.Plan | None:
        return self.detail.whole

    @cached_property
    def plan(self) -> wire.Plan | wire.Summary:
        """The freshest that is known of it: a summary may be ahead of the detail."""
        summary, whole = self.row.summary, self.whole
        return whole if whole and whole.updated_at >= summary.updated_at else summary

    @property
    def problem(self) -> Problem | None:
        return Problem.load(self.detail.problem)

    @property
    def tag(self) -> str:
        """A short hash of the plan's key, for element ids and the keys of drafts."""
        return key_of(self.row.key)[:12]

    @cached_property
    def standing(self) -> StepRequests | None:
        return standing_of(self.whole, self.detail.feedback) if self.whole else None

    @property
    def answer_tag(self) -> str:
        """Each step has a form of its own, so that what was typed for one is never sent for another."""
        return key_of(self.row.key, self.standing.ask.step_id if self.standing else "")[:12]

    @cached_property
    def messages(self) -> dict[str, host.Message]:
        """Those of the latest comments, and of any earlier one that has not arrived."""
        if not (self.detail.feedback or self.latest_edit):
            return {}
        return delivery.messages_of(self.row.key, among_the_received=[each.id for each in self._latest])

    @cached_property
    def _latest(self) -> list[wire.Feedback]:
        answer = self.standing.answer if self.standing else None
        return [*self.detail.feedback[: max(self.query.comments, _COMMENTS)], *filter(None, [answer])]

    @cached_property
    def thread(self) -> "list[thread.ThreadEntry]":
        """What did not reach the agent stays in sight, however old it is."""
        wanted = {*(each.id for each in self._latest), *self.messages}
        drawn = [each for each in self.detail.feedback if each.id in wanted or each.delivery_status == "failed"]
        return thread.entries(self.row.key, drawn, self.detail.feedback, self.messages, self.now)

    @property
    def told_directly(self) -> list[tuple[host.Message, Delivery]]:
        """Messages that are not in the Manager's thread, until the model has them."""
        in_thread = {each.id for each in self.detail.feedback}
        found = [each for name, each in self.messages.items() if name not in in_thread]
        hosted = catalogue.among({each.session_id for each in found})
        return [(each, deliveries.of_message(each, hosted.get(each.session_id), self.now)) for each in found]

    @cached_property
    def latest_edit(self) -> PlanEdit | None:
        return PlanEdit.latest_of(self.row.key)

    @property
    def undoable_edit(self) -> PlanEdit | None:
        return self.latest_edit if self.latest_edit and self.latest_edit.is_recent(self.now) else None

    @property
    def earlier_comments(self) -> int:
        return len(self.detail.feedback) - len(self.thread)

    @property
    def more_comments(self) -> int:
        return max(self.query.comments, _COMMENTS) + _MORE_COMMENTS

    @property
    def answer_delivery(self) -> Delivery | None:
        answer = self.standing.answer if self.standing else None
        return next((each.delivery for each in self.thread if each.record is answer), None)

    @cached_property
    def dropped_gates(self) -> list[host.Request]:
        if not quick_sql.has_rows(host.Request, **self.row.key._asdict(), needs_notice=True):
            return []
        return list(request_log.of(self.row.key).filter(needs_notice=True))

    @property
    def agents(self) -> list[tuple[str, wire.Binding, wire.AgentState, host.Session | None]]:
        """Each bound session with its state as the Manager reports it, and as its own host does."""
        direct = {key: each for key, each in self.hosted.items() if each.host.driver.can_trace}
        return [
            (kind, each, getattr(self.detail.agents, f"{kind}_agent"), direct.get(each.session_id))
            for kind, each in self.plan.bindings.items()
        ]

    @cached_property
    def stall(self) -> Stall | None:
        return quick_sql.first(Stall, **self.row.key._asdict(), is_holding=True)

    @cached_property
    def waiting(self) -> Eligibility | None:
        return cases.why_waiting(self.row)

    @property
    def seconds_until_resumed(self) -> int | None:
        retry_at = self.waiting.retry_at if self.waiting else None
        return int((retry_at - self.now).total_seconds()) + 1 if retry_at else None

    @cached_property
    def doubts(self) -> list[Receipt]:
        return quick_sql.rows(Receipt, **self.row.key._asdict(), state=Receipt.State.UNCERTAIN.value)

    @cached_property
    def receipts(self) -> list[Receipt]:
        if not quick_sql.has_rows(Receipt, **self.row.key._asdict()):
            return []
        return list(Receipt.objects.filter(**self.row.key._asdict())[:_RECEIPTS])

    @cached_property
    def changes(self) -> dict[str, list[wire.Resource]]:
        return display.changes_by_step(self.whole, self.archived) if self.whole else {}

    @property
    def steps(self) -> list[tuple[wire.Step, StepMark, list[wire.Resource], bool]]:
        """Each with its mark, its files, and whether its body is left until it is opened."""
        if self.whole is None:
            return []
        is_long = sum(len(each.detail) for each in self.whole.steps) > _STEP_TEXT
        wanted = {self.whole.current_step_id, *self.query.open_steps}
        found = []
        for step in self.whole.steps:
            mark = step_marks.of(self.whole, step, self.detail.feedback)
            found.append((step, mark, self.changes.get(step.id, []), is_long and step.id not in wanted))
        return found

    @property
    def loose_changes(self) -> list[wire.Resource]:
        return self.changes.get("", [])

    @property
    def unarchived(self) -> list[ArchiveItem]:
        return display.unfinished(self.archived)

    @property
    def task_session(self) -> host.Session | None:
        return self.hosted.get(self.plan.task_binding.session_id) if self.plan.task_binding else None

    @cached_property
    def asleep(self) -> "stopped_session.StoppedSession | None":
        return stopped_session.of(self.task_session, self.messages.values())

    @property
    def is_overdue(self) -> bool:
        due = (self.whole or self.plan).due
        return bool(due and due < self.now and self.plan.is_current)

    @property
    def history(self) -> history.History | None:
        return history.of(self.detail)


@dataclass(frozen=True)
class Panel:
    query: PanelQuery
    state: Freshness
    session: SessionPlans
    shown: PlanView | None
    nonce: str = field(default_factory=lambda: secrets.token_hex(12))

    @cached_property
    def _rest(self) -> tuple[list[BoundPlan], list[BoundPlan]]:
        drawn = self.shown.row.key[1:] if self.shown else None
        current = {(each.role_id, each.plan.id) for each in self.session.current}
        rest = [each for each in self.session.plans if (each.role_id, each.plan.id) != drawn]
        return (
            [each for each in rest if (each.role_id, each.plan.id) in current],
            [each for each in rest if (each.role_id, each.plan.id) not in current],
        )

    @property
    def current(self) -> list[BoundPlan]:
        return self._rest[0]

    @property
    def others(self) -> list[BoundPlan]:
        return self._rest[1]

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
        plan = self.shown.row.key[1:] if self.shown else self.query.named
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
    current = [(each.role_id, each.plan.id) for each in session.current]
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
    others = {(each.role_id, each.plan.id) for each in session.plans if not each.plan.is_current}
    if not (others and quick_sql.has_rows(PlanEdit, source=source)):
        return None
    edits = PlanEdit.objects.filter(source=source, at__gt=timezone.now() - PlanEdit.UNDO_OFFERED).order_by("-pk")
    for role_id, plan_id, at in edits.values_list("role_id", "plan_id", "at"):
        if (role_id, plan_id) in others:
            is_over = any((manager.moment(each.plan.created_at) or at) > at for each in session.current)
            return None if is_over else (role_id, plan_id)
    return None
