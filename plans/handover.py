"""Feedback that the site delivers itself, because no Manager can wake the session that it is for."""

from collections.abc import Sequence

from msgspec.structs import replace

from plans.models import PlanKey
from rabisite.host.models import Prompt
from rabisite.host.retention import HANDED
from rabisite.manager import key_of, wire

_UNDELIVERED = ("record_only", "failed")


def prompt_id(key: PlanKey, record: wire.Feedback) -> str:
    return HANDED + key_of(key, record.id, record.created_at)


def waiting(feedback: Sequence[wire.Feedback]) -> list[wire.Feedback]:
    """The user's records that have neither reached the agent nor been answered by it, oldest first."""
    ids = {each.id for each in feedback}
    undelivered = (
        each for each in reversed(feedback) if each.author == "user" and each.delivery_status in _UNDELIVERED
    )
    return [each for each in undelivered if f"response-{each.id}" not in ids]


def with_deliveries(key: PlanKey, feedback: Sequence[wire.Feedback]) -> list[wire.Feedback]:
    """The Manager does not hear of such a delivery, so the cache adds it."""
    asked = {prompt_id(key, each): each.id for each in waiting(feedback)}
    done = Prompt.objects.filter(prompt_id__in=asked, state=Prompt.State.DONE).values_list("prompt_id", flat=True)
    delivered = {asked[each] for each in done}
    return [
        replace(each, delivery_status="delivered", delivery_message="") if each.id in delivered else each
        for each in feedback
    ]
