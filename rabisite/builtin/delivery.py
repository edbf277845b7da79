"""Handing a user's feedback to the session that its plan is bound to, as Rabi does."""

from urllib.parse import quote

from django.db import transaction
from django.utils import timezone

from rabisite.builtin import events
from rabisite.builtin.documents import Document
from rabisite.builtin.models import Feedback
from rabisite.host import catalogue, prompts
from rabisite.host import topics as host_topics
from rabisite.host.errors import Fault
from rabisite.host.models import Prompt
from rabisite.manager import config, key_of
from rabisite.runtime import address, db, live

Delivery = Feedback.Delivery

_DUE: live.Topic = ("builtin-delivery",)
_RETRY_SECONDS = 30
_NO_HOST = "No connected agent host has the plan's session, so this was only recorded."
_AWAY = "It will be delivered when the agent host is back."
# The host has shown that it does not have the prompt, and may yet take it.
_PASSING = (Fault.AWAY, Fault.LOST)


def queue(feedback: Feedback, document: Document) -> None:
    """Mark it for delivery, if there is a session to deliver it to. The caller saves it."""
    binding = document.task_binding or document.secretary_binding
    session = catalogue.find(binding.session_id) if binding else None
    if session and session.host.is_hooked:  # The site hands it over when the session's hook next runs.
        feedback.delivery, feedback.delivery_message = Delivery.RECORD_ONLY, ""
    elif binding and session:
        feedback.delivery, feedback.delivery_message, feedback.session_id = Delivery.PENDING, "", binding.session_id
        live.publish_on_commit([_DUE])
    else:
        feedback.delivery, feedback.delivery_message = Delivery.RECORD_ONLY, _NO_HOST


async def run() -> None:
    with live.Subscription(_DUE, host_topics.HOSTS) as cues:
        while True:
            waiting = await db.read(_waiting)
            held: set[str] = set()  # A session hears feedback in the order in which it was given.
            for feedback in waiting:
                if feedback.session_id not in held and not await _deliver(feedback):
                    held.add(feedback.session_id)
            await cues.take(_RETRY_SECONDS if held else None)


def _waiting() -> list[Feedback]:
    rows = Feedback.objects.filter(delivery=Delivery.PENDING).select_related("plan__persona").order_by("pk")
    return list(rows) if config.target().kind == "builtin" else []


async def _deliver(feedback: Feedback) -> bool:
    """Returns whether it is settled, either way."""
    plan = feedback.plan
    # Not of the session: if the plan moves to another before a second try, the first must be settled still.
    prompt_id = "feedback-" + key_of(plan.persona.role_id, plan.plan_id, feedback.feedback_id, feedback.created_at)
    source = {"type": "plan", "planName": plan.title, "planId": plan.plan_id}
    try:
        prompt = await prompts.send(prompt_id, feedback.session_id, _message(feedback), source)
    except prompts.IdInUse as taken:  # Its wording has changed since, with the site's address or version.
        prompt = await prompts.settle(taken.prompt)
    if prompt.state == Prompt.State.DONE:
        result = (Delivery.DELIVERED, "")
    elif prompt.state == Prompt.State.REFUSED and prompt.fault not in _PASSING:
        result = (Delivery.FAILED, str(prompt.error))
    else:
        result = (Delivery.PENDING, _AWAY)
        if prompt.fault == Fault.LOST:
            live.publish(_DUE)
    await db.write(_store, feedback, *result)
    return result[0] != Delivery.PENDING


@transaction.atomic
def _store(feedback: Feedback, delivery: str, message: str) -> None:
    rows = Feedback.objects.filter(pk=feedback.pk).exclude(delivery=delivery, delivery_message=message)
    if rows.update(delivery=delivery, delivery_message=message, updated_at=timezone.now()):
        announce(feedback)


def announce(feedback: Feedback) -> None:
    plan = feedback.plan
    events.emit(
        "plan_feedback_changed", roleId=plan.persona.role_id, planId=plan.plan_id, feedbackId=feedback.feedback_id
    )


def _message(feedback: Feedback) -> str:
    plan = feedback.plan
    path = quote(f"/api/roles/{plan.persona.role_id}/plans/{plan.plan_id}")
    is_guidance = feedback.kind == "guidance"
    about = "the plan" if is_guidance else f"the step “{feedback.step_title}” ({feedback.step_id})"
    files = [f"- {each['name']}: {path}/attachments/{quote(each['id'])}" for each in feedback.attachments]
    kind = "guidance_response" if is_guidance else "approval_response"
    reply = f'kind "{kind}" and feedbackId "response-{feedback.feedback_id}"'
    parts = [
        f"The user wrote about {about}:",
        feedback.text,
        "\n".join(["Attached:", *files]) if files else "",
        f"Read the plan again (GET {path}, on the Manager at {address.own()}), act on this within what it allows, "
        f"and keep the plan updated. Reply with POST {path}/feedback, using {reply}.",
    ]
    return "\n\n".join(filter(None, parts))
