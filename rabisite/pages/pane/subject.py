"""What the pane shows of a session, a task or a plan, apart from the conversation."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.http import QueryDict

from plans import topics
from plans.advance import resume_holds
from plans.advance.reasons import Reason
from plans.cache import details
from plans.cache.freshness import Freshness
from plans.inbox import needs, standings
from plans.inbox.needs import Item
from plans.inbox.overview import Overview, SessionRow
from plans.lookup import sessions
from plans.lookup.sessions import SessionPlans
from plans.models import Need, PlanKey, PlanSummary, Task
from plans.panel import page
from plans.panel.page import Panel
from plans.panel.query import PanelQuery
from plans.starting import rows as task_rows
from plans.starting.rows import TaskRow
from rabisite.access import audience
from rabisite.manager import key_of, wire
from rabisite.pages import session_controls
from rabisite.pages.listing import gists, rows, task_gists
from rabisite.pages.listing.rows import Row, Subject
from rabisite.pages.pane import steps
from rabisite.pages.pane.steps import StepList
from rabisite.pages.session_controls import SessionControls
from rabisite.runtime import cleaning, quick_sql
from rabisite.sessions import topics as session_topics
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Session, Spending
from rabisite.sessions.usage import totals
from rabisite.sessions.usage.totals import Total

CONVERSATION, CHANGES, PLAN = "conversation", "changes", "plan"

# The task's own part says why it has not started.
_TOLD_ELSEWHERE = (*rows.OF_THE_SESSION, Need.UNSTARTED)
_RECOUNT_SECONDS = 15


@dataclass(frozen=True)
class ShownNeed:
    item: Item
    words: str
    panel: Panel | None  # of a plan's request, for its form


@dataclass
class Pane:
    subject: Subject
    row: Row
    session: SessionPlans
    task: TaskRow | None
    plan: PlanSummary | None
    controls: SessionControls | None  # only for the owner
    now: datetime
    needs: list[ShownNeed] = field(default_factory=list)

    @property
    def hosted(self) -> Session | None:
        return self.session.hosted

    @property
    def tabs(self) -> list[str]:
        has_conversation = bool(self.hosted and self.hosted.agent.reports_state)
        tabs = [CONVERSATION] if has_conversation or self.task or self.needs else []
        if self.controls:
            tabs.append(CHANGES)
        if self.plan or self.session.id:
            tabs.append(PLAN)
        return tabs

    @property
    def nonces(self) -> list[str]:
        """The keys of its forms, which are new in each drawing."""
        return [each.nonce for each in (self.controls, *(need.panel for need in self.needs)) if each]

    @property
    def can_be_put_away(self) -> bool:
        if self.hosted and self.row.group == Group.WAITING:
            return bool(self.controls) and self.hosted.will_go_on
        return bool(self.controls) and self.row.group in (Group.YOUR_TURN, Group.UNKNOWN, Group.ENDED)

    @property
    def hold(self) -> Reason | None:
        """Why it does not go on yet, although its time has come."""
        return resume_holds.of(self.hosted, self.now) if self.hosted else None

    @property
    def silent_since(self) -> datetime | None:
        return self.hosted.silent_since(self.now) if self.hosted else None

    @property
    def seconds_until_silent(self) -> int | None:
        moment = self.hosted.falls_silent_at if self.hosted else None
        if moment is None or moment <= self.now:
            return None
        return int((moment - self.now).total_seconds()) + 1

    @cached_property
    def steps(self) -> StepList | None:
        if whole := self.plan and self.plan.cached_detail.whole:
            return steps.of_plan(whole)
        return steps.of_todos(self.session.todos)

    @property
    def task_gist(self) -> list[gists.Part]:
        return task_gists.of(self.task) if self.task else []

    @cached_property
    def used(self) -> Total | None:
        if not (self.hosted and quick_sql.has_rows(Spending, session_id=self.session.id)):
            return None
        return totals.of_sessions([self.session.id]).get(self.session.id)

    @property
    def changes_version(self) -> str:
        """Counting the changes of a running turn takes a snapshot, so that is done only now and then."""
        assert self.hosted
        version: list[object] = [self.hosted.reported, self.hosted.ended_seq, self.hosted.asked_at]
        if self.hosted.reported == Session.State.BUSY:
            version.append(self.now.timestamp() // _RECOUNT_SECONDS)
        return key_of(version)[:12]

    @property
    def watched(self) -> str:
        of_a_session = (
            session_topics.session,
            session_topics.transcript,
            session_topics.message,
            session_topics.spending,
            session_topics.activity,
        )
        found = [topic(self.session.id) for topic in of_a_session]
        plans = {each.ids for each in self.session.current}
        if self.subject.plan:
            plans.add(self.subject.plan)
        if self.plan:
            plans.add(self.plan.key[1:])
        found += [topic(*ids) for ids in sorted(plans) for topic in (topics.plan, topics.detail)]
        return wire.dump([*found, topics.LISTING, topics.RECEIPTS])


def subject_in(query: QueryDict) -> Subject | None:
    names = ("sessionId", "roleId", "planId", "repeatId")
    subject = Subject(*(cleaning.identifier(query.get(name, ""))[: wire.ID_LIMIT] for name in names))
    return subject if subject.session_id or subject.plan_id or subject.repeat_id else None


def load(subject: Subject, state: Freshness, now: datetime, *, is_first: bool) -> Pane | None:
    """None if nothing is known of it. A first drawing takes its state from the list, if that is still current."""
    task = _task_of(subject, state.source)
    session_id = subject.session_id
    if task and task.is_its_session:
        session_id = task.task.session_id
    session = sessions.described(state.source, session_id)
    hosted = session.hosted
    plan = _plan_of(subject, session, task, state.source)
    if not (hosted or task or plan or session.plans or session.role_id):
        return None
    controls = None
    if hosted and audience.is_owner():
        controls = session_controls.of(hosted, now)
    known = standings.kept(state.source, session_id) if is_first else None
    if known is None:
        overview = Overview(state.source, now)
        known = overview.standings_of({session_id: overview.group_of(session_id)})
    found = SessionRow(session, known.groups[session_id], known.held_by(session_id))
    items = needs.described(state.source, known.needs_of(session_id, subject.plan))

    # The row is the one that the list has for it, so that both show one state.
    held = {each.key for each in found.needs}
    named = subject.plan or ("", session_id)
    loose = [each for each in items if each.subject == named and each.key not in held]
    if loose and loose[0].kind != Need.UNSTARTED:
        row = rows.of_need(loose[0])
    elif task and (not task.is_its_session or (subject.plan and task.is_put_away)):
        row = rows.of_task(task)
    elif session_id:
        row = rows.of_session(found, controls.requests if controls else [], task, state, now)
    else:
        assert plan
        row = Row(subject, rows.NEEDS, "", "", plan.summary.name, [])
    pane = Pane(subject, row, session, task, plan, controls, now)
    pane.needs = [_shown(each) for each in items if _is_told_here(each, controls)]
    return pane


def _task_of(subject: Subject, source: str) -> TaskRow | None:
    if subject.plan:
        return task_rows.at(PlanKey(source, *subject.plan))
    if not quick_sql.has_rows(Task, source=source, session_id=subject.session_id):
        return None
    return task_rows.of_sessions(source, [subject.session_id]).get(subject.session_id)


def _plan_of(subject: Subject, session: SessionPlans, task: TaskRow | None, source: str) -> PlanSummary | None:
    if subject.plan:
        return details.find(PlanKey(source, *subject.plan))
    if session.main and session.main.plan.is_current:
        return details.find(PlanKey(source, *session.main.ids))
    return task.plan if task else None


def _is_told_here(item: Item, controls: SessionControls | None) -> bool:
    if item.kind == Need.UNDELIVERED and controls:
        return not any(delivery.is_stuck for _message, delivery in controls.outbox)
    return item.kind not in _TOLD_ELSEWHERE


def _shown(item: Item) -> ShownNeed:
    panel = None
    if item.kind in needs.REQUESTS:
        panel = page.load(PanelQuery(item.query["sessionId"], item.subject))
    return ShownNeed(item, gists.explanation_of(item), panel)
