from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def name_the_manager(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """A task that was saved before the built-in Manager had been read names none, and no page shows it."""
    tasks = apps.get_model("plans", "Task").objects.using(editor.connection.alias)
    for task in tasks.filter(source=""):
        if not tasks.filter(source="builtin", role_id=task.role_id, plan_id=task.plan_id).exists():
            # Its owner no longer expects it to start by itself.
            tasks.filter(pk=task.pk).update(source="builtin", state="kept" if task.state == "queued" else task.state)


class Migration(migrations.Migration):
    dependencies = [("plans", "0020_tasks_without_branches")]
    operations = [migrations.RunPython(name_the_manager, migrations.RunPython.noop)]
