"""The delivery of each piece of feedback moves from its own columns to its message."""

from datetime import UTC
from typing import Any

from django.db import migrations

from rabisite.manager import key_of


def convert(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    messages = apps.get_model("host", "Message").objects.using(alias)
    rows = apps.get_model("builtin", "Feedback").objects.using(alias).exclude(delivery="record_only")
    for feedback in rows.select_related("plan__persona").order_by("pk"):
        plan, role_id = feedback.plan, feedback.plan.persona.role_id
        stamp = feedback.created_at.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        by_hook = "handed-" + key_of(("builtin", role_id, plan.plan_id), feedback.feedback_id, stamp)
        if messages.filter(message_id=by_hook).exists():  # A later session of the plan has taken it over.
            continue
        message_id = "feedback-" + key_of(role_id, plan.plan_id, feedback.feedback_id, feedback.created_at)
        first = {"session_id": feedback.session_id, "started_at": feedback.created_at, "deadline": feedback.created_at}
        message, _created = messages.get_or_create(message_id=message_id, defaults=first | {"delivery_id": message_id})
        message.state = _state(feedback.delivery, message.state)
        # What was called delivered is traced, but an old approval is never sent again unasked.
        message.may_resend = feedback.delivery == "pending"
        if message.state == "refused" and not message.fault:
            message.fault, message.detail = "refused", feedback.delivery_message[:300]
        message.kind = "comment" if feedback.kind == "guidance" else "answer"
        message.body = _body(feedback)
        message.sender = {"type": "plan", "planName": plan.title, "planId": plan.plan_id}
        message.source, message.role_id, message.plan_id = "builtin", role_id, plan.plan_id
        message.feedback_id = feedback.feedback_id
        message.save(using=alias)


def _state(delivery: str, of_prompt: str) -> str:
    if delivery == "pending":
        return of_prompt if of_prompt in ("sending", "uncertain", "handed") else "queued"
    return "handed" if delivery == "delivered" else "refused"


def _body(feedback: Any) -> str:
    about = f"the step “{feedback.step_title}”" if feedback.step_id else "the plan"
    how = "Read the plan and its feedback again, act on this within what it allows, and keep the plan updated."
    return f"The user wrote about {about}:\n\n{feedback.text}\n\n{how}"


class Migration(migrations.Migration):
    dependencies = [("builtin", "0003_skills"), ("host", "0007_message_states")]

    operations = [migrations.RunPython(convert)]
