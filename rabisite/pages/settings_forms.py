"""A form for each section of settings, made from the options that the rooms registered."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from rabisite.manager import config
from rabisite.runtime import merging, options
from rabisite.runtime.options import Between, OneOf, Option, Section, switch


class SectionForm(forms.Form):
    def __init__(self, section: Section, data: Mapping[str, Any] | None = None, *, is_owner: bool) -> None:
        super().__init__(data, label_suffix="")
        self.section = section
        self.is_owner = is_owner
        for option in section.options:
            self.fields[option.name] = _field(option, is_owner=is_owner)
        self.edit = merging.begin(self._stored(), data)

    @property
    def needs_owner(self) -> bool:
        return not self.is_owner and any(option.owner_only for option in self.section.options)

    @property
    def is_editable(self) -> bool:
        return not all(field.disabled for field in self.fields.values())

    def clean(self) -> dict[str, Any]:
        for option in self.section.options:
            text = self.cleaned_data.get(option.name)
            if option.name not in self.data:
                self.cleaned_data[option.name] = self.fields[option.name].initial
            elif text is not None:
                try:
                    # An emptied number goes back to its default.
                    is_reset = not text and not isinstance(option.default, str)
                    self.cleaned_data[option.name] = option.default if is_reset else option.parse(text)
                except ValidationError as error:
                    self.add_error(option.name, error)
        if self.cleaned_data.get(config.KIND.name) == "address" and self.cleaned_data.get(config.URL.name) == "":
            self.add_error(config.URL.name, _("Enter the Manager's address."))
        if self.section.check and not self.errors:
            self.section.check(self.cleaned_data)
        return self.cleaned_data

    @transaction.atomic
    def save(self) -> bool:
        """Store what this form's user changed. False if someone else has changed the same, and nothing was stored."""
        options.load()  # Another process may have saved a moment ago.
        stored = self._stored()
        mine = stored | {name: self.cleaned_data[name] for name in stored if name in self.data}
        self.edit = merging.merge(self.data, mine, stored)
        for conflict in self.edit.conflicts:
            option = options.registered()[conflict.path[0]]
            conflict.label = str(option.label)
            conflict.mine, conflict.theirs = option.in_words(conflict.mine), option.in_words(conflict.theirs)
        changed = {name: value for name, value in self.edit.values.items() if value != stored[name]}
        if changed and not self.edit.is_blocked:
            options.save(changed)
        return not self.edit.is_blocked

    def _stored(self) -> dict[str, Any]:
        return {option.name: option.shown for option in self.section.options if not self.fields[option.name].disabled}


class Switch(forms.CheckboxInput):
    """Its template sends "off" before the box, so that a box left empty differs from a field left out."""

    def __init__(self) -> None:
        super().__init__(check_test=lambda value: str(value).lower() in ("true", "on"))

    def format_value(self, value: Any) -> str:
        return "on"

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> Any:
        return data.get(name)


def _field(option: Option[Any], *, is_owner: bool) -> forms.Field:
    chosen = config.kind_in_force() if option is config.KIND else None
    is_fixed = option.overridden or chosen is not None
    notes = [str(option.help)]
    widget: forms.Widget = forms.TextInput({"spellcheck": "false", "autocomplete": "off"})
    if isinstance(option.parse, OneOf):
        widget = forms.RadioSelect(choices=list(option.parse.labels.items()))
    elif option.field == "secret":
        widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
    elif option.field == "lines":
        widget = forms.Textarea({"rows": 2, "spellcheck": "false"})
    elif option.parse is switch:
        widget = Switch()
    elif isinstance(option.parse, Between):
        widget = forms.TextInput({"inputmode": "numeric", "autocomplete": "off"})
        values = {"low": option.parse.low, "high": option.parse.high, "default": option.default}
        notes.append(_("%(low)s to %(high)s; %(default)s by default.") % values)
    if is_fixed:
        notes.append(_("Fixed by a flag or the environment."))
    return forms.CharField(
        label=option.label,
        help_text=" ".join(filter(None, notes)),
        initial=chosen or option.shown,
        required=False,
        max_length=2000,
        disabled=is_fixed or (option.owner_only and not is_owner),
        widget=widget,
    )
