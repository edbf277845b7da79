"""What plans add to the sending of messages."""

import asyncio

from plans import topics
from plans.cache import details, freshness
from plans.feedback import files
from plans.models import PlanKey, Submission
from rabisite.runtime import db, live
from rabisite.runtime.pictures import Pictures
from rabisite.sessions import sender
from rabisite.sessions.models import Message

_RETRY_SECONDS = 30


class Plans(sender.Plans):
    changes = (topics.STATE,)

    def source(self) -> str:
        return freshness.read().source

    async def pictures_of(self, message: Message, room: int) -> Pictures:
        return await files.pictures_of(message, room)


async def finish_interrupted() -> None:
    """Feedback may have reached the Manager just before the site stopped. Reading its plan queues the message."""
    owed = Submission.objects.filter(owes_message=True, state=Submission.State.DONE)
    with live.Subscription(topics.READY, topics.STATE) as notices:
        while True:
            for key in await db.read(_plans_with_unqueued_feedback):
                await asyncio.shield(details.refresh(key))
            await notices.take(_RETRY_SECONDS if await db.read(owed.exists) else None)


def _plans_with_unqueued_feedback() -> set[PlanKey]:
    rows = Submission.objects.filter(owes_message=True, source=freshness.read().source)
    may_have_arrived = rows.exclude(state__in=(Submission.State.REFUSED, Submission.State.DISMISSED))
    return {PlanKey(*each) for each in may_have_arrived.values_list(*PlanKey._fields)}
