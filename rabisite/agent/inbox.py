"""The messages that wait for a session without a bridge. A hook's answer takes them, or a tool's result."""

import asyncio
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from plans.cache import details, freshness
from plans.feedback import delivery
from plans.models import PlanKey, PlanSummary
from rabisite.host import catalogue, messages, tracing
from rabisite.host.hooks.replies import HookReply
from rabisite.host.models import Message
from rabisite.manager import wire
from rabisite.runtime import db

_PLANS = 8


def plans_of(session_id: str) -> list[PlanSummary]:
    """The current ones first, and of those the latest. A fork without any shares those of its origin."""
    found = _bound_to(session_id)
    session = None if found else catalogue.find(session_id)
    return _bound_to(session.plans_from) if session and session.plans_from else found


def _bound_to(session_id: str) -> list[PlanSummary]:
    bound = {"bindings__source": freshness.read().source, "bindings__session_id": session_id, "bindings__is_task": True}
    return list(
        PlanSummary.objects.filter(**bound).select_related("detail").order_by("-is_current", "-updated_at")[:_PLANS]
    )


async def hand_over(reply: HookReply, session_id: str) -> None:
    """As many as fit, in their order. The rest wait for the next hook."""
    for message in await db.read(list, Message.objects.under_way().filter(session_id=session_id)):
        await tracing.follow(message)
    if due := await db.read(_due, session_id):
        await asyncio.wait([details.refresh(key) for key in due])
    for message in await db.write(_queued, session_id):
        if not await reply.admit(messages.hand_over(message)) and message.state == Message.State.QUEUED:
            return


@transaction.atomic
def unread(key: PlanKey, plan: wire.Plan, feedback: Sequence[wire.Feedback]) -> dict[str, Message]:
    """The plan's queued messages, by the id of their feedback."""
    delivery.queue_messages(key, plan, feedback)
    return {name: each for name, each in delivery.messages_of(key).items() if each.state == Message.State.QUEUED}


def note_shown(shown: Sequence[Message]) -> list[str]:
    """Mark messages as handed over in a tool's result. Returns the ids that the transcript will show."""
    return [each.delivery_id for each in shown if messages.note_handed(each)]


def _due(session_id: str) -> list[PlanKey]:
    link, now = freshness.read().link, timezone.now()
    return [
        row.key
        for row in plans_of(session_id)
        if row.is_outdated or (row.is_current and details.is_due(row, link, now))
    ]


def _queued(session_id: str) -> list[Message]:
    for row in plans_of(session_id):  # Some may have been written before the site knew this session.
        if whole := row.cached_detail.whole:
            delivery.queue_messages(row.key, whole, row.cached_detail.feedback)
    return list(Message.objects.queued(freshness.read().source).filter(session_id=session_id))
