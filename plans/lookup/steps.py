"""The step of a plan that a session's work counts for."""

from plans.cache import freshness
from plans.models import PlanSummary
from rabisite.sessions.models import Session
from rabisite.sessions.turns.steps import SpanStep


def current(session: Session) -> SpanStep | None:
    """Of several current plans, the one that was written last. A secretary does not do a plan's work."""
    source = freshness.read().source
    bound = PlanSummary.objects.filter(
        bindings__source=source,
        bindings__session_id=session.session_id,
        bindings__is_task=True,
        bindings__is_current=True,
    )
    row = bound.select_related("detail", "listing").order_by("-updated_at").first()
    if row is None:
        return None
    whole = None if row.is_outdated else row.cached_detail.whole
    return SpanStep(source, row.role_id, row.plan_id, (whole or row.summary).current_step_id, row.listing.step_title)
