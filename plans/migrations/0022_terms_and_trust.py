from typing import Any

from django.db import migrations, models


def keep_what_was_agreed(apps: Any, schema_editor: Any) -> None:
    """A task whose plan is still as its text made it needs no new look, and a folder with a task no question."""
    alias = schema_editor.connection.alias
    tasks = apps.get_model("plans", "Task").objects.using(alias)
    tasks.update(agreed_key=models.F("outline_key"))
    trusted = apps.get_model("plans", "TrustedRepository").objects.using(alias)
    for agent, key in set(tasks.values_list("agent", "repository_key")):
        trusted.create(agent=agent, repository_key=key)


class Migration(migrations.Migration):
    dependencies = [("plans", "0021_tasks_without_a_manager")]

    operations = [
        migrations.AddField("task", "agreed_key", models.CharField(blank=True, editable=False, max_length=64)),
        migrations.CreateModel(
            name="TrustedRepository",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("agent", models.CharField(max_length=100, verbose_name="Agent")),
                ("repository_key", models.TextField(verbose_name="repository")),
            ],
            options={
                "verbose_name": "trusted repository",
                "verbose_name_plural": "trusted repositories",
                "constraints": [models.UniqueConstraint(fields=("agent", "repository_key"), name="trusted_once")],
            },
        ),
        migrations.RunPython(keep_what_was_agreed, migrations.RunPython.noop),
    ]
