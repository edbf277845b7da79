"""An agent's request in words."""

from django import template
from django.utils.translation import gettext_lazy as _

from rabisite.pages import answer_forms
from rabisite.pages.asking import card
from rabisite.sessions import connecting
from rabisite.sessions.asks import DENY, AlwaysChoice

register = template.Library()
register.simple_tag(connecting.found, name="found_agents")
register.simple_tag(card.of, name="request_card")

_ARGUMENTS = {
    "command": _("Command"),
    "cwd": _("Folder"),
    "file_path": _("File"),
    "old_string": _("Replaces"),
    "new_string": _("With"),
    "replace_all": _("Every occurrence"),
    "content": _("Content"),
}
_CHOICES = {
    "rule": _("Always allow"),
    "folder": _("Always allow this folder"),
    "edits": _("Allow, and accept all edits"),
    "session": _("Allow for this session"),
    "mode": _("Allow, and switch to the mode"),
    "setting": _("Allow, and change its permissions"),
    "named": _("Allow"),
}
_REFUSALS = {
    "rule": _("Always deny"),
    "stop": _("Deny, and stop the turn"),
    "named": _("Deny"),
}
_SCOPES = {
    "": "",
    "process": _("until the agent quits"),
    "session": _("in this session"),
    "project": _("in this project"),
    "user": _("everywhere"),
}


@register.filter
def argument_name(name: str) -> str:
    return str(_ARGUMENTS.get(name, name))


@register.filter
def choice_name(choice: AlwaysChoice) -> str:
    if choice.verdict == DENY:
        return str(_REFUSALS[choice.kind])
    return str(_CHOICES[choice.kind])


@register.filter
def choice_scope(choice: AlwaysChoice) -> str:
    return str(_SCOPES[choice.scope])


@register.filter
def takes_a_note(line_number: int) -> bool:
    return line_number <= answer_forms.NOTED_LINES
