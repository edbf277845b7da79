"""The user's feedback that waits for a session without a bridge."""

import asyncio
from dataclasses import dataclass

from django.utils import timezone

from plans import handover
from plans.cache import details, freshness
from plans.models import PlanKey, PlanSummary
from rabisite.host import prompts
from rabisite.host.agents.doors import Door
from rabisite.host.models import Prompt
from rabisite.manager import wire
from rabisite.runtime import db

_PLANS = 8
_AT_ONCE = 3  # The agents cut a hook's text at about 10,000 characters. The rest comes with the next hook.


@dataclass(frozen=True)
class Letter:
    plan: PlanSummary
    record: wire.Feedback

    @property
    def prompt_id(self) -> str:
        return handover.prompt_id(self.plan.key, self.record)

    @property
    def text(self) -> str:
        record = self.record
        about = f"the step {wire.dump(record.step_title or record.step_id)}" if record.step_id else "the plan"
        files = "Attached, and shown in rabisite: " + ", ".join(each.name for each in record.attachments)
        after = "Call read_plan, act on this within what the plan allows, and keep the plan updated."
        return "\n\n".join([f"The user wrote about {about}:", record.text, *[files] * bool(record.attachments), after])


def plans_of(session_id: str) -> list[PlanSummary]:
    """The current ones first, and of those the latest."""
    bound = {"bindings__source": freshness.read().source, "bindings__session_id": session_id, "bindings__is_task": True}
    return list(
        PlanSummary.objects.filter(**bound).select_related("detail").order_by("-is_current", "-updated_at")[:_PLANS]
    )


async def hand_over(door: Door, session_id: str) -> None:
    if due := await db.read(_due, session_id):
        await asyncio.wait([details.refresh(key) for key in due])
    for letter in await db.read(_letters, session_id):
        if len(door.prompts) < _AT_ONCE:
            await door.admit(_send(session_id, letter))


async def mark_read(session_id: str, plan: PlanSummary, feedback: list[wire.Feedback]) -> None:
    """A tool's result has shown it to the model."""
    if letters := [Letter(plan, each) for each in handover.waiting(feedback)]:
        for letter in letters:
            await db.write(prompts.note_delivered, letter.prompt_id, session_id, letter.text)
        await details.reread(plan.key)


def _due(session_id: str) -> list[PlanKey]:
    link, now = freshness.read().link, timezone.now()
    return [
        row.key
        for row in plans_of(session_id)
        if details.is_outdated(row) or (row.is_current and details.is_due(row, link, now))
    ]


def _letters(session_id: str) -> list[Letter]:
    return [Letter(row, each) for row in plans_of(session_id) for each in handover.waiting(details.of(row).feedback)]


async def _send(session_id: str, letter: Letter) -> None:
    source = {"type": "plan", "planName": letter.plan.title, "planId": letter.plan.plan_id}
    try:
        prompt = await prompts.send(letter.prompt_id, session_id, letter.text, source)
    except prompts.IdInUse as earlier:  # It went to the session that the plan had before.
        prompt = await prompts.settle(earlier.prompt)
    if prompt.state == Prompt.State.DONE:
        await details.reread(letter.plan.key)
