from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from plans import models
from plans.advance import drafts, policies
from plans.advance.forms import POLICY_FIELDS, PolicyForm, RuleForm
from rabisite.access.models import Act
from rabisite.runtime.admin import InlineFormSet, ModelAdmin, ReadOnlyAdmin, StackedInline


class PolicyAdminForm(PolicyForm):
    def clean(self) -> dict[str, Any]:
        if not self.instance.pk and not self.errors:
            try:
                found, _role_ids = policies.find(self.cleaned_data["path"], self.cleaned_data["role_id"])
            except policies.Unrouted as error:
                raise ValidationError({"path": str(error)}) from None
            if found.pk:
                raise ValidationError({"path": _("This persona has rules for this workspace already.")})
            self.instance.source, self.instance.workspace, self.cleaned_data["path"] = (
                found.source,
                found.workspace,
                found.path,
            )
        elif self.instance.pk and self.is_outdated:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["seen"] = str(self.instance.revision)
            raise ValidationError(
                [
                    _("Someone else has saved these rules in the meantime."),
                    _("Saving again replaces theirs with yours."),
                ]
            )
        return super().clean()


class RuleSet(InlineFormSet):
    def get_form_kwargs(self, index: int | None) -> dict[str, Any]:
        return {"statuses": self.instance.statuses}


class RuleInline(StackedInline):
    model, form, formset, extra, max_num = models.Rule, RuleForm, RuleSet, 0, drafts.RULE_LIMIT


@admin.register(models.Policy)
class PolicyAdmin(ModelAdmin):
    form, inlines = PolicyAdminForm, [RuleInline]
    list_display = ["path", "role_id", "enabled", "dry_run", "rabi_advances", "source"]
    fields = ["path", "role_id", *POLICY_FIELDS, "seen"]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> forms.Field | None:
        return db_field.formfield(**kwargs)  # type: ignore[no-any-return]  # Admin's number boxes refuse full-width digits.

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["path", "role_id"] if obj else []

    def save_model(self, request: HttpRequest, obj: models.Policy, form: Any, change: bool) -> None:
        obj.revision += 1
        obj.save()

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        drafts.announce(models.Policy.objects.get(pk=form.instance.pk), request.user.get_username())

    def delete_model(self, request: HttpRequest, obj: models.Policy) -> None:
        drafts.announce(obj, request.user.get_username(), Act.Kind.RULES_DELETED)
        obj.delete()

    def delete_queryset(self, request: HttpRequest, queryset: Any) -> None:
        for each in queryset:
            self.delete_model(request, each)


@admin.register(models.Rule)
class RuleAdmin(ReadOnlyAdmin):
    """Read-only: rules are edited on their policy's page, which checks for conflicts."""

    list_display = ["status", "policy", "enabled", "condition", "action", "cooldown_minutes", "max_runs_per_step"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(request.resolver_match and "plans_policy" in (request.resolver_match.url_name or ""))


@admin.register(models.Receipt)
class ReceiptAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "plan_id", "status", "trigger", "state", "ending", "receipt_id"]
    list_filter = ["state", "trigger", "ending", "is_open"]
    search_fields = ["receipt_id", "plan_id", "session_id"]


@admin.register(models.Stall)
class StallAdmin(ReadOnlyAdmin):
    list_display = ["plan_id", "role_id", "is_holding", "since", "resumed_at"]


@admin.register(models.Brake)
class BrakeAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "is_stopped", "is_paused", "failures"]
