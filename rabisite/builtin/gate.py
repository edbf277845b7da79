"""The approval gate. A user's approval lifts it, and nothing that is written to the plan does. Pure."""

from msgspec.structs import replace

from rabisite.builtin.catalogue import Catalogue
from rabisite.builtin.documents import Document, Request, Step
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import Role
from rabisite.manager.decisions import Verdict

PENDING = "pending"

_SET_ASIDE = (Role.PAUSED, Role.DISCUSSION, Role.CLOSED)
_RETHINKING = (Role.ANALYSIS, Role.INFORMATION)
_HOW = "Only the user's approval lifts that gate; until then the request can be revised, or the plan closed."


def is_barred(step: Step | None) -> bool:
    return bool(step and step.approval_request and step.approval_request.response_status != Verdict.APPROVED)


def holding(plan: Document) -> Step | None:
    """The step at which the plan stands and may not go on."""
    step = plan.step(plan.current_step_id)
    return step if is_barred(step) else None


def is_asking(plan: Document, role: str) -> bool:
    step = holding(plan)
    request = step.approval_request if step else None
    return bool(request and request.response_status == PENDING and role == Role.APPROVAL)


def carry_over(before: Step | None, step: Step, now: str) -> Step:
    """`step` with the answer that its request really has. A request that changed has none yet."""
    request, old = step.approval_request, before.approval_request if before else None
    if request is None:
        return step
    if not request.request.strip():
        raise Refusal(f"The approvalRequest of step {step.id!r} needs `request`: what the user is to decide.")
    is_same = old is not None and _content(old) == _content(request)
    asks_again = is_same and old and request.response_status == PENDING and is_barred(before)
    if old and is_same and (old.response_status == PENDING or not asks_again):
        kept = old
    else:
        kept = replace(request, response_status=PENDING, requested_at=now)
    if request.response_status not in ("", PENDING, old.response_status if old else ""):
        raise Refusal(f"The responseStatus of step {step.id!r} is set by the user's decision alone.")
    return replace(step, approval_request=kept)


def enforce(before: Document | None, plan: Document, catalogue: Catalogue) -> Document:
    """Refuse a plan that gets past a gate, and give one that stands at a gate the status that says so."""
    held = holding(before) if before else None
    if held and not (is_barred(plan.step(held.id)) and plan.current_step_id == held.id):
        raise Refusal(f"Step {held.id!r} must stay the current step and keep its approvalRequest. {_HOW}")
    role = catalogue.named(plan.status).role
    _refuse_passing(before, plan, role)
    step = holding(plan)
    if step is None or step.approval_request is None or role in _SET_ASIDE:
        return plan
    is_pending = step.approval_request.response_status == PENDING
    if role in (_RETHINKING if not is_pending else (Role.APPROVAL,)):
        return plan
    if held and before and plan.status != before.status and role not in (*_RETHINKING, Role.APPROVAL):
        was_set_aside = catalogue.named(before.status).role in _SET_ASIDE
        if not was_set_aside and held.approval_request == step.approval_request:
            raise Refusal(f"The plan cannot be {plan.status} while step {step.id!r} is not approved. {_HOW}")
    return replace(plan, status=catalogue.with_role(Role.APPROVAL if is_pending else Role.ANALYSIS).key)


def decide(plan: Document, verdict: Verdict, catalogue: Catalogue) -> Document:
    """The plan once the user has answered the request that it stands at."""
    steps = tuple(
        replace(step, approval_request=replace(step.approval_request, response_status=verdict.value))
        if step.id == plan.current_step_id and step.approval_request
        else step
        for step in plan.steps
    )
    role = Role.APPROVED if verdict is Verdict.APPROVED else Role.ANALYSIS
    return replace(plan, steps=steps, status=catalogue.with_role(role).key)


def _content(request: Request) -> Request:
    return replace(request, response_status="", requested_at="")


def _refuse_passing(before: Document | None, plan: Document, role: str) -> None:
    barred = next((index for index, step in enumerate(plan.steps) if is_barred(step)), None)
    if barred is None:
        return
    gate, later = plan.steps[barred], plan.steps[barred + 1 :]
    was_done = {step.id for step in before.steps if step.completed_at} if before else set()
    held = holding(before) if before else None
    # While the plan is held, putting a step in front of the gate is no way round it.
    beyond = plan.steps if held else [step for step in plan.steps if is_barred(step) or step in later]
    finished = any(step.completed_at and (step.id not in was_done or is_barred(step)) for step in beyond)
    if finished or role == Role.COMPLETED or any(step.id == plan.current_step_id for step in later):
        raise Refusal(f"The plan cannot go past step {gate.id!r}, which is not approved. {_HOW}")
