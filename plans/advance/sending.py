"""One send: read the plan and the session afresh, judge again, claim, send, settle."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from plans.advance import budgets, cases, policies, receipts, todo_lists
from plans.advance.reasons import Reason
from plans.advance.verdicts import Eligibility
from plans.cache import details
from plans.models import PlanKey, PlanSummary, Policy, Receipt, Trigger
from rabisite import manager
from rabisite.manager import ManagerError
from rabisite.runtime import db, tasks
from rabisite.sessions import inbox, messages, sessions
from rabisite.sessions.errors import AgentError
from rabisite.sessions.usage import counting

State = Receipt.State


@dataclass(frozen=True)
class SendResult:
    plan_id: str
    state: str  # accepted, uncertain, recorded or skipped
    reason: Reason | None = None
    detail: str = ""
    retry_at: datetime | None = None
    session_id: str = ""

    @classmethod
    def skipped(cls, plan_id: str, verdict: Eligibility) -> "SendResult":
        return cls(plan_id, "skipped", verdict.reason, verdict.detail, verdict.retry_at)


async def send_chosen(policy: Policy, previews: Mapping[str, str]) -> list[SendResult]:
    """The plans that a person chose, each as they saw it, and at most one for each session."""
    results: list[SendResult] = []
    for plan_id, preview in previews.items():
        taken = frozenset(each.session_id for each in results)
        results.append(await send(policy, plan_id, Trigger.MANUAL, preview, taken))
    return results


async def send(
    policy: Policy, plan_id: str, trigger: str, preview: str | None = None, taken: frozenset[str] = frozenset()
) -> SendResult:
    """Finishes even if the caller is cancelled. `taken` holds the sessions already sent to in this pass."""
    return await tasks.finish(_send(policy, PlanKey(policy.source, policy.role_id, plan_id), trigger, preview, taken))


async def _count_latest_tokens(policy: Policy) -> None:
    """A budget must include the last replies of a turn that has only just ended."""
    await counting.count(await db.read(budgets.sessions_to_count, policy, timezone.now()))


async def _send(policy: Policy, key: PlanKey, trigger: str, preview: str | None, taken: frozenset[str]) -> SendResult:
    await _count_latest_tokens(policy)
    judged = await _judge_afresh(policy, key, trigger)
    if isinstance(judged, Eligibility):
        return SendResult.skipped(key.plan_id, judged)
    case, verdict = judged.case, judged.verdict
    if verdict.reason or verdict.change is None:
        return SendResult.skipped(key.plan_id, verdict)
    if preview not in (None, verdict.change.preview):
        return SendResult.skipped(key.plan_id, Eligibility(Reason.CHANGED))
    # The user's own words go first.
    if case.session_id in taken or await db.read(inbox.has_queued, case.session_id, key.source):
        return SendResult.skipped(key.plan_id, Eligibility(Reason.RESERVED))
    change = verdict.change
    receipt = await db.write(lambda: receipts.claim(case, change, policy, trigger, timezone.now()))
    if isinstance(receipt, Eligibility):
        return SendResult.skipped(key.plan_id, receipt)
    if receipt.message is None:
        return SendResult(key.plan_id, State.RECORDED, session_id=case.session_id)
    await messages.send_prompt(receipt.message)
    if receipt.message.was_handed:
        return SendResult(key.plan_id, State.ACCEPTED, session_id=case.session_id)
    cause = str(receipt.message.error)
    if receipt.message.is_void:
        return SendResult(key.plan_id, "skipped", Reason.NOT_SENT, cause)
    return SendResult(key.plan_id, State.UNCERTAIN, detail=cause, session_id=case.session_id)


async def _judge_todos_afresh(policy: Policy, session_id: str, trigger: str) -> cases.Judged | Eligibility:
    try:
        await sessions.fresh(session_id)
    except AgentError as error:
        return Eligibility(Reason.NO_SESSION, detail=str(error))
    found = await db.read(cases.judged_todos, policy, trigger, [session_id])
    return found[0] if found else Eligibility(Reason.CHANGED)


async def _judge_afresh(policy: Policy, key: PlanKey, trigger: str) -> cases.Judged | Eligibility:
    if session_id := todo_lists.session_id_in(key.plan_id):
        return await _judge_todos_afresh(policy, session_id, trigger)
    try:
        api = await manager.open_api(key.source)
        await policies.ask_rabi(api, policy)
        await details.read(api, key)
        row = await db.read(PlanSummary.objects.at(key).first)
        if row and row.summary.task_binding:
            await sessions.fresh(row.summary.task_binding.session_id)
    except ManagerError as error:
        return Eligibility(Reason.UNREAD, detail=str(error.problem))
    except AgentError as error:
        return Eligibility(Reason.NO_SESSION, detail=str(error))
    found = await db.read(cases.judged, policy, trigger, [row.pk], is_just_read=True) if row else []
    if found and found[0].case.whole:
        return found[0]
    return Eligibility(Reason.CHANGED)  # It is gone, or has changed again since it was read.
