"""Holding a typed model, effort or mode against an agent's menu. Pure."""

from collections.abc import Collection, Mapping

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from rabisite.runtime import cleaning
from rabisite.sessions.choices import Menu, Mode, Model

_NAMED = 30


def model(menu: Menu, typed: str) -> str:
    labels = {each.value: each.label for each in menu.models}
    if not typed or (menu.takes_other_models and not among(labels, typed)):
        return typed
    return one_of(labels, typed, _("The agent offers no model “%(name)s”."))


def effort(menu: Menu, model_value: str, typed: str) -> str:
    efforts = efforts_of(menu, model_value)
    return typed and one_of(dict.fromkeys(efforts, ""), typed, _("The model has no effort “%(name)s”."))


def mode(menu: Menu, typed: str) -> str:
    labels = {each.value: each.label for each in menu.modes}
    return typed and one_of(labels, typed, _("The agent has no permission mode “%(name)s”."))


def listed_model(menu: Menu, value: str) -> Model | None:
    return next((each for each in menu.models if each.value == (value or menu.usual.model)), None)


def listed_mode(menu: Menu, value: str) -> Mode | None:
    return next((each for each in menu.modes if each.value == (value or menu.usual.mode)), None)


def usually_asks_nothing(menu: Menu) -> bool:
    usual = listed_mode(menu, "")
    return bool(usual and usual.asks_nothing)


def efforts_of(menu: Menu, model_value: str) -> tuple[str, ...]:
    """For a model that the menu does not list, those of all its models."""
    if listed := listed_model(menu, model_value):
        return listed.efforts
    return tuple(dict.fromkeys(effort for each in menu.models for effort in each.efforts))


def among(labels: Mapping[str, str], typed: str) -> str:
    """The value that was meant, by itself or by its label, in any case and width. Empty unless there is just one."""
    if typed in labels:
        return typed
    words = cleaning.words_of(typed)
    meant = [value for value in labels if cleaning.words_of(value) == words]
    meant = meant or [value for value, label in labels.items() if cleaning.words_of(label) == words]
    return meant[0] if len(meant) == 1 else ""


def one_of(labels: Mapping[str, str], typed: str, complaint: str) -> str:
    if value := among(labels, typed):
        return value
    raise ValidationError(f"{complaint % {'name': typed}} {valid(labels)}")


def valid(values: Collection[str]) -> str:
    if not values:
        return _("It has none to choose from.")
    names = ", ".join(list(values)[:_NAMED])
    if len(values) > _NAMED:
        names += f" (+{len(values) - _NAMED})"
    return _("Choose from: %(names)s.") % {"names": names}
