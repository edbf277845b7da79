import json
from typing import Any

from django.db import migrations, models


def fill(apps: Any, schema_editor: Any) -> None:
    rows = apps.get_model("plans", "PlanBinding").objects.using(schema_editor.connection.alias)
    for pk, session_id, is_task, body in list(rows.values_list("pk", "session_id", "is_task", "plan__body")):
        given = json.loads(body).get("taskBinding" if is_task else "secretaryBinding", {}).get("agentType", "")
        rows.filter(pk=pk).update(
            agent_type=given.strip().lower() or ("dsh" if session_id.startswith("session-") else "")
        )


class Migration(migrations.Migration):
    dependencies = [
        ("plans", "0002_search_index"),
    ]

    operations = [
        migrations.AddField(
            model_name="planbinding",
            name="agent_type",
            field=models.TextField(blank=True, verbose_name="kind"),
        ),
        migrations.RunPython(fill, migrations.RunPython.noop),
        migrations.AlterField(
            model_name="listing",
            name="need",
            field=models.CharField(
                blank=True,
                choices=[
                    ("approval", "Approval"),
                    ("question", "Question"),
                    ("asking", "Question"),
                    ("failed", "Turn failed"),
                    ("undelivered", "Not delivered"),
                    ("unheeded", "No reaction"),
                    ("overdue", "Overdue"),
                    ("blocked", "Blocked"),
                    ("conflict", "Multiple plans"),
                ],
                max_length=20,
                verbose_name="needs the user",
            ),
        ),
    ]
