"""The programs that the site can run, by the agents' settings."""

from functools import partial

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from rabisite.runtime import cleaning
from rabisite.runtime.options import Option
from rabisite.sessions import local_agents
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.commands import Command

_LIMIT = 4000


def options() -> list[Option[str]]:
    """For the settings page, where a list of several comes last."""
    found = filter(None, map(_option_of, local_agents.every()))
    return sorted(found, key=lambda each: each.field == "lines")


def of(agent: LocalAgent) -> list[Command]:
    if option := _option_of(agent):
        return agent.commands(option.get())
    return []


def find(agent: LocalAgent, key: str) -> Command | None:
    return next((each for each in of(agent) if each.key == key), None)


def _option_of(agent: LocalAgent) -> Option[str] | None:
    setting = agent.command_setting
    if setting is None:
        return None
    return Option(
        setting.name,
        setting.default,
        partial(_checked, agent),
        setting.label,
        setting.help,
        owner_only=True,
        field="lines" if setting.has_lines else "line",
    )


def _checked(agent: LocalAgent, text: str) -> str:
    if len(text) > _LIMIT or "\0" in text:
        raise ValidationError(_("Enter a command of at most %(limit)s characters.") % {"limit": _LIMIT})
    text = cleaning.trimmed(cleaning.lines(text))
    agent.commands(text)
    return text
