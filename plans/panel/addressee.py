"""Who will get what a form of the panel sends, as the form says it."""

from collections.abc import Mapping
from dataclasses import dataclass

from plans.feedback import recipients
from rabisite.manager import wire
from rabisite.sessions.models import Session


@dataclass(frozen=True)
class Addressee:
    session_id: str  # the plan's own
    name: str
    branch_id: str  # The session on screen, if that is a branch of it. The form then offers both.


def of(plan: wire.Plan | wire.Summary, on_screen: str, hosted: Mapping[str, Session]) -> Addressee | None:
    """None where it goes without saying: to the session on screen, or to nobody."""
    binding = plan.task_binding or plan.secretary_binding
    if binding is None or binding.session_id == on_screen:
        return None
    own = hosted.get(binding.session_id)
    name = (own.title if own else "") or binding.session_title or binding.session_id
    return Addressee(binding.session_id, name, on_screen if recipients.is_branch(hosted.get(on_screen), plan) else "")
