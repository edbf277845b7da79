"""Saving an edit on top of the plan as it is now, and telling its agent."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import translation
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from plans import topics
from plans.cache import details
from plans.editing import outlines, patches, wording
from plans.editing.outlines import Outline, OutlineStep
from plans.feedback import delivery, recipients, request_log, requests
from plans.feedback.standing import standing_of
from plans.models import PlanEdit, PlanKey
from plans.panel import notices, sending
from plans.panel.forms import CommentForm
from plans.panel.notices import Notice
from plans.starting import terms
from plans.writing import service
from rabisite import manager
from rabisite.manager import Api, Cause, Feature, FetchedPlan, ManagerError, Outcome, key_of, wire
from rabisite.runtime import db, live, merging

_TRIES = 5


@dataclass(frozen=True)
class WantedEdit:
    plan: PlanKey
    base: Outline  # as its user began from it
    mine: Outline
    nonce: str
    who: str
    accepted: str = ""
    undoes: PlanEdit | None = None
    is_owners: bool = False
    to: str = ""  # The session that is told, if not the plan's own.

    @property
    def steps(self) -> list[tuple[str, OutlineStep]]:
        """For the template, where a step with the id "items" would hide the method of that name."""
        return list(self.mine.steps.items())

    @property
    def key(self) -> str:
        return key_of(self.plan, self.nonce, self.mine)


@dataclass(frozen=True)
class EditResult:
    notice: Notice
    merge: merging.Merge = field(default_factory=lambda: merging.Merge(""))
    # What the plan asked before the save, and after it. Its writer has seen that change, and may approve at once.
    asked: tuple[str, str] = ("", "")


async def save(wanted: WantedEdit, language: str | None) -> EditResult:
    """Raises a `ValidationError` for what the plan does not allow."""
    with translation.override(language):  # It runs in a task of its own, which lacks the request's language.
        return await _save(wanted)


async def _save(wanted: WantedEdit) -> EditResult:
    if await db.read(PlanEdit.objects.filter(key=wanted.key).exists) or wanted.mine.is_same_as(wanted.base):
        return EditResult(notices.DONE)
    try:
        api = await manager.open_api(wanted.plan.source, to_write=True)
        api = api.for_person(get_language() or "en")
        for _try in range(_TRIES):
            result = await _attempt(api, wanted)
            if not (result.notice.problem and result.notice.problem.cause == Cause.CONFLICT):
                break
    except ManagerError as error:
        return EditResult(Notice("refused", _("Nothing was saved."), error.problem))
    return result


async def _attempt(api: Api, wanted: WantedEdit) -> EditResult:
    _source, role_id, plan_id = wanted.plan
    author = await service.author_for(api, role_id)
    fresh, feedback = await asyncio.gather(api.plan(role_id, plan_id), api.feedback(role_id, plan_id))
    if fresh.plan.has_unreadable_steps:
        raise ValidationError(_("Some of this plan's steps cannot be read, and saving would lose them."))
    theirs = outlines.of(fresh.plan)
    base, mine = outlines.under_saved_ids(wanted.base, wanted.mine, theirs)
    if wanted.undoes:
        base, mine = outlines.keeping_their_requests(base, mine, theirs)
        if mine.is_same_as(base):
            raise ValidationError(_("The agent has since made a request of its own there, which Undo leaves alone."))
    merged, merge = outlines.merge(base, mine, theirs, wanted.accepted)
    if merge.is_blocked:
        titles = {key: step.title for side in (theirs, wanted.mine) for key, step in side.steps.items()}
        for conflict in merge.conflicts:
            wording.put_in_words(conflict, titles)
        return EditResult(Notice("conflict"), merge)
    earlier = wire.load(wanted.undoes.former_plan, dict[str, Any]) if wanted.undoes else {}
    body = patches.for_outline(author, fresh, merged, _gates_of(fresh.plan, feedback), earlier)
    if not body:
        await _finish_earlier_try(wanted, fresh, feedback)
        return EditResult(notices.DONE)
    written = await service.update(api, role_id, fresh, body)
    if written.outcome.state == "refused":
        return EditResult(_refusal(api, written.outcome))
    # Even if the save is uncertain, the user no longer wants those steps done as they stood.
    await db.write(delivery.retire_approvals, wanted.plan, outlines.steps_called_off(theirs, merged), feedback)
    if written.outcome.state == "uncertain":
        text = _("It is not known whether this was saved. Saving again does no harm.")
        return EditResult(Notice("uncertain", text, written.outcome.problem))
    if wanted.is_owners and written.plan:
        await db.write(terms.follow_owners_edit, wanted.plan, fresh.plan, written.plan)
    await details.reread(wanted.plan)
    saved = written.plan or await _read_back(api, wanted.plan)
    edit = await db.write(_record, wanted, theirs, outlines.of(saved) if saved else merged, fresh)
    text = wording.message(theirs, merged)
    await _tell(wanted, edit, saved or fresh.plan, text)
    await db.write(_tell_the_original_too, wanted, fresh.plan, feedback, text)
    return EditResult(notices.DONE, asked=(_asked_by(fresh.plan, feedback), _asked_by(saved, feedback)))


async def _finish_earlier_try(wanted: WantedEdit, fresh: FetchedPlan, feedback: list[wire.Feedback]) -> None:
    """The edit is already in the plan. An earlier save lost its answer, or the site stopped before it told anyone."""
    called_off = outlines.steps_called_off(wanted.base, wanted.mine)
    await db.write(delivery.retire_approvals, wanted.plan, called_off, feedback)
    saved = outlines.as_saved(wanted.base, wanted.mine, outlines.of(fresh.plan))
    edit = await db.write(_record, wanted, wanted.base, saved, fresh)
    text = wording.message(wanted.base, wanted.mine)
    await _tell(wanted, edit, fresh.plan, text)
    await db.write(_tell_the_original_too, wanted, fresh.plan, feedback, text)


def _refusal(api: Api, outcome: Outcome) -> Notice:
    """A status code would only be in the way of a reason that was worded for a person."""
    if Feature.PLAIN_REFUSALS in api.connection.features and outcome.reply and outcome.reply.status == 400:
        return Notice("refused", _("Nothing was saved.") + f" {outcome.reply.fields.get('message')}")
    return Notice("refused", _("Nothing was saved."), outcome.problem)


def _asked_by(plan: wire.Plan | None, feedback: list[wire.Feedback]) -> str:
    standing = standing_of(plan, feedback) if plan else None
    return standing.seen if standing else ""


async def _read_back(api: Api, plan: PlanKey) -> wire.Plan | None:
    """The write has succeeded, so a failure here must not read as if nothing was saved."""
    with contextlib.suppress(ManagerError):
        return (await api.plan(plan.role_id, plan.plan_id)).plan
    return None


def _gates_of(plan: wire.Plan, feedback: list[wire.Feedback]) -> list[str]:
    approvals = {step.id: requests.approval_at(plan, step, feedback) for step in plan.steps if not step.done}
    return [key for key, approval in approvals.items() if approval and not approval.is_approved]


@transaction.atomic
def _record(wanted: WantedEdit, before: Outline, after: Outline, fresh: FetchedPlan) -> PlanEdit:
    # The panel warns when a step has lost its request for approval, but not when the user did that.
    for request in request_log.of(wanted.plan).filter(needs_notice=True):
        step = before.steps.get(request.ask.step_id)
        if step and step.asks:
            request_log.acknowledge(wanted.plan, request.fingerprint)
    values = {"before": wire.dump(before), "after": wire.dump(after), "former_plan": wire.dump(fresh.raw)}
    about: dict[str, Any] = {**wanted.plan._asdict(), "who": wanted.who, "session_id": wanted.to}
    about["is_an_undo"] = wanted.undoes is not None
    return PlanEdit.objects.get_or_create(key=wanted.key, defaults=values | about)[0]


async def _tell(wanted: WantedEdit, edit: PlanEdit, plan: wire.Plan, text: str) -> None:
    if not delivery.recipient_id(plan):
        is_told = True
    elif plan.accepts_guidance:
        notice = await sending.comment(wanted.plan, CommentForm(text, [], edit.key, wanted.to), wanted.who)
        is_told = notice.kind == "done"
    else:
        is_told = await db.write(_queue_directly, wanted, plan, text)
    await db.write(PlanEdit.objects.filter(pk=edit.pk).update, is_told=is_told)
    live.publish(topics.detail(*wanted.plan[1:]))


def _queue_directly(wanted: WantedEdit, plan: wire.Plan, text: str) -> bool:
    """Rabi takes no comment on a plan that is paused, finished or at a gate."""
    branch = recipients.branch_of(plan, wanted.to)
    session = branch or delivery.recipient(plan)
    if session:
        recipients.tell(session, wanted.plan, plan, f"edit-{wanted.key[:16]}", text, is_addressed=branch is not None)
    return session is not None


def _tell_the_original_too(wanted: WantedEdit, plan: wire.Plan, feedback: list[wire.Feedback], text: str) -> None:
    if recipients.branch_of(plan, wanted.to) and (original := recipients.at_work_on(plan, feedback)):
        recipients.tell(original, wanted.plan, plan, f"copy-{wanted.key[:16]}", text, is_addressed=True)
