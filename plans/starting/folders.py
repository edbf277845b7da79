"""The folder that the owner names for a task, or for a repository's settings."""

from pathlib import Path

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from rabisite.machine import repositories
from rabisite.runtime import cleaning, paths
from rabisite.sessions.errors import AgentError, Fault


def named(text: str) -> str:
    """Its full path. A `ValidationError` says why there is none."""
    typed = cleaning.path(text)
    try:
        folder = Path(typed).expanduser()
        if folder.is_absolute() and folder.is_dir():
            return str(folder.resolve())
    except (OSError, RuntimeError, ValueError):
        raise ValidationError(str(AgentError(Fault.NO_FOLDER, typed))) from None
    if paths.workspace_identity(typed) or typed.startswith("~"):
        raise ValidationError(str(AgentError(Fault.NO_FOLDER, typed)))
    raise ValidationError(_("Enter the folder's full path."))


def repository_key(folder: str) -> str:
    return paths.workspace_identity(repositories.of(folder).repository)


def checkout_named(text: str) -> Path:
    """The top of the checkout that the folder is in."""
    top = repositories.top_of(named(text))
    if top is None:
        raise ValidationError(_("This folder is not a git repository, so it can have no worktree."))
    return top
