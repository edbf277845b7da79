"""Sending feedback at most once: claim a record, read the plan afresh, write, settle, read back."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plans import asking, submissions
from plans.cache import details, freshness
from plans.models import PlanKey, Submission
from plans.panel import notices
from plans.panel.forms import Comment, Reply
from plans.panel.notices import Notice
from rabisite import manager
from rabisite.access.models import Act
from rabisite.host import catalogue
from rabisite.manager import Api, Cause, Fresh, ManagerError, Outcome, decisions, key_of, wire
from rabisite.runtime import db, tasks

State = Submission.State
# Given a fresh read of the plan: the body to send, or why not.
Compose = Callable[[Api, Fresh], Awaitable[dict[str, Any] | Notice]]

_READ_BACK_SECONDS = 3
_ANSWERED = Notice("conflict", _("This has been answered in the meantime, so nothing was sent."))

# Only lets the second click of two wait for the first one's result. The database prevents its send.
_in_flight: tasks.Shared[Notice] = tasks.Shared()


async def comment(plan: PlanKey, written: Comment, who: str) -> Notice:
    async def compose(api: Api, fresh: Fresh) -> dict[str, Any] | Notice:
        if not fresh.plan.accepts_guidance:
            return Notice("conflict", _("The plan takes no comments in its present status, so nothing was sent."))
        return {"kind": "guidance", "text": written.text, "attachments": written.files}

    key = key_of(plan, written.nonce, written.text, written.files)
    return await _send(
        plan, _record(plan, key, asking.OWN_PREFIX + key, written.text), compose, Act(who=who, kind=Act.Kind.COMMENT)
    )


async def reply(plan: PlanKey, given: Reply, who: str) -> Notice:
    async def compose(api: Api, fresh: Fresh) -> dict[str, Any] | Notice:
        standing = asking.standing_of(fresh.plan, await api.feedback(plan.role_id, plan.plan_id))
        if objection := _objection(given, standing):
            return objection
        body = decisions.answer_body(fresh, given.seen, given.verdict, given.note, given.answers)
        return body | {"attachments": given.files}

    # The verdict is no part of the key: Approve and then Reject, in one breath, is still one answer.
    key = key_of(plan, given.seen.fingerprint, given.after)
    act = Act(who=who, kind=Act.Kind.ANSWER, detail=given.verdict or "")
    notice = await _send(plan, _record(plan, key, asking.answer_id(given.seen, key), given.text), compose, act)
    if notice.problem and notice.problem.cause == Cause.CONFLICT:
        row = await db.read(details.find, plan)
        if row and (whole := details.of(row).whole):
            return _objection(given, asking.standing_of(whole, details.of(row).feedback)) or notice
    return notice


async def again(plan: PlanKey, failed: wire.Feedback) -> Notice:
    """Have the Manager deliver a record again. Its id stays, so the thread gains nothing."""

    async def compose(api: Api, fresh: Fresh) -> dict[str, Any] | Notice:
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


def _objection(given: Reply, standing: asking.Standing | None) -> Notice | None:
    if standing and standing.ask != given.seen:
        text = _("The request has changed since you saw it, so nothing was sent. Check it, then answer again.")
        return Notice("conflict", text, differences=asking.differences(given.seen, standing.ask))
    if standing and standing.after != given.after:
        return _ANSWERED
    if not (standing and standing.can_answer):
        return Notice("conflict", _("The plan no longer waits for this answer, so nothing was sent."))
    return None


def _record(plan: PlanKey, key: str, feedback_id: str, text: str) -> Submission:
    return Submission(**plan._asdict(), key=key, feedback_id=feedback_id, text=text)


async def _send(plan: PlanKey, record: Submission, compose: Compose, act: Act | None = None) -> Notice:
    if act:
        act.subject, act.feedback_id = f"{plan.role_id} / {plan.plan_id}", record.feedback_id
    sending = _in_flight.run((record.key, record.text), lambda: tasks.finish(_send_once(plan, record, compose, act)))
    return await asyncio.shield(sending)


async def _send_once(plan: PlanKey, record: Submission, compose: Compose, act: Act | None) -> Notice:
    budget = manager.config.budgets().operation
    if holder := await db.write(submissions.claim, record, timezone.now(), budget, act):
        return _about_earlier(holder, record)
    result = await _attempt(plan, record, compose)
    if isinstance(result, Notice):
        await db.write(submissions.settle, record.key, State.REFUSED, result.problem)
    else:
        await db.write(submissions.settle, record.key, result.state, result.problem)
    if act and (isinstance(result, Notice) or result.state == "refused"):  # It was not done after all.
        await db.write(act.delete)
    await tasks.wait_briefly(tasks.spawn(details.reread(plan)), _READ_BACK_SECONDS)
    if await db.read(submissions.state_of, record.key) == State.DONE:
        return notices.DONE
    return result if isinstance(result, Notice) else notices.of_outcome(result)


async def _attempt(plan: PlanKey, record: Submission, compose: Compose) -> Outcome | Notice:
    try:
        api = await manager.open_api(plan.source, to_write=True)
        fresh = await api.plan(plan.role_id, plan.plan_id)
        body = await compose(api, fresh)
    except ManagerError as error:
        return notices.refused(error.problem)
    if isinstance(body, Notice):
        return body
    # A persona with several routes must be told which one delivers.
    route_id = (await db.read(freshness.read)).route_of(plan.role_id)
    fixed = {"feedbackId": record.feedback_id, "author": "user", "source": "webgui", "gatewayId": route_id}
    given = {name: value for name, value in [*fixed.items(), *body.items()] if value}
    if (binding := fresh.plan.task_binding) and (its := await db.read(catalogue.find, binding.session_id)):
        given |= {"notifyAgent": False} if its.host.is_hooked else {}  # Its hook hands it over, and Rabi must not too.
    return await api.send_feedback(plan.role_id, fresh, given, key_of(record.key, record.text))


def _about_earlier(earlier: Submission, wanted: Submission) -> Notice:
    if earlier.is_uncertain(timezone.now()):
        text = _("An earlier try is still unconfirmed, so nothing was sent. Settle it under Feedback first.")
        return Notice("uncertain", text)
    if earlier.text != wanted.text:
        return _ANSWERED
    return notices.DONE if earlier.state == State.DONE else Notice("uncertain", _("This is already being sent."))
