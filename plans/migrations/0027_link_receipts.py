"""A receipt kept a copy of its message's state, and a task's start was known by its id alone."""

from typing import Any

from django.db import migrations

_VOID = ("refused", "withdrawn")


def link_receipts(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    receipts = apps.get_model("plans", "Receipt").objects.using(alias)
    tasks = apps.get_model("plans", "Task").objects.using(alias)
    messages = apps.get_model("host", "Message").objects.using(alias)

    messages.filter(state__in=("handed", "received")).update(was_handed=True)
    receipts.filter(state="inherited").update(kind="inherited")
    receipts.filter(receipt_id__startswith="start-").update(kind="start", condition="", action="", fingerprint=None)
    # A start that was cut off before it had a message is still made again.
    tasks.filter(state="starting").exclude(receipt_id__in=messages.values("message_id")).update(receipt_id="")

    for receipt in receipts.exclude(state__in=("inherited", "recorded")).defer("prompt"):
        message = messages.filter(message_id=receipt.receipt_id).first()
        if message is None and receipt.state != "accepted":
            message = stand_in(receipt, messages)
        if message:
            reconcile(receipt, message)
            message.save()
        receipt.message = message
        receipt.save()


def stand_in(receipt: Any, messages: Any) -> Any:
    """The message was dropped or never written, and now has to hold the doubt or the cause."""
    return messages.create(
        message_id=receipt.receipt_id,
        delivery_id=receipt.receipt_id,
        session_id=receipt.session_id,
        state="uncertain" if receipt.state == "uncertain" else "refused",
        fault=receipt.fault or "interrupted",
        detail=receipt.detail,
        started_at=receipt.created_at,
        deadline=receipt.deadline,
    )


def reconcile(receipt: Any, message: Any) -> None:
    """A crash could leave either row behind the other."""
    if receipt.state == "accepted":
        message.was_handed = True
    if receipt.state == "uncertain" and message.state == "sending":
        message.state = "uncertain"
    if receipt.state == "refused" and receipt.fault and message.state in _VOID:
        message.fault, message.detail = receipt.fault, receipt.detail
    is_unsent = message.state in _VOID and not message.was_handed
    is_lost_start = receipt.kind == "start" and message.state == "refused"
    if receipt.state == "refused" or is_unsent or is_lost_start:
        receipt.is_open, receipt.ending, receipt.ended_at = False, "", None


class Migration(migrations.Migration):
    dependencies = [("plans", "0026_messages_of_receipts")]
    operations = [migrations.RunPython(link_receipts)]
