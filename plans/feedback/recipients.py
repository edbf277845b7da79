"""Which session gets what a person writes about a plan. A branch of the plan's session shows that plan too."""

from plans.feedback import delivery
from rabisite.host import catalogue
from rabisite.host.models import Session
from rabisite.manager import wire


def is_branch(session: Session | None, plan: wire.Plan | wire.Summary) -> bool:
    """Whether the session shows the plan only because it was branched from the plan's own."""
    if not (session and plan.task_binding and session.host.driver.can_trace):
        return False
    return session.plans_from == plan.task_binding.session_id


def branch_of(plan: wire.Plan, session_id: str) -> Session | None:
    """The session that a form names, unless that is the plan's own or has nothing to do with it."""
    if session_id in ("", delivery.recipient_id(plan)):
        return None
    session = catalogue.find(session_id)
    return session if is_branch(session, plan) else None
