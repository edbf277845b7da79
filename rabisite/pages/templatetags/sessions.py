"""An agent's request in words."""

from django import template
from django.utils.translation import gettext_lazy as _

from rabisite.pages import answer_forms
from rabisite.sessions import connecting
from rabisite.sessions.asks import AlwaysChoice

register = template.Library()
register.simple_tag(connecting.found, name="found_agents")

_ARGUMENTS = {
    "command": _("Command"),
    "description": _("Reason"),
    "cwd": _("Folder"),
    "file_path": _("File"),
    "old_string": _("Replaces"),
    "new_string": _("With"),
    "content": _("Content"),
}
_CHOICES = {
    "rule": _("Always allow"),
    "folder": _("Always allow this folder"),
    "edits": _("Allow, and accept all edits"),
    "session": _("Allow for this session"),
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
    return str(_CHOICES[choice.kind])


@register.filter
def choice_scope(choice: AlwaysChoice) -> str:
    return str(_SCOPES[choice.scope])


@register.filter
def takes_a_note(line_number: int) -> bool:
    return line_number <= answer_forms.NOTED_LINES
