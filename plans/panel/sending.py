"""Sending feedback at most once: claim a record, read the plan afresh, write, settle, read back."""

import asyncio
import base64
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext_lazy as _

from plans.cache import details, freshness
from plans.feedback import delivery, differences, recipients, requests
from plans.feedback.requests import Thread
from plans.feedback.standing import StepRequests, standing_of
from plans.lookup import sessions
from plans.models import PlanKey, SentFile, Submission
from plans.panel import binding, forms, notices
from plans.panel.forms import AnswerForm, CommentForm
from plans.panel.notices import Notice
from plans.writing import service
from rabisite import manager
from rabisite.access.models import Act
from rabisite.manager import Api, Cause, FetchedPlan, ManagerError, Outcome, Problem, decisions, key_of, wire
from rabisite.runtime import db, tasks

State = Submission.State
# Given a fresh read of the plan: the body to send, or why not.
Compose = Callable[[Api, FetchedPlan], Awaitable[dict[str, Any] | Notice | Outcome]]

_READ_BACK_SECONDS = 3
_CONFLICT_SECONDS, _CONFLICT_PAUSE = 10, 0.2
_ANSWERED = Notice("conflict", _("This has been answered in the meantime, so nothing was sent."))
_MOVED = Notice("conflict", _("The plan has gone to another session in the meantime, so nothing was sent."))

# Lets the second request of a double click wait for the first. The database prevents a second send.
_in_flight: tasks.Shared[Notice] = tasks.Shared()


async def comment(plan: PlanKey, written: CommentForm, who: str) -> Notice:
    async def compose(api: Api, fresh: FetchedPlan) -> dict[str, Any] | Notice:
        if not fresh.plan.accepts_guidance:
            return Notice("conflict", _("The plan takes no comments in its present status, so nothing was sent."))
        return {"kind": "guidance", "text": written.text, "attachments": written.files}

    key = key_of(plan, written.nonce, written.text, written.files)
    record = _record(plan, key, decisions.OWN_PREFIX + key, written.text)
    record.session_id = written.to
    return await _send(plan, record, compose, Act(who=who, kind=Act.Kind.COMMENT))


async def reply(plan: PlanKey, given: AnswerForm, who: str) -> Notice:
    async def compose(api: Api, fresh: FetchedPlan) -> dict[str, Any] | Notice | Outcome:
        feedback = await api.feedback(plan.role_id, plan.plan_id)
        standing = standing_of(fresh.plan, feedback)
        if objection := _objection(given, standing):
            return objection
        if given.to not in ("", delivery.recipient_id(fresh.plan)):
            return await _hand_plan_to(given.to, plan, fresh.plan, feedback)
        body = decisions.answer_body(fresh, given.seen, given.verdict, given.note, given.answers)
        return body | {"attachments": given.files}

    try:
        forms.check_reply(given)
    except ValidationError:
        # If the request has changed meanwhile, say that, since correcting the form would not help.
        if objection := _objection(given, await db.read(_cached_standing, plan)):
            return objection
        raise
    # The key leaves out the verdict, so that Approve and then a quick Reject send only one answer.
    key = key_of(plan, given.seen.fingerprint, given.after)
    act = Act(who=who, kind=Act.Kind.ANSWER, detail=given.verdict or "")
    return await _send(plan, _record(plan, key, requests.answer_id(key, given.covered), given.text), compose, act)


async def again(plan: PlanKey, failed: wire.Feedback) -> Notice:
    """Have the Manager deliver a record again. Its id stays, so the thread gains nothing."""

    async def compose(api: Api, fresh: FetchedPlan) -> dict[str, Any] | Notice:
        if requests.later_verdicts(failed, await api.feedback(plan.role_id, plan.plan_id)):
            return Notice("conflict", _("You have decided again since, so nothing was sent."))
        same = {
            "kind": failed.kind,
            "text": failed.text,
            "stepId": failed.step_id,
            "formData": failed.form_data,
        }
        return same | {"gatewayId": failed.gateway_id}

    record = _record(plan, key_of(plan, failed.id, failed.updated_at), failed.id, failed.text)
    record.basis = failed.updated_at or "unknown"
    return await _send(plan, record, compose)


async def _hand_plan_to(session_id: str, key: PlanKey, plan: wire.Plan, feedback: Thread) -> Notice | Outcome:
    """A branch that gets an answer goes on with the plan. Otherwise rules would wake the original to do the same."""
    if await db.read(recipients.branch_of, plan, session_id) is None:
        return _MOVED
    branch = await db.read(sessions.described, key.source, session_id)
    notice = await binding.attach(key, branch, delivery.recipient_id(plan))
    if notice.kind != "done":
        return notice
    if original := await db.read(recipients.at_work_on, plan, feedback):
        text = str(_("I have given this plan to another session. Stop working on it, whatever I approved before."))
        message_id = f"moved-{key_of(key, session_id, plan.updated_at)[:16]}"
        await db.write(recipients.tell, original, key, plan, message_id, text, is_addressed=True)
    # The plan has changed under this try, as in any conflict, so the next one reads it again.
    return Outcome("refused", Problem(Cause.CONFLICT))


def _cached_standing(plan: PlanKey) -> StepRequests | None:
    row = details.find(plan)
    whole = row.cached_detail.whole if row else None
    return standing_of(whole, row.cached_detail.feedback) if row and whole else None


def _objection(given: AnswerForm, standing: StepRequests | None) -> Notice | None:
    if standing and standing.after != given.after and standing.answer:
        return _ANSWERED
    if standing and standing.ask != given.seen:
        text = _("The request has changed since you saw it, so nothing was sent. Check it, then answer again.")
        return Notice("conflict", text, differences=differences.between(given.seen, standing.ask))
    if standing and standing.after != given.after:
        return _ANSWERED
    if not (standing and standing.can_answer):
        return Notice("conflict", _("The plan no longer waits for this answer, so nothing was sent."))
    if standing.needs_decision and given.verdict is None:
        return Notice("conflict", _("This step now waits for your decision too, so nothing was sent."))
    return None


def _record(plan: PlanKey, key: str, feedback_id: str, text: str) -> Submission:
    return Submission(**plan._asdict(), key=key, feedback_id=feedback_id, text=text, language=get_language() or "")


async def _send(plan: PlanKey, record: Submission, compose: Compose, act: Act | None = None) -> Notice:
    if act:
        act.subject, act.feedback_id = f"{plan.role_id} / {plan.plan_id}", record.feedback_id
    sending = _in_flight.run((record.key, record.text), lambda: tasks.finish(_send_once(plan, record, compose, act)))
    return await asyncio.shield(sending)


async def _send_once(plan: PlanKey, record: Submission, compose: Compose, act: Act | None) -> Notice:
    budget = manager.config.budgets().operation
    attempt, is_ours = await db.write(record.claim, timezone.now(), budget, act)
    if not is_ours:
        return _about_earlier(attempt, record)
    result = await _write_until_no_conflict(plan, attempt, compose, min(_CONFLICT_SECONDS, budget / 3))
    state = State.REFUSED if isinstance(result, Notice) else result.state
    await db.write(attempt.settle, state, result.problem)
    if act and state == State.REFUSED:  # Nothing was sent, so remove the audit record.
        await db.write(act.delete)
    await tasks.wait_briefly(tasks.spawn(details.reread(plan)), _READ_BACK_SECONDS)
    if await db.read(Submission.objects.filter(pk=attempt.pk, state=State.DONE).exists):
        return notices.DONE
    return result if isinstance(result, Notice) else notices.of_outcome(result)


async def _write_until_no_conflict(
    plan: PlanKey, attempt: Submission, compose: Compose, seconds: float
) -> Outcome | Notice:
    """Retry after a conflict (412), which wrote nothing. Each try reads and checks the plan again."""
    give_up_at = time.monotonic() + seconds
    while True:
        result = await _write(plan, attempt, compose)
        is_refused = isinstance(result, Outcome) and result.state == "refused"
        if not (is_refused and result.problem and result.problem.cause == Cause.CONFLICT):
            return result
        if time.monotonic() > give_up_at:
            return result
        await asyncio.sleep(random.uniform(0, _CONFLICT_PAUSE))


async def _write(plan: PlanKey, attempt: Submission, compose: Compose) -> Outcome | Notice:
    try:
        api = await manager.open_api(plan.source, to_write=True)
        fresh = await api.plan(plan.role_id, plan.plan_id)
        body = await compose(api, fresh)
    except ManagerError as error:
        return notices.refused(error.problem)
    if not isinstance(body, dict):
        return body
    branch = await db.read(recipients.branch_of, fresh.plan, attempt.session_id) if attempt.session_id else None
    if branch is None and attempt.session_id not in ("", delivery.recipient_id(fresh.plan)):
        return _MOVED
    # A persona with several routes must be told which one delivers.
    route_id = (await db.read(freshness.read)).route_of(plan.role_id)
    fixed = {"feedbackId": attempt.feedback_id, "author": "user", "source": "webgui", "gatewayId": route_id}
    given = {name: value for name, value in [*fixed.items(), *body.items()] if value}
    is_left_to_manager = await db.read(delivery.is_left_to_manager, fresh.plan) and branch is None
    is_ours_to_deliver = not (attempt.basis or is_left_to_manager)
    if is_ours_to_deliver:
        given["notifyAgent"] = False
    copies = [] if api.connection.target.serves_feedback_files else body.get("attachments", [])
    # A later attempt has taken over, for example after sleep.
    if not await db.write(_prepare, attempt, is_ours_to_deliver, copies):
        return Notice("uncertain", _("This is already being sent."))
    return await service.add_feedback(api, plan.role_id, fresh, given, key_of(attempt.key, attempt.text))


@transaction.atomic
def _prepare(attempt: Submission, owes_message: bool, files: list[dict[str, str]]) -> bool:
    """Store what must outlive a crash during the write. Returns whether this attempt is still the latest."""
    if not attempt.move(State.SENDING, [State.SENDING], owes_message=owes_message):
        return False
    if not attempt.basis:
        attempt.files.all().delete()
        for position, file in enumerate(files, 1):
            content = base64.b64decode(file["contentBase64"])
            SentFile.objects.create(submission=attempt, position=position, content=content)
    return True


def _about_earlier(earlier: Submission, wanted: Submission) -> Notice:
    if earlier.is_uncertain(timezone.now()):
        text = _("An earlier try is still unconfirmed, so nothing was sent. Settle it under Feedback first.")
        return Notice("uncertain", text)
    if earlier.text != wanted.text:
        return _ANSWERED
    return notices.DONE if earlier.state == State.DONE else Notice("uncertain", _("This is already being sent."))
