"""The approval gate. It binds the agent: only the user lifts it, by approving the step or in the editor. Pure."""

from django.utils.translation import gettext_lazy as _
from msgspec.structs import replace

from rabisite.builtin.catalogue import TERMINAL, Catalogue
from rabisite.builtin.documents import Document, StoredRequest, StoredStep
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import StatusRole
from rabisite.manager.decisions import Verdict

PENDING = "pending"

_SET_ASIDE = (StatusRole.PAUSED, StatusRole.DISCUSSION, StatusRole.CLOSED)
_RETHINKING = (StatusRole.ANALYSIS, StatusRole.INFORMATION)
_HOW = "Only the user's approval lifts that gate; until then the request can be revised, or the plan closed."
_HOW_FOR_PEOPLE = _("A step waits for approval. Decide on it in the plan's panel, or change it there with Edit.")


def is_approved(step: StoredStep | None) -> bool:
    return bool(step and step.approval_request and step.approval_request.response_status == Verdict.APPROVED)


def awaits_approval(step: StoredStep | None) -> bool:
    return bool(step and step.approval_request) and not is_approved(step)


def holding(plan: Document) -> StoredStep | None:
    """The step at which the plan stands and may not go on."""
    step = plan.step(plan.current_step_id)
    return step if awaits_approval(step) else None


def is_asking(plan: Document, role: str) -> bool:
    step = holding(plan)
    request = step.approval_request if step else None
    return bool(request and request.response_status == PENDING and role == StatusRole.APPROVAL)


def takes_decision(plan: Document, role: str) -> bool:
    """A decision can be made, or taken back, until its step is finished or the plan ends."""
    step = plan.step(plan.current_step_id)
    return bool(step and step.approval_request and not step.completed_at and role not in TERMINAL)


def carry_over(
    before: StoredStep | None, step: StoredStep, now: str, written_role: str = "", *, by_person: bool = False
) -> StoredStep:
    """Copy the stored decision onto a rewritten step. A new, changed or repeated request has none.

    `written_role` is that of the status which the same write gives the plan, if this is its current step.
    """
    old = before.approval_request if before else None
    if before and is_approved(before) and not by_person:
        # An agent that rewrites its steps from memory leaves these out. Dropping them would hide a later rewrite.
        step = replace(step, approval_request=step.approval_request or old, detail=step.detail or before.detail)
    request = step.approval_request
    if request is None:
        return step
    if not request.request.strip():
        raise Refusal(
            f"The approvalRequest of step {step.id!r} needs `request`: what the user is to decide.",
            _("An approval needs a request: what is to be decided."),
        )
    if request.response_status not in ("", PENDING, old.response_status if old else ""):
        raise Refusal(f"The responseStatus of step {step.id!r} is set by the user's decision alone.")
    is_same = before is not None and _text_of(before) == _text_of(step)
    if before and is_same and not _asks_again(before, step, written_role):
        return replace(step, approval_request=old)
    if is_approved(before) and step.completed_at:
        raise Refusal(
            f"The user approved step {step.id!r} with another title, detail or request. Finish it with the text that "
            "was approved, and report its result as feedback; or leave it unfinished, to have the new text approved.",
            _("A step cannot be reworded and finished at once, because its approval covers the old text."),
        )
    return replace(step, approval_request=replace(request, response_status=PENDING, requested_at=now))


def enforce(before: Document | None, plan: Document, catalogue: Catalogue, *, by_person: bool = False) -> Document:
    """Refuse a plan that gets past a gate, and give one that stands at a gate the status that says so."""
    held = holding(before) if before and not by_person else None
    if held and not (awaits_approval(plan.step(held.id)) and plan.current_step_id == held.id):
        raise Refusal(
            f"Step {held.id!r} must stay the current step and keep its approvalRequest. {_HOW}", _HOW_FOR_PEOPLE
        )
    role = catalogue.named(plan.status).role
    if not by_person:
        _refuse_passing(before, plan, role)
    step = holding(plan)
    if step is None or step.approval_request is None:
        return _with_true_status(before, plan, catalogue)
    if role in _SET_ASIDE:
        return plan
    is_pending = step.approval_request.response_status == PENDING
    if role in (_RETHINKING if not is_pending else (StatusRole.APPROVAL,)):
        return plan
    if held and before and plan.status != before.status and role not in (*_RETHINKING, StatusRole.APPROVAL):
        was_set_aside = catalogue.named(before.status).role in _SET_ASIDE
        if not was_set_aside and held.approval_request == step.approval_request:
            raise Refusal(
                f"The plan cannot be {plan.status} while step {step.id!r} is not approved. {_HOW}", _HOW_FOR_PEOPLE
            )
    return replace(plan, status=catalogue.with_role(StatusRole.APPROVAL if is_pending else StatusRole.ANALYSIS).key)


def decide(plan: Document, verdict: Verdict, catalogue: Catalogue) -> Document:
    """The plan once the user has answered the request that it stands at. One that is set aside stays so."""
    steps = tuple(
        replace(step, approval_request=replace(step.approval_request, response_status=verdict.value))
        if step.id == plan.current_step_id and step.approval_request
        else step
        for step in plan.steps
    )
    if catalogue.named(plan.status).role in _SET_ASIDE:
        return replace(plan, steps=steps)
    role = StatusRole.APPROVED if verdict is Verdict.APPROVED else StatusRole.ANALYSIS
    return replace(plan, steps=steps, status=catalogue.with_role(role).key)


def _text_of(step: StoredStep) -> tuple[str, str, StoredRequest | None]:
    """The texts that a decision covers."""
    request = step.approval_request and replace(step.approval_request, response_status="", requested_at="")
    return step.title, step.detail, request


def _asks_again(before: StoredStep, step: StoredStep, written_role: str) -> bool:
    """Whether a request whose text has not changed is put to the user once more."""
    if not (before.approval_request and step.approval_request) or step.completed_at:
        return False
    if before.approval_request.response_status == PENDING:
        return False
    if before.completed_at or written_role == StatusRole.APPROVAL:  # An approval is for doing the step once.
        return True
    written = step.approval_request.response_status
    # With a status such as execution, "pending" only means that the agent sent an old copy of the step.
    if is_approved(before):
        return written == PENDING and not written_role
    return written in ("", PENDING)


def _with_true_status(before: Document | None, plan: Document, catalogue: Catalogue) -> Document:
    """Correct the status of a plan that is not held: "approved" needs an approved step."""
    role = catalogue.named(plan.status).role
    stands_approved = is_approved(plan.step(plan.current_step_id))
    if role == StatusRole.APPROVAL and stands_approved:
        return replace(plan, status=catalogue.with_role(StatusRole.APPROVED).key)
    if role != StatusRole.APPROVED or stands_approved:
        return plan
    if before is None or catalogue.named(before.status).role != StatusRole.APPROVED:
        raise Refusal(
            f"The status {plan.status} is set by the user's approval of the current step. Use execution.",
            _("A plan gets this status when you approve its step in the panel."),
        )
    return replace(plan, status=catalogue.with_role(StatusRole.EXECUTION).key)


def _refuse_passing(before: Document | None, plan: Document, role: str) -> None:
    barred = next((index for index, step in enumerate(plan.steps) if awaits_approval(step)), None)
    if barred is None:
        return
    gate, later = plan.steps[barred], plan.steps[barred + 1 :]
    was_done = {step.id for step in before.steps if step.completed_at} if before else set()
    held = holding(before) if before else None
    # While the plan is held, putting a step in front of the gate is no way round it.
    beyond = plan.steps if held else [step for step in plan.steps if awaits_approval(step) or step in later]
    finished = any(step.completed_at and (step.id not in was_done or awaits_approval(step)) for step in beyond)
    if finished or role == StatusRole.COMPLETED or any(step.id == plan.current_step_id for step in later):
        raise Refusal(f"The plan cannot go past step {gate.id!r}, which is not approved. {_HOW}", _HOW_FOR_PEOPLE)
