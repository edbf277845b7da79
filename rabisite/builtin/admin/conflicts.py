"""Merging a posted plan form with what the agent has written meanwhile. It works on the texts in the fields."""

from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _

from plans.editing import outlines
from rabisite.runtime import cleaning, merging
from rabisite.runtime.forms import fill, texts_of
from rabisite.runtime.strings import Json

_NOT_TEXTS = ("id", "persona", "kept", "uploads", "carried", "ORDER", "DELETE")


def values_of(form: Any) -> Json:
    """What a plan form holds, typed or stored. Steps are keyed by id, in their order."""
    steps = {}
    for place, step in sorted(enumerate(form.steps), key=lambda each: _position(*each)):
        texts = texts_of(step, _NOT_TEXTS)
        if not step["DELETE"].value() and (step["id"].value() or any(texts.values())):
            steps[step["id"].value() or f"new {place}"] = texts
    return texts_of(form, _NOT_TEXTS) | {"steps": steps, "kept": dict.fromkeys(form["kept"].value() or [], True)}


def merged_data(typed: Any, stored: Any) -> tuple[QueryDict, merging.Merge]:
    """The data of a form that has the user's changes on top of the stored plan."""
    mine, theirs = values_of(typed), values_of(stored)
    edit = merging.merge(typed.data, mine, theirs, rebase=True)
    for conflict in edit.conflicts:
        _put_in_words(conflict, stored, mine["steps"] | theirs["steps"])
    data = QueryDict(mutable=True)
    for name in ("id", "persona", "carried"):
        data.setlist(name, typed.data.getlist(name))
    data.setlist("kept", [file_id for file_id in edit.values["kept"] if file_id in theirs["kept"]])
    fill(data, "", {name: value for name, value in edit.values.items() if name not in ("steps", "kept")})
    # A step that is to be deleted stays on the form, ticked, in case the save is refused.
    deleted = {step_id: texts | {"DELETE": True} for step_id, texts in theirs["steps"].items()}
    steps = deleted | edit.values["steps"]
    first_drawn = list(merging.base_in(typed.data).get("steps") or theirs["steps"])
    order = [each for each in _order(first_drawn, list(mine["steps"]), list(theirs["steps"])) if each in steps]
    for place, step_id in enumerate(order):
        own = {"id": step_id if step_id in theirs["steps"] or " " not in step_id else "", "ORDER": str(place + 1)}
        fill(data, f"steps-{place}-", steps[step_id] | own)
    data["steps-TOTAL_FORMS"] = data["steps-INITIAL_FORMS"] = str(len(order))
    return data, edit


def _order(first_drawn: list[str], mine: list[str], theirs: list[str]) -> list[str]:
    """The user's order if they moved a step, else the stored one. The other side's new steps keep their neighbours."""
    has_moved = [each for each in mine if each in first_drawn] != [each for each in first_drawn if each in mine]
    return outlines.woven(mine, theirs) if has_moved else outlines.woven(theirs, mine)


def _position(place: int, step: forms.BaseForm) -> float:
    typed = cleaning.narrow(str(step["ORDER"].value() or ""))
    return int(typed[:9]) if typed.isdecimal() else 10**9 + place


def _put_in_words(conflict: merging.FieldDifference, form: Any, steps: Json) -> None:
    def in_words(side: Any) -> Any:
        if isinstance(side, dict):  # A whole step, which the other side has deleted.
            return "\n".join(text for text in side.values() if text and isinstance(text, str))
        if conflict.path == ("state",):
            return dict(form.fields["state"].choices).get(side, side)
        return " ".join(side) if isinstance(side, list) else side

    name, *inner = conflict.path
    conflict.mine, conflict.theirs = in_words(conflict.mine), in_words(conflict.theirs)
    if name == "steps":
        labels = [form.steps.empty_form[each].label for each in inner[1:]]
        conflict.label = " · ".join(map(str, [_("Step"), steps[inner[0]]["title"], *labels]))
    else:
        conflict.label = str(form[name].label)
