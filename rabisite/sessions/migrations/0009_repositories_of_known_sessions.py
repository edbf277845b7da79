"""Sessions from before repositories were known count as their own folders, until their hosts report them again."""

from typing import Any

from django.db import migrations

from rabisite.runtime import cleaning, paths


def fill_in(apps: Any, schema_editor: Any) -> None:
    sessions = apps.get_model("host", "Session").objects.using(schema_editor.connection.alias)
    rows = list(sessions.all())
    for row in rows:
        row.repository, row.repository_key = row.cwd, row.workspace
        row.search_text = " ".join(cleaning.words_of(f"{row.title} {paths.workspace_name(row.cwd)}"))
    sessions.bulk_update(rows, ["repository", "repository_key", "search_text"], batch_size=200)


class Migration(migrations.Migration):
    dependencies = [("host", "0008_live_sessions")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
