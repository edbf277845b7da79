from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from rabisite.builtin import events, store
from rabisite.builtin.admin.base import OwningAdmin
from rabisite.builtin.models import Persona, Route, SessionBinding, Skill, Status
from rabisite.runtime import cleaning
from rabisite.runtime.admin import TabularInline
from rabisite.runtime.forms import MergingForm, ModelForm


class WorkspaceForm(ModelForm):
    def clean_workspace(self) -> str:
        return cleaning.path(self.cleaned_data["workspace"])


class MergingWorkspaceForm(MergingForm, WorkspaceForm):
    pass


class RouteInline(TabularInline):
    model = Route
    form = WorkspaceForm
    extra = 0

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        """A row that its user left alone is not saved, so another editor's change to it stays."""
        is_key = db_field.is_relation or db_field.primary_key
        return super().formfield_for_dbfield(db_field, request, show_hidden_initial=not is_key, **kwargs)


@admin.register(Persona)
class PersonaAdmin(OwningAdmin):
    list_display = ["name", "role_id", "plan_count", "is_sample"]
    search_fields = ["name", "role_id"]
    inlines = [RouteInline]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Persona]:
        return super().get_queryset(request).annotate(plan_count=Count("plans"))  # type: ignore[no-any-return]

    @admin.display(description=_("plans"), ordering="plan_count")
    def plan_count(self, persona: Any) -> int:
        return int(persona.plan_count)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["role_id"] if obj else []  # Agents and stored records refer to this id, so it cannot change.

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if not change:
            store.add_defaults(form.instance)


@admin.register(Route)
class RouteAdmin(OwningAdmin):
    form = MergingWorkspaceForm
    list_display = ["route_id", "persona", "workspace", "enabled"]
    list_filter = ["persona", "enabled"]


@admin.register(SessionBinding)
class SessionBindingAdmin(OwningAdmin):
    form = MergingWorkspaceForm
    list_display = ["session_id", "persona", "workspace", "updated_at"]
    list_filter = ["persona"]
    search_fields = ["session_id", "workspace"]


@admin.register(Skill)
class SkillAdmin(OwningAdmin):
    list_display = ["title", "skill_id", "persona", "is_active", "updated_at"]
    list_filter = ["persona", "is_active"]
    search_fields = ["title", "skill_id", "summary"]


@admin.register(Status)
class StatusAdmin(OwningAdmin):
    list_display = ["key", "label_en", "role", "order", "persona"]
    list_filter = ["persona"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name in ("accent", "background", "foreground"):
            kwargs["widget"] = forms.ColorInput
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        # Plans refer to the key, and the rules to the role, so neither can change.
        return ["persona", "key", "role"] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """A role must keep the status that it was created with."""
        is_spare = obj is None or obj.persona.statuses.filter(role=obj.role, pk__lt=obj.pk).exists()
        return is_spare and super().has_delete_permission(request, obj)

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        return {}

    def announce(self, row: Status) -> None:
        events.emit("plan_status_catalog_changed", roleId=row.persona.role_id, statusKey=row.key, action="updated")
