"""The plan that a panel draws in full, worked out from the cache."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from plans.advance import cases
from plans.advance.verdicts import Eligibility
from plans.cache import history
from plans.feedback import delivery, request_log
from plans.feedback.standing import StepRequests, standing_of
from plans.lookup import asking
from plans.models import ArchiveItem, PlanDetail, PlanEdit, PlanRequest, PlanSummary, Receipt, Stall, Submission
from plans.panel import deliveries, step_marks, stopped_session, thread
from plans.panel.addressee import Addressee
from plans.panel.deliveries import Delivery
from plans.panel.query import PanelQuery
from plans.panel.step_marks import StepMark
from plans.starting import standstill
from rabisite.manager import Problem, key_of, wire
from rabisite.runtime import quick_sql
from rabisite.sessions import catalogue
from rabisite.sessions import models as host

_RECEIPTS = 500
_COMMENTS, _MORE_COMMENTS = 20, 200
_STEP_TEXT = 8000  # With more characters than this in all its steps, a folded step is drawn only when it is opened.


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
    def dropped_gates(self) -> list[PlanRequest]:
        if not quick_sql.has_rows(PlanRequest, **self.row.key._asdict(), needs_notice=True):
            return []
        return list(request_log.of(self.row.key).filter(needs_notice=True))

    @property
    def agents(self) -> list[tuple[str, wire.Binding, wire.AgentState, host.Session | None]]:
        """Each bound session with its state as the Manager reports it, and as its own host does."""
        direct = {key: each for key, each in self.hosted.items() if _speaks_for_itself(each)}
        return [
            (kind, each, getattr(self.detail.agents, f"{kind}_agent"), direct.get(each.session_id))
            for kind, each in self.plan.bindings.items()
        ]

    @cached_property
    def blocked(self) -> set[str]:
        """Those of its sessions that a plan's request holds up. It may be another plan's."""
        return asking.blocked_among(self.row.source, self.hosted.values(), self.now)

    @property
    def standstills(self) -> dict[tuple[str, str], standstill.Standstill]:
        return standstill.among(self.row.source, [(self.row.role_id, self.plan)], self.now, self.hosted)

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
        if not self.receipts:
            return []
        return list(Receipt.objects.uncertain().filter(**self.row.key._asdict()).select_related("message"))

    @cached_property
    def receipts(self) -> list[Receipt]:
        if not quick_sql.has_rows(Receipt, **self.row.key._asdict()):
            return []
        rows = Receipt.objects.filter(**self.row.key._asdict()).select_related("message")
        return list(rows[:_RECEIPTS])

    @cached_property
    def changes(self) -> dict[str, list[wire.Resource]]:
        return _changes_by_step(self.whole, self.archived) if self.whole else {}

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
        """Attachments on their way or stuck, and anything that awaits a plan."""
        still_open = (each for each in self.archived if each.state in ArchiveItem.OPEN)
        return [each for each in still_open if each.kind == ArchiveItem.Kind.ATTACHMENT or not each.plan_id]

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


def _speaks_for_itself(session: host.Session) -> bool:
    """Of a session that a Manager only relays, the Manager knows better."""
    return session.agent.can_trace or not session.agent.is_reached_by_managers


def _changes_by_step(plan: wire.Plan, items: Sequence[ArchiveItem]) -> dict[str, list[wire.Resource]]:
    """The Manager's records and the site's own, with one entry for each file. Under "" are those of no step."""
    records = {each.id: (step.id, each.resources) for step in plan.steps for each in step.resource_records}
    for item in (each for each in items if each.kind == ArchiveItem.Kind.CHANGES and each.plan_id):
        records.setdefault(item.item_id, (item.step_id if plan.step(item.step_id) else "", tuple(item.changes)))
    found: defaultdict[str, dict[str, wire.Resource]] = defaultdict(dict)
    for step_id, resources in records.values():
        for each in resources:
            # A file that the step added and then edited is still one that it added.
            earlier = found[step_id].get(each.path)
            found[step_id][each.path] = (
                earlier if earlier and (earlier.change, each.change) == ("added", "modified") else each
            )
    return {step_id: list(by_id.values()) for step_id, by_id in found.items()}
