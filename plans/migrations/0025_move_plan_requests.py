"""The requests of plans shared a table with those of agents."""

from typing import Any

from django.db import migrations

_NAMES = ("source", "role_id", "plan_id", "fingerprint")
_STANDING = ("kind", "content", "state", "verdict", "changed_at", "needs_notice")


def move_requests(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    model = apps.get_model("plans", "PlanRequest")
    rows = apps.get_model("host", "Request").objects.using(alias).exclude(plan_id="")
    moved = [model(**each) for each in rows.order_by("pk").values(*_NAMES, *_STANDING)]
    model.objects.using(alias).bulk_create(moved, batch_size=500)
    rows.delete()


class Migration(migrations.Migration):
    dependencies = [("plans", "0024_plan_requests"), ("host", "0013_ordered_inbox")]
    run_before = [("host", "0014_agents_requests")]  # It drops the columns that name a plan.
    operations = [migrations.RunPython(move_requests)]
