from typing import Any

from django.db import migrations, models


def mark_given_titles(apps: Any, schema_editor: Any) -> None:
    """Where any other title came from is not known until its agent reports it again."""
    sessions = apps.get_model("host", "Session").objects.using(schema_editor.connection.alias)
    sessions.filter(host__agent_type__in=("sample", "mcp")).update(is_named=True)


class Migration(migrations.Migration):
    dependencies = [("host", "0011_tasks")]

    operations = [
        migrations.RenameField("session", "title", "stored_title"),
        migrations.AddField("session", "is_named", models.BooleanField(default=False, editable=False)),
        migrations.RunPython(mark_given_titles, migrations.RunPython.noop),
    ]
