"""Moving a session of Claude Code or Codex between a terminal and the site. Only one of them may run it."""

from collections.abc import Collection
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from rabisite.sessions import catalogue
from rabisite.sessions.hooks import claude_files, codex_processes, reports
from rabisite.sessions.hooks.kinds import CLAUDE, CODEX, KINDS
from rabisite.sessions.models import Run, Session
from rabisite.sessions.runs import programs, records


def can_resume(session: Session) -> bool:
    """Whether the site could run the next turn of a session that has ended."""
    if session.reported != Session.State.ENDED or session.is_blank or session.session_id.startswith("-"):
        return False
    if session.host.agent_type not in (records.HOST_TYPE, *KINDS):
        return False
    program = programs.find(session.host.kind)
    return bool(program and program.executable and _is_here(session))


@transaction.atomic
def to_the_site(session_id: str) -> None:
    session = catalogue.find(session_id)
    if session and can_resume(session):
        host = records.host_for(session.host.kind)
        reports.set_state(session, Session.State.IDLE, host=host, process={}, updated_at=timezone.now())


@transaction.atomic
def to_a_terminal(session_id: str, seq: int) -> bool:
    """Returns whether it moved. What was seen of it at `seq` may have been the site's own run, which moves nothing."""
    session = catalogue.find(session_id)
    if session is None or session.host.agent_type != records.HOST_TYPE or session.host.kind not in KINDS:
        return False
    if session.seq != seq or Run.objects.filter(session_id=session_id).exists():
        return False
    reports.set_state(session, Session.State.IDLE, host=reports.host_of(session.host.kind))
    return True


def in_terminals(sessions: Collection[Session]) -> list[Session]:
    """Those that another process has open. It needs no hooks, which the user may not have installed."""
    homes = {claude_files.home_of(each.transcript) for each in sessions if each.host.kind == CLAUDE.key}
    listed = {each.session_id for home in filter(None, homes) for each in claude_files.terminals_in(home)}
    held = codex_processes.holders() if any(each.host.kind == CODEX.key for each in sessions) else {}
    return [each for each in sessions if each.session_id in listed or Path(each.transcript).name in held]


def _is_here(session: Session) -> bool:
    try:
        return bool(session.cwd) and Path(session.cwd).is_dir() and Path(session.transcript).is_file()
    except (OSError, ValueError):
        return False
