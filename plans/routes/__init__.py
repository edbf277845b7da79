"""The reference plugin's routes, in its shapes, for programs. They answer straight on ASGI."""

from plans.routes.advance import plan_advance
from plans.routes.events import plan_events
from plans.routes.panel import plan_panel
from plans.routes.statuses import plan_statuses
from plans.routes.workspace import workspace_plans
from rabisite.runtime.rawhttp import App

ROUTES: dict[str, App] = {
    "/rabiroute/plan-advance": plan_advance,
    "/rabiroute/plan-events": plan_events,
    "/rabiroute/plan-panel": plan_panel,
    "/rabiroute/plan-statuses": plan_statuses,
    "/rabiroute/workspace-plans": workspace_plans,
}
