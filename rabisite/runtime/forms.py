"""Admin's forms under the rule for two editors, which `merging` has."""

from collections.abc import Container, Mapping
from typing import TYPE_CHECKING, Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _

from rabisite.runtime import cleaning, merging

# Django's class is generic only to the type checker.
if TYPE_CHECKING:
    ModelForm = forms.ModelForm[Any]
else:
    ModelForm = forms.ModelForm


class MergingForm(ModelForm):
    """What was posted is merged with what is stored now, and the form goes on with the result."""

    def __init__(self, data: Any = None, files: Any = None, *, is_merged: bool = False, **kwargs: Any) -> None:
        self.edit = merging.Merge("")
        is_stored = kwargs.get("instance") is not None
        if is_stored and data is not None and not is_merged:
            typed, stored = type(self)(data, is_merged=True, **kwargs), type(self)(**kwargs)
            self.edit = merging.merge(data, texts_of(typed), texts_of(stored), rebase=True)
            for conflict in self.edit.conflicts:
                conflict.label = str(stored[conflict.path[0]].label)
            data = data.copy()
            fill(data, "", self.edit.values)
        super().__init__(data, files, **kwargs)
        if is_stored and data is None:
            self.edit = merging.begin(texts_of(self))

    def clean(self) -> dict[str, Any] | None:
        if self.edit.is_blocked:
            raise ValidationError(_("Nothing was changed."))
        return super().clean()


def texts_of(form: forms.BaseForm, left_out: Container[str] = ()) -> dict[str, Any]:
    """What its fields show, alike for a new form and for one that was posted untouched."""
    found: dict[str, Any] = {}
    for field in (each for each in form if each.name not in left_out):
        widget, value = field.field.widget, field.value()
        if isinstance(widget, forms.CheckboxInput):
            found[field.name] = bool(value)
        elif isinstance(widget, forms.MultiWidget):  # a date and a time
            parts = value if isinstance(value, list) else widget.decompress(value) or []
            found[field.name] = [
                part.format_value(each) or "" for part, each in zip(widget.widgets, parts, strict=True)
            ]
        else:
            found[field.name] = cleaning.lines("" if value is None else str(value))
    return found


def fill(data: QueryDict, prefix: str, texts: Mapping[str, Any]) -> None:
    """The reverse of `texts_of`."""
    for name, value in texts.items():
        if isinstance(value, list):
            data.update({f"{prefix}{name}_{place}": part for place, part in enumerate(value)})
        elif value is False:
            data.pop(prefix + name, None)
        else:
            data[prefix + name] = "on" if value is True else value
