"""A persona used to get a route only to the workspace of its first plan."""

import hashlib
import json
from typing import Any

from django.db import migrations

from rabisite.runtime.paths import workspace_identity


def add_routes(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    routes = apps.get_model("builtin", "Route").objects.using(alias)
    plans = apps.get_model("builtin", "Plan").objects.using(alias).filter(archived=False)
    routed = {(route.persona_id, workspace_identity(route.workspace)) for route in routes}
    with_a_route = {persona_id for persona_id, _ in routed}
    for persona_id, role_id, document in plans.values_list("persona_id", "persona__role_id", "document").iterator():
        workspace = json.loads(document).get("taskBinding", {}).get("workspace", "")
        place = workspace_identity(workspace)
        if place and persona_id in with_a_route and (persona_id, place) not in routed:
            routed.add((persona_id, place))
            route_id = f"{role_id}-{hashlib.sha256(place.encode()).hexdigest()[:8]}"
            routes.create(persona_id=persona_id, route_id=route_id, workspace=workspace)


class Migration(migrations.Migration):
    dependencies = [("builtin", "0005_drop_feedback_delivery")]

    operations = [migrations.RunPython(add_routes, migrations.RunPython.noop)]
