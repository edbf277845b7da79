"""The way of a prompt to a run that another process of the site holds. Whoever changes its row has it."""

import msgspec
from django.db import transaction

from rabisite.manager import wire
from rabisite.runtime import db, live
from rabisite.sessions import answers
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Offer, Run
from rabisite.sessions.runs import opening, records
from rabisite.sessions.steering import Prompt

State = Offer.State


async def make(run: Run, prompt: Prompt) -> bool:
    """Returns once the agent has the prompt, and whether it took the pictures."""
    row = Offer.objects.filter(pk=await db.write(_create, run, prompt))
    topic, waiting = records.topic_of(run.session_id), row.filter(state=State.WAITING)
    try:
        is_gone = await answers.is_gone_soon(waiting, topic, answers.TAKING_SECONDS)
        if not is_gone and (await db.write(waiting.delete))[0]:
            raise AgentError(Fault.ASLEEP)
        await answers.is_gone_soon(row.filter(state=State.TAKEN), topic, opening.SECONDS)
        offer = await db.read(row.filter(state=State.SETTLED).first)
    finally:
        await db.write(row.delete)
    if offer is None:
        raise AgentError(Fault.GONE)
    if offer.fault:
        raise AgentError(Fault(offer.fault), offer.detail, is_uncertain=offer.is_uncertain)
    return offer.took_pictures


def take(offer_id: int) -> Prompt | None:
    """None if its sender has given up."""
    row = Offer.objects.filter(pk=offer_id, state=State.WAITING)
    text = row.values_list("prompt", flat=True).first()
    if text and row.update(state=State.TAKEN, prompt=""):
        return msgspec.json.decode(text, type=Prompt)
    return None


def settle(run: Run, offer_id: int, error: AgentError | None, *, took_pictures: bool = False) -> None:
    row = Offer.objects.filter(pk=offer_id)
    if error:
        row.update(state=State.SETTLED, fault=error.fault, detail=error.detail, is_uncertain=error.is_uncertain)
    else:
        row.update(state=State.SETTLED, took_pictures=took_pictures)
    live.publish(records.topic_of(run.session_id))


@transaction.atomic
def _create(run: Run, prompt: Prompt) -> int:
    if not Run.objects.filter(pk=run.pk, is_leaving=False).exists():
        raise AgentError(Fault.ASLEEP)
    live.publish_on_commit([records.topic_of(run.session_id)])
    return Offer.objects.create(run=run, prompt=wire.dump(prompt)).pk
