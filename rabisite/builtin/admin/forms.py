"""The form for a plan. It turns into the same changes that an agent would send, under the same rules."""

import base64
import json
from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any, cast

from django import forms
from django.contrib.admin import widgets
from django.core.exceptions import BadRequest, ValidationError
from django.core.validators import MaxLengthValidator
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite import manager
from rabisite.builtin import catalogue, documents, rules, store
from rabisite.builtin.admin import conflicts
from rabisite.builtin.admin.fields import Commands, Lines, Prose, Questions, Table, Tags, Uploads
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import Persona, Plan, is_id
from rabisite.runtime import merging
from rabisite.runtime.forms import ModelForm
from rabisite.runtime.strings import Json

# Fields are named as in the plan's JSON, and a dot leads into an object.
_SEPARATOR = "."
_BINDING = {"session": "sessionId", "title": "sessionTitle", "workspace": "workspace"}


def _line(label: Any, help_text: Any = "", *, required: bool = False, longest: int = 300) -> forms.CharField:
    shown: Json = {"label": label, "help_text": help_text, "widget": widgets.AdminTextInputWidget}
    return forms.CharField(required=required, validators=[MaxLengthValidator(longest)], **shown)


def _flat(values: Mapping[str, Any]) -> Json:
    nested = {name: value for name, value in values.items() if isinstance(value, dict)}
    inner = {f"{name}{_SEPARATOR}{key}": item for name, value in nested.items() for key, item in value.items()}
    return {**values, **inner}


def _edits(form: forms.BaseForm, stored: Mapping[str, Any], names: set[str]) -> Json:
    """What was changed among `names`. An object comes whole, or as None once all its fields are empty."""
    edits: Json = {}
    for name in names.intersection(form.changed_data):
        outer, _dot, inner = name.partition(_SEPARATOR)
        if inner:
            edits[outer] = {**edits.get(outer, stored.get(outer, {})), inner: form.cleaned_data[name]}
        else:
            edits[name] = form.cleaned_data[name]
    for outer, value in edits.items():
        if isinstance(value, dict):
            inner_names = (name for name in names if name.startswith(outer + _SEPARATOR))
            edits[outer] = value if any(form.cleaned_data[name] for name in inner_names) else None
    return edits


def _as_entry(file: Any) -> str:
    return json.dumps([file.name, file.content_type, base64.b64encode(file.read()).decode()])


def _read_entry(entry: str) -> Json:
    try:
        return dict(zip(("name", "mimeType", "contentBase64"), json.loads(entry), strict=True))
    except (ValueError, TypeError):
        raise BadRequest from None


class StepForm(forms.Form):
    id = forms.CharField(required=False, widget=forms.HiddenInput)
    title = _line(_("Title"), required=True)
    detail = Prose(_("Detail"), _("Markdown."))
    waitingFor = Prose(_("Waiting for"))
    done = forms.BooleanField(label=_("Finished"), required=False)
    questions = Questions(_("Questions"), _("One a line. Start a line with - to give the question above an option."))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        one_a_line = _("One a line.")
        request = {
            "request": Prose(_("Request"), _("What the user is to decide. The plan stops here until they approve.")),
            "recommendation": Prose(_("Recommendation")),
            "reason": Prose(_("Reason")),
            "approver": _line(_("Approver")),
            "alternatives": Lines(_("Alternatives"), one_a_line),
            "files": Table(_("Files"), _("path | action | change"), ["path", "action", "change"]),
            "commands": Commands(
                _("Commands"), _("One a line. Start a line with - to say what the command above is for.")
            ),
            "changes": Table(_("Outside changes"), _("target | change | impact"), ["target", "change", "impact"]),
            "validation": Lines(_("Validation"), one_a_line),
            "rollback": Lines(_("Rollback"), one_a_line),
            "outOfScope": Lines(_("Out of scope"), one_a_line),
        }
        self.fields.update({f"approvalRequest.{name}": field for name, field in request.items()})
        for name, field in self.fields.items():
            if isinstance(field, Lines):
                field.stored = self.initial.get(name, ())

    @property
    def main_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in ("title", "detail", "waitingFor", "done", "ORDER", "DELETE")]

    @property
    def asking_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name == "questions" or _SEPARATOR in field.name]

    def step(self, stored: Json) -> Json:
        edits = _edits(self, stored, set(self.fields) - {"id", "done", "ORDER", "DELETE"})
        completed = (stored.get("completedAt") or "now") if self.cleaned_data["done"] else None
        return stored | edits | {"completedAt": completed}


Steps = forms.formset_factory(StepForm, extra=1, can_order=True, can_delete=True, max_num=100, validate_max=True)


class PlanForm(ModelForm):
    id = forms.CharField(
        label=_("Plan id"),
        help_text=_("Leave it empty to have one made."),
        required=False,
        validators=[is_id],
    )
    name = _line(_("Title"), required=True)
    state = forms.ChoiceField(label=_("Status"))
    focus = Prose(_("Focus"), _("The goal, in a sentence."))
    currentStep = Prose(_("Progress"))
    nextAction = Prose(_("Next"))
    waitingFor = Prose(_("Waiting for"))
    due = forms.SplitDateTimeField(label=_("Due"), required=False, widget=widgets.AdminSplitDateTime)
    keywords = Tags(label=_("Tags"), help_text=_("Separated by commas."), required=False)
    kept = forms.MultipleChoiceField(label=_("Keep"), required=False, widget=forms.CheckboxSelectMultiple)
    uploads = Uploads(label=_("Add files"), required=False, allow_empty_file=True)
    # A browser forgets the chosen files when the form is drawn again, so they come back as ticked boxes.
    carried = forms.MultipleChoiceField(label=_("To be added"), required=False, widget=forms.CheckboxSelectMultiple)
    task_session = _line(_("Session id"), _("The session whose panel shows this plan."))
    task_title = _line(_("Session title"))
    task_workspace = _line(_("Workspace"), longest=1000)
    secretary_session = _line(_("Session id"))
    secretary_title = _line(_("Session title"))
    secretary_workspace = _line(_("Workspace"), longest=1000)

    class Meta:
        model = Plan
        fields = ["persona", "importance", "urgency", "archived"]

    def __init__(self, data: Any = None, files: Any = None, *, is_merged: bool = False, **kwargs: Any) -> None:
        self.edit = merging.Merge("")
        if data is not None and not is_merged:
            typed, stored = type(self)(data, is_merged=True, **kwargs), type(self)(instance=kwargs.get("instance"))
            data, self.edit = conflicts.merged_data(typed, stored)
            data.setlist("carried", [*data.getlist("carried"), *map(_as_entry, files.getlist("uploads"))])
        super().__init__(data, **kwargs)
        plan: Plan = self.instance
        self.stored: Json = documents.as_json(documents.load(plan.document)) if plan.pk else {}
        self.changes: Json = {}
        statuses = catalogue.Catalogue.of(plan.persona if plan.pk else Persona()).statuses
        # A new plan's persona is not chosen yet, and every persona has a status for each role.
        choices = [(each.key if plan.pk else each.role, str(each)) for each in statuses]
        cast(forms.ChoiceField, self.fields["state"]).choices = choices
        attached = [(each["id"], each["name"]) for each in self.stored.get("attachments", [])]
        cast(forms.ChoiceField, self.fields["kept"]).choices = attached
        carried = [(entry, _read_entry(entry)["name"]) for entry in data.getlist("carried")] if data else []
        cast(forms.ChoiceField, self.fields["carried"]).choices = carried
        if not carried:
            self.fields["carried"].widget = forms.MultipleHiddenInput()
        self.fields["id"].disabled = bool(plan.pk)
        self.initial = {**self.stored, **self._initial(attached), **self.initial}
        steps = [_flat(step) | {"done": "completedAt" in step} for step in self.stored.get("steps", [])]
        if data is None:
            self.steps = Steps(initial=steps, prefix="steps")
            if plan.pk:  # A new plan has no other editor.
                self.edit = merging.begin(conflicts.values_of(self))
        else:
            by_id = {step["id"]: step for step in steps}
            posted = takewhile(lambda name: name in data, (f"steps-{place}-id" for place in count()))
            self.steps = Steps(data, initial=[by_id.get(data[name], {}) for name in posted], prefix="steps")

    def _initial(self, files: list[tuple[str, str]]) -> Json:
        bindings = {
            f"{kind}_{field}": self.stored.get(f"{kind}Binding", {}).get(name)
            for kind in ("task", "secretary")
            for field, name in _BINDING.items()
        }
        return bindings | {
            "name": self.stored.get("title"),
            "state": self.stored.get("status"),
            "due": manager.moment(self.stored.get("dueAt", "")),
            "kept": [file_id for file_id, _name in files],
        }

    def clean(self) -> Json:
        if not self.steps.is_valid():
            raise ValidationError(_("Correct the steps below."))
        if self.errors:
            return self.cleaned_data
        if self.edit.is_blocked:
            raise ValidationError(_("Nothing was changed."))
        self.changes = self._changes()
        plan = self.instance if self.instance.pk else Plan(persona=self.cleaned_data["persona"])
        try:
            store.revise(plan, self.changes, timezone.now())
        except Refusal as refusal:
            raise ValidationError(refusal.for_people) from None
        return self.cleaned_data

    def _changes(self) -> Json:
        data = self.cleaned_data
        changes = _edits(self, self.stored, {"focus", "currentStep", "nextAction", "waitingFor", "keywords"})
        changes |= {name: data[name] for name in ("id", "importance", "urgency", "archived")}
        changes |= {
            "title": data["name"],
            "status": data["state"],
        }
        if "due" in self.changed_data:
            changes["dueAt"] = data["due"] and rules.stamp(data["due"])
        for kind in ("task", "secretary"):
            given = {name: data[f"{kind}_{field}"] for field, name in _BINDING.items()}
            changes[f"{kind}Binding"] = self.stored.get(f"{kind}Binding", {}) | given if given["sessionId"] else None
        by_id = {step["id"]: step for step in self.stored.get("steps", [])}
        changes["steps"] = [form.step(by_id.get(form.cleaned_data["id"], {})) for form in self.steps.ordered_forms]
        added = [_read_entry(entry) for entry in data["carried"]]
        return changes | {"attachments": [{"id": file_id} for file_id in data["kept"]] + added}
