"""Moving a session between a terminal and the site. Only one of them may run it."""

from collections.abc import Collection
from pathlib import Path

from django.db import transaction

from rabisite.clients import processes
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, events, local_agents, programs, writer
from rabisite.sessions.local import process
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Run, Session
from rabisite.sessions.runs import records


def can_resume(session: Session) -> bool:
    """Whether the site could run the next turn of a session that has ended."""
    if session.reported != Session.State.ENDED or session.is_blank or session.session_id.startswith("-"):
        return False
    if not isinstance(session.agent, LocalAgent):
        return False
    command = programs.find(session.agent, session.host.kind)
    if not (command and command.executable and _has_its_files(session)):
        return False
    return session.is_run_by_site or not session.agent.may_be_open_unseen(session.local)


@transaction.atomic
def to_the_site(session_id: str) -> None:
    session = catalogue.find(session_id)
    if session and can_resume(session):
        writer.locate(session, is_run_by_site=True, process={})
        writer.apply(session, events.Opened())


@transaction.atomic
def to_a_terminal(session: Session, seq: int, seen: processes.Known | None = None) -> bool:
    """Returns whether it moved. What was `seen` of it at `seq` may have been the site's own run, which moves nothing.

    A process of the site's that rests between turns makes way.
    """
    if not (session.is_run_by_site and session.resume_arguments):
        return False
    session.reload()
    if session.seq != seq or (seen and not process.is_an_outsider(seen["pid"])):
        return False
    runs = Run.objects.filter(session_id=session.session_id)
    if runs.filter(idle_since=None).exists() or (runs.exists() and not seen):
        return False
    records.let_go(runs)
    writer.locate(session, is_run_by_site=False, has_hooks=True)
    writer.apply(session, events.StaysPut())
    writer.apply(session, events.Opened())
    return True


async def give_up_those_in_terminals(sessions: Collection[Session]) -> bool:
    """Returns whether any moved. It needs no hooks, which the user may not have installed."""
    moved = []
    for agent in local_agents.every():
        own = [each for each in sessions if each.agent is agent and agent.resume_command]
        if not own:
            continue
        for session, seen in zip(own, await in_thread(agent.sight, [each.local for each in own]), strict=True):
            if seen.process:
                moved.append(await db.write(to_a_terminal, session, session.seq, seen.process))
    return any(moved)


def _has_its_files(session: Session) -> bool:
    try:
        return bool(session.cwd) and Path(session.cwd).is_dir() and Path(session.where.transcript).is_file()
    except (OSError, ValueError):
        return False
