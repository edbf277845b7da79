from typing import Any

from django.db import migrations


def create(apps: Any, schema_editor: Any) -> None:
    """Before there were roles, whoever was signed in could edit rules. They still can."""
    alias = schema_editor.connection.alias
    groups = apps.get_model("auth", "Group").objects.using(alias)
    *_lower, admins = (groups.get_or_create(name=name)[0] for name in ("Viewers", "Operators", "Admins"))
    for user in apps.get_model("auth", "User").objects.using(alias).filter(is_superuser=False):
        user.groups.add(admins)


class Migration(migrations.Migration):
    dependencies = [("access", "0002_tokens_and_acts"), ("auth", "0012_alter_user_first_name_max_length")]
    operations = [migrations.RunPython(create, migrations.RunPython.noop)]
