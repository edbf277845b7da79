"""The validation of rules, the same for the dialog, admin, an import and the JSON route."""

import zoneinfo
from functools import cache
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from plans.models import Condition, Policy, Rule
from plans.models.advance import TODOS
from rabisite.manager import wire
from rabisite.runtime import cleaning
from rabisite.runtime.forms import ModelForm

POLICY_FIELDS = [
    "enabled",
    "events",
    "startup",
    "due",
    "dry_run",
    "daily_budget",
    "quiet_from",
    "quiet_until",
    "time_zone",
]
BUDGET_FIELDS = ["budget_usd", "budget_tokens"]
RULE_FIELDS = [
    "status",
    "enabled",
    "prompt",
    "condition",
    "action",
    "cooldown_minutes",
    "max_runs_per_step",
    *BUDGET_FIELDS,
]


class _Number(forms.IntegerField):
    widget = forms.TextInput({"inputmode": "numeric"})

    def to_python(self, value: Any) -> Any:
        return super().to_python(cleaning.narrow(value).replace(",", "") if isinstance(value, str) else value)


class _Dollars(forms.FloatField):
    widget = forms.TextInput({"inputmode": "decimal"})

    def to_python(self, value: Any) -> Any:
        """A comma is left to be refused: "1,500" and "1,50" would mean very different sums."""
        return super().to_python(cleaning.narrow(value).strip("$ ") if isinstance(value, str) else value)


class _Time(forms.TimeField):
    widget = forms.TimeInput({"placeholder": "hh:mm"}, "%H:%M")

    def to_python(self, value: Any) -> Any:
        return super().to_python("".join(cleaning.narrow(value).split()) if isinstance(value, str) else value)


class _Prose(forms.CharField):
    def to_python(self, value: Any) -> Any:
        return cleaning.lines(super().to_python(value) or "")


@cache
def _time_zones() -> dict[str, str]:
    return {name.casefold(): name for name in zoneinfo.available_timezones()}


class PolicyForm(ModelForm):
    class Meta:
        model = Policy
        fields = POLICY_FIELDS
        field_classes = {"daily_budget": _Number, "quiet_from": _Time, "quiet_until": _Time}

    def clean_time_zone(self) -> str:
        wanted = cleaning.narrow(self.cleaned_data["time_zone"]).replace(" ", "_").casefold()
        if name := _time_zones().get(wanted):
            return name
        raise ValidationError(_("Enter a time zone such as Asia/Shanghai or Europe/London."))

    def clean(self) -> dict[str, Any]:
        start, end = self.cleaned_data.get("quiet_from"), self.cleaned_data.get("quiet_until")
        if not self.errors and ((start is None) != (end is None) or (start is not None and start == end)):
            self.add_error("quiet_until", _("Quiet hours need a start, and an end that differs from it."))
        return self.cleaned_data


class RuleForm(ModelForm):
    """`known` is the rule's status, if the Manager has it. A rule for one that it lacks is kept, and does nothing."""

    is_unsaved = False

    class Meta:
        model = Rule
        fields = RULE_FIELDS
        field_classes = {
            "prompt": _Prose,
            "cooldown_minutes": _Number,
            "max_runs_per_step": _Number,
            "budget_usd": _Dollars,
            "budget_tokens": _Number,
        }
        widgets = {"prompt": forms.Textarea({"rows": 3})}

    def __init__(self, *args: Any, statuses: dict[str, wire.Status], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.statuses = statuses

    @property
    def known(self) -> wire.Status | None:
        return self.statuses.get(cleaning.trimmed(self["status"].value() or ""))

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("enabled"):
            if self.known and not self.known.takes_a_rule:
                self.add_error("enabled", _("A plan that is finished, paused or waits for approval is never advanced."))
            elif self.cleaned_data.get("status") == TODOS and self.cleaned_data.get("condition") != Condition.CHANGED:
                self.add_error("condition", _("A to-do list has no feedback and no due time."))
            elif self.cleaned_data.get("prompt") == "":
                self.add_error("prompt", _("A rule that is in use needs a prompt."))
        return self.cleaned_data
