"""Format 1 called a prompt "done" once its agent had taken it, whether or not the model ever got it."""

from typing import Any

from django.db import migrations
from django.db.models import F


def convert(apps: Any, schema_editor: Any) -> None:
    messages = apps.get_model("host", "Message").objects.using(schema_editor.connection.alias)
    messages.update(delivery_id=F("message_id"))
    # Feedback that a hook confirmed cannot be traced any more, and must not be sent again.
    messages.filter(state="done", message_id__startswith="handed-").update(state="received")
    messages.filter(state="done").update(state="handed")


class Migration(migrations.Migration):
    dependencies = [("host", "0006_requests_and_messages")]

    operations = [migrations.RunPython(convert)]
