"""The built-in Manager's part in delivery: it queues feedback as the site does, and reports the message's state."""

import msgspec
from django.utils import timezone

from plans.feedback import delivery
from rabisite.builtin import documents, events, present
from rabisite.builtin.models import SOURCE, Feedback
from rabisite.manager import wire
from rabisite.sessions import messages
from rabisite.sessions.models import Message


def queue(feedback: Feedback) -> None:
    """If no host knows the plan's session, the feedback is only recorded."""
    plan = present.typed(feedback.plan)
    if delivery.recipient(plan):
        delivery.queue(
            feedback.plan.key, plan, msgspec.convert(documents.as_json(present.feedback(feedback)), wire.Feedback)
        )


def send_again(feedback: Feedback) -> None:
    """Posting a record again repeats a delivery that has failed, as in Rabi."""
    if message := delivery.messages_of(feedback.plan.key).get(feedback.feedback_id):
        messages.send_again(message)


def note_change(message: Message, **unused: object) -> None:
    if message.source == SOURCE:
        named = {"plan__persona__role_id": message.role_id, "plan__plan_id": message.plan_id}
        if Feedback.objects.filter(**named, feedback_id=message.feedback_id).update(updated_at=timezone.now()):
            announce(message.role_id, message.plan_id, message.feedback_id, change="delivery")


def announce(role_id: str, plan_id: str, feedback_id: str, **more: str) -> None:
    events.emit("plan_feedback_changed", roleId=role_id, planId=plan_id, feedbackId=feedback_id, **more)
