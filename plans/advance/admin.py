from collections.abc import Iterable
from typing import Any

from asgiref.sync import async_to_sync
from django import forms
from django.contrib import admin
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from plans import models
from plans.advance import drafts, policies
from plans.advance.drafts import Draft, OutdatedRules
from plans.advance.forms import POLICY_FIELDS, PolicyForm, RuleForm
from plans.advance.rules_json import RULE_LIMIT, InvalidRules
from rabisite.manager import wire
from rabisite.runtime import merging
from rabisite.runtime.admin import ModelAdmin, ReadOnlyAdmin, read_only


class RuleAdminForm(RuleForm):
    def __init__(self, *args: Any, policy: models.Policy, ruled: Iterable[str], **kwargs: Any) -> None:
        statuses = policy.statuses
        super().__init__(*args, statuses=statuses, **kwargs)
        choices = {key: status.name for key, status in statuses.items() if status.takes_a_rule}
        choices |= {key: wire.status_name(key) for key in ruled if key not in choices}
        self.fields["status"] = forms.ChoiceField(label=_("Status"), choices=[("", "—"), *choices.items()])


# Not an inline, whose rows are tied to ids that another editor's save may delete.
Rules = forms.formset_factory(RuleAdminForm, extra=1, can_delete=True, max_num=RULE_LIMIT, validate_max=True)


class PolicyAdminForm(PolicyForm):
    draft: Draft

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        stored = drafts.values_of(self.instance)
        self.edit = merging.begin(stored, self.data)
        # A rule keeps a status that the Manager has lost, also if another editor has deleted the rule since.
        ruled = [*stored["rules"], *(merging.base_in(self.data).get("rules") or ())]
        shared: dict[str, Any] = {"prefix": "rules", "form_kwargs": {"policy": self.instance, "ruled": ruled}}
        if self.is_bound:
            self.rules = Rules(self.data, **shared)
        else:
            self.rules = Rules(initial=[rule | {"status": key} for key, rule in stored["rules"].items()], **shared)

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.instance.pk and not self.rules.is_valid():
            raise ValidationError(_("Correct the rules below."))
        if self.errors:
            return self.cleaned_data
        policy = models.Policy.objects.get(pk=self.instance.pk) if self.instance.pk else self._new_policy()
        values = {name: self.cleaned_data[name] for name in POLICY_FIELDS} | {"rules": self._typed_rules()}
        try:
            self.draft = Draft.of_values(policy, values, base=self.edit.base, accepted=self.data.get("accepted", ""))
            self.draft.merged()
        except InvalidRules as mistake:
            raise ValidationError(str(mistake)) from None
        except OutdatedRules:
            self.edit = self.draft.edit
            raise ValidationError(_("Nothing was changed.")) from None
        return self.cleaned_data

    def _new_policy(self) -> models.Policy:
        try:
            found, _role_ids = policies.find(self.cleaned_data["path"], self.cleaned_data["role_id"])
        except policies.Unrouted as error:
            raise ValidationError({"path": str(error)}) from None
        if found.pk:
            raise ValidationError({"path": _("This persona has rules for this workspace already.")})
        return found

    def _typed_rules(self) -> dict[str, Any]:
        typed = [form.cleaned_data for form in self.rules] if self.instance.pk else []
        kept = [rule for rule in typed if rule and not rule["DELETE"]]
        if len({rule["status"] for rule in kept}) < len(kept):
            raise ValidationError(_("This status has two rules."))
        return {rule["status"]: rule for rule in kept}


@admin.register(models.Policy)
class PolicyAdmin(ModelAdmin):
    form = PolicyAdminForm
    list_display = ["path", "role_id", "enabled", "dry_run", "rabi_advances", "source"]
    fields = ["path", "role_id", *POLICY_FIELDS]

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> forms.Field | None:
        return db_field.formfield(**kwargs)  # type: ignore[no-any-return]  # Admin's number boxes refuse full-width digits.

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["path", "role_id"] if obj else []

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        """The statuses to choose from are read first, because the view itself runs in a transaction."""
        if request.method == "GET" and (policy := self.get_object(request, object_id)):
            async_to_sync(policies.refresh_from_manager)(policy)
        return super().change_view(request, object_id, *args, **kwargs)

    def response_add(self, request: HttpRequest, obj: models.Policy, post_url_continue: Any = None) -> HttpResponse:
        """Rules come next. Their statuses are known only once the persona is."""
        return redirect("admin:plans_policy_change", obj.pk)

    def save_model(self, request: HttpRequest, obj: models.Policy, form: Any, change: bool) -> None:
        obj.pk = form.draft.save(request.user.get_username()).pk

    def delete_model(self, request: HttpRequest, obj: models.Policy) -> None:
        drafts.delete(obj, request.user.get_username())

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
    list_filter = ["message__state", "trigger", "ending", "is_open", "is_dry"]
    list_select_related = ["message"]
    search_fields = ["receipt_id", "plan_id", "session_id"]
    readonly_fields = ["state", "cause"]

    @admin.display(description=_("state"))
    def state(self, receipt: models.Receipt) -> str:
        return str(receipt.state.label)

    @admin.display(description=_("cause"))
    def cause(self, receipt: models.Receipt) -> str:
        return receipt.reason


read_only(models.Stall, list_display=["plan_id", "role_id", "is_holding", "since", "resumed_at"])
read_only(models.Brake, list_display=["__str__", "is_stopped", "is_paused", "failures"])
