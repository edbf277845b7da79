"""Which session gets what a person writes about a plan. A branch of the plan's session shows that plan too."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import get_language

from plans.feedback import delivery
from plans.models import PlanKey
from rabisite.manager import decisions, wire
from rabisite.sessions import catalogue, messages
from rabisite.sessions.models import Message, Session


def is_branch(session: Session | None, plan: wire.Plan | wire.Summary) -> bool:
    """Whether the session shows the plan only because it was branched from the plan's own."""
    if not (session and plan.task_binding and session.agent.can_trace):
        return False
    return plan.task_binding.session_id in catalogue.origins_of(session)


def branch_of(plan: wire.Plan, session_id: str) -> Session | None:
    """The session that a form names, unless that is the plan's own or has nothing to do with it."""
    if session_id in ("", delivery.recipient_id(plan)):
        return None
    session = catalogue.find(session_id)
    return session if is_branch(session, plan) else None


def at_work_on(plan: wire.Plan, feedback: Sequence[wire.Feedback]) -> Session | None:
    """The plan's own session, if it may be acting on the plan. It must then hear what the user tells a branch."""
    session = delivery.recipient(plan)
    on_this_step = (each for each in feedback if each.step_id == plan.current_step_id)
    was_approved = any(decisions.approves(each) for each in on_this_step)
    return session if session and (session.is_in_turn or was_approved) else None


def tell(session: Session, key: PlanKey, plan: wire.Plan, message_id: str, text: str, *, is_addressed: bool) -> None:
    """A message about the plan that is not in its thread. The panel shows it until the model has it."""
    about: dict[str, Any] = {**key._asdict(), "feedback_id": message_id, "is_addressed": is_addressed}
    about |= {"kind": Message.Kind.COMMENT, "language": get_language() or ""}
    messages.queue(message_id, session.session_id, text, delivery.sender_of(plan), **about)
