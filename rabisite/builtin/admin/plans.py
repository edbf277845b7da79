from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from rabisite.builtin import documents, store
from rabisite.builtin.admin.base import OwningAdmin
from rabisite.builtin.admin.forms import PlanForm
from rabisite.builtin.models import Plan

_SESSION = ("session", "title", "workspace")


@admin.register(Plan)
class PlanAdmin(OwningAdmin):
    form = PlanForm
    list_display = ["title", "status", "progress", "persona", "importance", "updated_at"]
    list_filter = ["persona", "status__role", "archived"]
    list_select_related = ["persona", "status"]
    search_fields = ["searchable"]
    ordering = ["-updated_at"]
    save_on_top = True
    fieldsets = [
        (
            None,
            {
                "fields": [
                    "persona",
                    "name",
                    "state",
                    "focus",
                    "currentStep",
                    "nextAction",
                    "waitingFor",
                ]
            },
        ),
        (_("Task session"), {"fields": [f"task_{name}" for name in _SESSION]}),
        (
            _("Secretary session"),
            {"classes": ["collapse"], "fields": [f"secretary_{name}" for name in _SESSION]},
        ),
        (_("Attachments"), {"classes": ["collapse"], "fields": ["kept", "carried", "uploads"]}),
        (
            _("More"),
            {
                "classes": ["collapse"],
                "fields": ["due", "keywords", "importance", "urgency", "id", "archived"],
            },
        ),
    ]

    class Media:
        js = ["builtin/steps.js"]

    @admin.display(description=_("steps"))
    def progress(self, plan: Plan) -> str:
        steps = documents.load(plan.document).steps
        return f"{sum(bool(step.completed_at) for step in steps)}/{len(steps)}"

    def view_on_site(self, plan: Plan) -> str:
        return f"{reverse('panel')}?{urlencode({'roleId': plan.persona.role_id, 'planId': plan.plan_id})}"

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        """After a refused save nothing is folded, so that the chosen files are seen to be still there."""
        if request.method == "POST":
            return [(title, {"fields": options["fields"]}) for title, options in self.fieldsets]
        return self.fieldsets

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["persona"] if obj else []

    def save_model(self, request: HttpRequest, obj: Plan, form: Any, change: bool) -> None:
        if change:
            # Drop what the form set on the object. `store.write` applies the changes itself.
            obj.refresh_from_db()
        store.write(obj, form.changes)

    def announce(self, row: Plan) -> None:
        store.announce(row)
