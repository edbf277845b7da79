"""How session titles and statuses are shown. Pure."""

import re

from django.utils.translation import gettext as _

from rabisite.manager import wire
from rabisite.sessions.todos import TodoList

_PREFIXES = re.compile(r"(?:\s*\[[^\]\r\n]+\]){1,2}\s*")
# A status has a shape as well as a colour and a word.
_SHAPES = {
    "approval": "ask",
    "informationNeeded": "ask",
    "discussion": "ask",
    "approved": "going",
    "execution": "going",
    "waitingPackage": "wait",
    "waitingQa": "wait",
    "paused": "paused",
    "completed": "done",
    "closed": "closed",
}


def short_title(title: str, *, bound: bool = True) -> str:
    """A session's title without up to two `[category]` prefixes, whose place its badge takes."""
    prefixes = _PREFIXES.match(title) if bound else None
    rest = title[prefixes.end() :] if prefixes else title
    return rest if rest.strip() else title


def status_label(plan: wire.Plan | wire.Summary) -> str:
    return plan.presentation.name or plan.status or _("No status")


def status_shape(plan: wire.Plan | wire.Summary) -> str:
    return _SHAPES.get(plan.presentation.role, "open")


def todos_shape(todos: TodoList) -> str:
    return "going" if todos.open else "done"
