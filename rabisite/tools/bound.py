"""The plans that a session's hooks and tools are about."""

from plans.cache import freshness
from plans.models import PlanSummary
from rabisite.sessions import catalogue

_PLANS = 8


def plans_of(session_id: str) -> list[PlanSummary]:
    """The current ones first, and of those the latest. A fork without any shares those of its origin."""
    found = _bound_to(session_id)
    if not found and (session := catalogue.find(session_id)):
        for origin in catalogue.origins_of(session):
            found = found or _bound_to(origin)
    return found


def _bound_to(session_id: str) -> list[PlanSummary]:
    bound = {"bindings__source": freshness.read().source, "bindings__session_id": session_id, "bindings__is_task": True}
    return list(
        PlanSummary.objects.filter(**bound).select_related("detail").order_by("-is_current", "-updated_at")[:_PLANS]
    )
