"""Refusing a choice that the agent does not have. Most agents would take another in silence."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from rabisite.sessions.choices import Choices, Menu
from rabisite.sessions.errors import AgentError, Fault


def check(chosen: Choices, menu: Menu) -> None:
    check_one("model", chosen.model, [each.value for each in menu.models])
    check_one("mode", chosen.mode, [each.value for each in menu.modes])
    model = chosen.model or menu.usual.model
    check_one(
        "effort", chosen.effort, [effort for each in menu.models if each.value == model for effort in each.efforts]
    )


def check_one(kind: str, value: str, offered: Iterable[str]) -> None:
    """`kind` is a field of `Choices`."""
    if value and value not in offered:
        raise refusal(kind, value)


def refusal(kind: str, value: str) -> AgentError:
    messages = {
        "model": _("It cannot be given the model “%(value)s” here."),
        "effort": _("It cannot be given the effort “%(value)s” with this model."),
        "mode": _("It cannot be given the mode “%(value)s” here."),
    }
    return AgentError(Fault.REFUSED, messages[kind] % {"value": value})
