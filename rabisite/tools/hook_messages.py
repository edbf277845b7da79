"""Giving a session its messages in a hook's answer."""

import asyncio

from django.utils import timezone

from plans.cache import details, freshness
from plans.feedback import delivery
from plans.models import PlanKey
from rabisite.runtime import db
from rabisite.sessions import inbox, messages
from rabisite.sessions.models import Message
from rabisite.sessions.terminals.replies import HookReply
from rabisite.tools import bound

_READING_SECONDS = 1  # A slow Manager must not keep back what is queued already.


async def hand_over(reply: HookReply, session_id: str, prompt: str = "") -> None:
    """As many as fit, in their order. The rest wait for the next hook."""
    await inbox.follow(session_id)
    if due := await db.read(_due, session_id):
        await asyncio.wait([details.refresh(key) for key in due], timeout=_READING_SECONDS)
    for message in await db.write(_ready, session_id, prompt):
        if not await reply.admit(messages.hand_over(message)) and message.state == Message.State.QUEUED:
            return


def _due(session_id: str) -> list[PlanKey]:
    link, now = freshness.read().link, timezone.now()
    return [
        row.key
        for row in bound.plans_of(session_id)
        if row.is_outdated or (row.is_current and details.is_due(row, link, now))
    ]


def _ready(session_id: str, prompt: str) -> list[Message]:
    for row in bound.plans_of(session_id):  # Some may have been written before the site knew this session.
        if whole := row.cached_detail.whole:
            delivery.queue_messages(row.key, whole, row.cached_detail.feedback)
    return inbox.of(session_id, freshness.read().source, prompt).ready
