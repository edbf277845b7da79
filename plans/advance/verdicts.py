"""Whether a plan is to be sent. Pure: every fact and the clock are passed in."""

import zoneinfo
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from plans.advance import wording
from plans.advance.budgets import BudgetStop
from plans.advance.reasons import Reason
from plans.feedback import requests
from plans.models import Action, Condition, PlanKey, Policy, Receipt, Rule, Stall, Trigger
from plans.models.advance import TODOS
from rabisite.manager import decisions, key_of, wire
from rabisite.runtime import paths
from rabisite.sessions.models import Session

DAY = timedelta(hours=24)

_AFTER_A_REFUSAL = timedelta(minutes=1)
_DELIVERY_TAKES = timedelta(minutes=5)
_ACTIVE = "进行中"
_BY_STATE = {
    Session.State.UNKNOWN: Reason.NO_SESSION,
    Session.State.ARCHIVED: Reason.ARCHIVED,
    Session.State.BUSY: Reason.BUSY,
    Session.State.WAITING: Reason.BUSY,
}


@dataclass(frozen=True)
class Ledger:
    """What has been sent for one plan."""

    receipts: Sequence[Receipt] = ()
    stall: Stall | None = None


@dataclass(frozen=True)
class Case:
    key: PlanKey
    summary: wire.Summary
    whole: wire.Plan | None = None  # The whole plan, or None unless the cached copy is current.
    feedback: Sequence[wire.Feedback] = ()
    session: Session | None = None
    is_reserved: bool = False  # Its session has an open receipt.
    ledger: Ledger = Ledger()

    @property
    def session_id(self) -> str:
        return self.summary.task_binding.session_id if self.summary.task_binding else ""

    def places(self, policy: Policy) -> set[str]:
        """The workspaces that its binding may name."""
        return {policy.workspace, self.session.workspace} if self.session else {policy.workspace}


@dataclass(frozen=True)
class Limits:
    """What holds for every plan of a policy."""

    is_stopped: bool = False
    is_paused: bool = False
    is_full: bool = False
    budget_back_at: datetime | None = None
    budget_stops: Mapping[str, BudgetStop] = field(default_factory=dict)  # by the status of a rule


@dataclass(frozen=True)
class PlannedSend:
    """What a send would be for."""

    rule: Rule
    step_id: str
    standing: str
    fingerprint: str
    prompt: str
    preview: str  # Changes when anything changes that the user saw before choosing to send.


@dataclass(frozen=True)
class Eligibility:
    reason: Reason | None
    retry_at: datetime | None = None
    change: PlannedSend | None = None
    detail: str = ""


def judge(case: Case, policy: Policy, limits: Limits, trigger: str, now: datetime) -> Eligibility:
    """`Reason.UNREAD` means that the summary passes, and the whole plan must be read to decide."""
    rule = policy.by_status.get(case.summary.status_key)
    if reason := _about_the_plan(case, policy, rule, trigger) or _about_the_session(case, policy):
        return Eligibility(reason)
    assert rule
    found = change_of(case, policy, rule, now)
    if isinstance(found, Eligibility):
        return found
    if any(is_same(each, found, policy) and each.state != Receipt.State.REFUSED for each in case.ledger.receipts):
        return Eligibility(Reason.STALLED if _is_stalled(case.ledger, found) else Reason.CONSUMED, change=found)
    if case.is_reserved:
        return Eligibility(Reason.RESERVED, change=found)
    if trigger != Trigger.MANUAL and _was_interrupted(case):
        return Eligibility(Reason.INTERRUPTED, change=found)
    if trigger != Trigger.MANUAL and case.session:
        if until := case.session.limited_until or case.session.host.allowance.limited_until("", now):
            return Eligibility(Reason.LIMITED, until, found)
        if case.session.will_go_on:
            return Eligibility(Reason.GOING_ON, change=found)
    verdict = permit(found, case.ledger, policy, limits, trigger, now)
    cannot_be_woken = case.session and not case.session.can_be_woken
    is_asleep = cannot_be_woken and trigger != Trigger.STOP and not policy.dry_run
    return Eligibility(Reason.ASLEEP, change=found) if is_asleep and not verdict.reason else verdict


def change_of(case: Case, policy: Policy, rule: Rule, now: datetime) -> PlannedSend | Eligibility:
    summary, whole = case.summary, case.whole
    is_decided = summary.presentation.role == "approved" or summary.presentation.approval.state == "approved"
    if whole is None and (summary.is_terse or is_decided or rule.condition == Condition.FEEDBACK):
        return Eligibility(Reason.UNREAD)
    step_id, step_title = step_of(summary, whole)
    if whole and not _is_authorised(whole, case.feedback) and (is_decided or rule.action == Action.CONTINUE):
        return Eligibility(Reason.NOT_APPROVED)
    if rule.action == Action.CONTINUE and not step_id:
        return Eligibility(Reason.NO_STEP)
    latest = next((each for each in case.feedback if each.author == "user"), None)
    if (
        latest
        and latest.delivery_status == "pending"
        and latest.created
        and abs(now - latest.created) < _DELIVERY_TAKES
    ):
        return Eligibility(Reason.RESERVED)
    standing, due, unheard = standing_of(summary, whole), (whole or summary).due, None
    cause: object = standing
    if rule.condition == Condition.FEEDBACK:
        if latest is None or _is_handled(latest, case.feedback):
            return Eligibility(Reason.NO_FEEDBACK)
        cause, unheard = latest.id, latest
    elif rule.condition == Condition.DUE:
        if due is None or due > now:
            return Eligibility(Reason.NOT_DUE)
        cause = (summary.status_key, due.astimezone(UTC))
    stall = case.ledger.stall
    # Feedback is sent only once, even after the plan is resumed.
    resumptions = stall.resumptions if stall and stall.standing == standing and not unheard else 0
    fingerprint = key_of(cause, resumptions)
    prompt = wording.prompt(case.key, whole or summary, rule, policy, (step_id, step_title), unheard)
    if rule.status == TODOS and case.session:
        prompt = wording.todos_prompt(case.session.todos, rule)
    preview = key_of(fingerprint, standing, prompt, case.session_id, (whole or summary).updated_at, policy.dry_run)
    return PlannedSend(rule, step_id, standing, fingerprint, prompt, preview)


def permit(
    change: PlannedSend, ledger: Ledger, policy: Policy, limits: Limits, trigger: str, now: datetime
) -> Eligibility:
    """Check cooldowns and budgets. This runs again in the transaction that claims the send."""
    counted = [
        each for each in ledger.receipts if each.is_dry == policy.dry_run and each.state != Receipt.State.INHERITED
    ]
    resumed_at = ledger.stall.resumed_at if ledger.stall else None
    recent = [each for each in counted if not resumed_at or each.counted_at > resumed_at]
    runs = sum(each.step_id == change.step_id and each.state != Receipt.State.REFUSED for each in recent)
    # Progress need not cool down. The limit for each step and the daily budget still bound it.
    here = [each for each in recent if (each.step_id, each.status) == (change.step_id, change.rule.status)]
    cooled_at = max((min(each.counted_at, now) + _rest_after(each, change.rule) for each in here), default=now)
    is_automatic, quiet_ends_at = trigger != Trigger.MANUAL, quiet_until(policy, now)
    spent = limits.budget_stops.get(change.rule.status)
    objections = [
        (limits.is_stopped, Reason.STOPPED, None),
        (policy.rabi_advances, Reason.RABI, None),
        (any(each.state == Receipt.State.UNCERTAIN for each in ledger.receipts), Reason.UNCERTAIN, None),
        (_is_stalled(ledger, change), Reason.STALLED, None),
        (runs >= change.rule.max_runs_per_step, Reason.LIMIT, None),
        (spent, spent.reason if spent else None, spent.until if spent else None),
        (cooled_at > now, Reason.COOLDOWN, cooled_at),
        (limits.budget_back_at, Reason.BUDGET, limits.budget_back_at),
        (is_automatic and limits.is_paused, Reason.FAILING, None),
        (is_automatic and quiet_ends_at, Reason.QUIET, quiet_ends_at),
        (is_automatic and limits.is_full and not policy.dry_run, Reason.CAPACITY, None),
    ]
    return next(
        (Eligibility(reason, at, change) for holds, reason, at in objections if holds), Eligibility(None, None, change)
    )


def is_same(receipt: Receipt, change: PlannedSend, policy: Policy) -> bool:
    """A change that was really sent also counts as sent in a dry run."""
    is_its = (receipt.condition, receipt.fingerprint) == (change.rule.condition, change.fingerprint)
    return is_its and (policy.dry_run or not receipt.is_dry)


def step_of(summary: wire.Summary, whole: wire.Plan | None) -> tuple[str, str]:
    if whole is None:
        return summary.current_step_id, summary.current_step_preview.title if summary.current_step_preview else ""
    step = whole.step(whole.current_step_id)
    return (step.id, step.title) if step else ("", "")


def standing_of(summary: wire.Summary, whole: wire.Plan | None) -> str:
    """A hash of status, step and progress. Times are left out, so saving again is no change."""
    counts = (whole.done_count, len(whole.steps)) if whole else (summary.completed_step_count, summary.step_count)
    return key_of(summary.status_key, step_of(summary, whole)[0], counts, (whole or summary).current_step)


def quiet_until(policy: Policy, now: datetime) -> datetime | None:
    """When quiet hours end. They follow the policy's time zone, daylight saving included."""
    start, end = policy.quiet_from, policy.quiet_until
    if start is None or end is None:
        return None
    local = now.astimezone(zoneinfo.ZoneInfo(policy.time_zone))
    if not (start <= local.time() < end if start <= end else not end <= local.time() < start):
        return None
    ends_at = datetime.combine(local.date() + timedelta(days=local.time() >= end), end, local.tzinfo)
    # When daylight saving repeats an hour, the first occurrence of the end may be past.
    return min(moment for fold in (0, 1) if (moment := ends_at.replace(fold=fold).astimezone(UTC)) > now)


def _about_the_plan(case: Case, policy: Policy, rule: Rule | None, trigger: str) -> Reason | None:
    presentation = case.summary.presentation
    if case.summary.has_ended or "archived" in presentation.views:
        return Reason.TERMINAL
    if case.summary.activation_status not in ("", _ACTIVE):  # The newer Manager keeps this apart from the status.
        return Reason.TERMINAL
    if presentation.role == "paused":
        return Reason.PAUSED
    if presentation.approval.enabled or presentation.role == "approval":
        return Reason.APPROVAL
    if not (rule and rule.enabled):
        return Reason.NO_RULE
    if any(each.state == Receipt.State.UNCERTAIN for each in case.ledger.receipts):
        return Reason.UNCERTAIN
    return None if policy.enabled or trigger == Trigger.MANUAL else Reason.OFF


def _about_the_session(case: Case, policy: Policy) -> Reason | None:
    binding = case.summary.task_binding
    if binding is None or paths.workspace_identity(binding.workspace) not in ("", *case.places(policy)):
        return Reason.MISMATCH
    if case.session is None:
        return Reason.NO_SESSION
    return _BY_STATE.get(case.session.state) if policy.workspace in case.session.places else Reason.MISMATCH


def _was_interrupted(case: Case) -> bool:
    """Whoever stopped a turn wants the session to rest, and a rule would undo that."""
    session = case.session
    return bool(session and session.ending == "aborted" and session.reported == Session.State.IDLE)


def _is_authorised(plan: wire.Plan, feedback: Sequence[wire.Feedback]) -> bool:
    """The newer Manager gives any answer the status "approved", so only the answer itself counts."""
    step = plan.step(plan.presentation.approval.step_id or plan.current_step_id)
    if step and step.approval_request and (approval := requests.approval_at(plan, step, feedback)):
        return approval.lets_agent_go_on
    if plan.presentation.role != "approved":
        return True
    answer = decisions.answer_to(None, feedback)
    return answer is not None and decisions.approves(answer)


def _is_handled(record: wire.Feedback, feedback: Sequence[wire.Feedback]) -> bool:
    is_seen_to = record.delivery_status in ("delivered", "pending", "withdrawn")
    return is_seen_to or requests.reply_to(record, feedback) is not None


def _is_stalled(ledger: Ledger, change: PlannedSend) -> bool:
    return bool(ledger.stall and ledger.stall.is_holding and ledger.stall.standing == change.standing)


def _rest_after(receipt: Receipt, rule: Rule) -> timedelta:
    cooldown = timedelta(minutes=rule.cooldown_minutes)
    return min(cooldown, _AFTER_A_REFUSAL) if receipt.state == Receipt.State.REFUSED else cooldown
