"""What waits for a session that has stopped, and that only its user can wake."""

import os
import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass

from plans.advance import at_stop
from rabisite.sessions.models import Message, Session

_WINDOWS_PATH = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_POWERSHELL_QUOTE = re.compile("['‘’‚‛]")


@dataclass(frozen=True)
class StoppedSession:
    feedback: int
    command: str
    has_hooks: bool
    has_lost_its_folder: bool


def of(session: Session | None, messages: Collection[Message]) -> StoppedSession | None:
    if session is None or session.can_be_woken or session.state in (Session.State.BUSY, Session.State.WAITING):
        return None
    count = sum(each.state == Message.State.QUEUED or each.is_stranded for each in messages)
    has_hooks = bool(session.resume_arguments)
    if count or (has_hooks and at_stop.has_prompt(session)):
        return StoppedSession(count, resume_command(session), has_hooks, has_lost_its_folder(session))
    return None


def resume_command(session: Session) -> str:
    """Empty while a terminal may have the session."""
    return command_for(session) if session.state in (Session.State.ENDED, Session.State.UNKNOWN) else ""


def command_for(session: Session) -> str:
    """It opens the session in a terminal, and is written for the shell of the machine that its folder is on."""
    arguments = session.resume_arguments
    if not arguments or has_lost_its_folder(session):
        return ""
    *command, session_id = arguments
    is_windows = bool(_WINDOWS_PATH.match(session.cwd))
    quoted = _for_powershell if is_windows else shlex.quote
    resume = " ".join([*command, quoted(session_id)])
    if not session.cwd:
        return resume
    then = "; " if is_windows else " && "
    return f"cd {quoted(session.cwd)}{then}{resume}"


def has_lost_its_folder(session: Session) -> bool:
    """As the session of a task does when its worktree is removed."""
    is_here = session.works_here and os.path.isabs(session.cwd)  # noqa: PTH117 - It never raises.
    return is_here and not os.path.isdir(session.cwd)  # noqa: PTH112


def _for_powershell(word: str) -> str:
    return "'" + _POWERSHELL_QUOTE.sub(r"\g<0>\g<0>", word) + "'"
