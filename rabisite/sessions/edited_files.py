"""The files that a request would change, as they are now."""

from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from rabisite.machine import texts
from rabisite.machine.texts import FileText, State
from rabisite.manager import key_of
from rabisite.sessions import effects
from rabisite.sessions.asks import ALLOW, AgentAnswer, AgentAsk
from rabisite.sessions.models import Session

_READ_LIMIT = 8 * texts.SIZE_LIMIT  # of all files of one request


def read(session: Session, ask: AgentAsk) -> dict[str, FileText]:
    """By the paths as the request has them. Empty where the files are on another machine."""
    paths = [path for each in effects.of(ask).edits for path in (each.path, each.moved_to) if path]
    if not (paths and session.works_here):
        return {}
    files, size = {}, 0
    for path in dict.fromkeys(paths):
        files[path] = FileText(State.UNREADABLE)
        if size <= _READ_LIMIT:
            files[path] = texts.read(session.cwd, path)
        size += len(files[path].text)
    return files


def version_of(files: Mapping[str, FileText]) -> str:
    if not files:
        return ""
    return key_of([(each.state.name, each.version, each.link_target) for each in files.values()])[:20]


def check_unchanged(session: Session, ask: AgentAsk, answer: AgentAnswer) -> None:
    """Otherwise a write could destroy what came into the file after its diff was drawn."""
    if answer.verdict == ALLOW and version_of(read(session, ask)) != answer.files_version:
        raise ValidationError(_("The file has changed since this was drawn, so nothing was sent. Look at it again."))
