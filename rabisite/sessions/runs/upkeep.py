"""The task that ends the runs of a site that was killed, and lets go of sessions that have left or lie unused."""

import asyncio
import time
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from rabisite.runtime import db, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import answers, catalogue, events, states, writer
from rabisite.sessions.local import clients, process
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Run, Session
from rabisite.sessions.runs import handover, records

_LOOK_SECONDS = 3
_LEAVING_SECONDS = 15
_DAY_SECONDS = 24 * 3600
_LEFT_ALONE = timedelta(days=3)


async def run() -> None:
    await tasks.race(_look_regularly(), _drop_old_transcripts())


async def end_orphans() -> None:
    for orphan in await db.read(lambda: list(Run.objects.orphaned(timezone.now()))):
        if orphan.pid:
            await in_thread(process.kill_leftover, orphan.pid, orphan.mark)
        transcript = await db.read(_transcript_of, orphan.session_id)
        await db.write(records.finish, orphan, events.TurnEnded("interrupted"), transcript)


@transaction.atomic
def end_session(session_id: str) -> None:
    """Take an idle session of the site's own off the list, and close its process. A reply resumes it."""
    if session := _idle().filter(session_id=session_id).first():
        writer.apply(session, events.Closed())
        release(session_id)


@transaction.atomic
def release(session_id: str) -> None:
    """Close the process of a session that is between turns. Its next message starts another."""
    if not Session.objects.filter(session_id=session_id, reported__in=states.IN_TURN).exists():
        records.let_go(Run.objects.filter(session_id=session_id))


async def wait_for_leaving(session_id: str) -> bool:
    """Returns whether the session has no process that is being closed."""
    leaving = Run.objects.filter(session_id=session_id, is_leaving=True)
    return await answers.is_gone_soon(leaving, records.topic_of(session_id), _LEAVING_SECONDS)


async def clear_out(folder: str) -> bool:
    """Close the processes that rest in a folder, and all that they have started. Returns whether they are gone."""
    session_ids = [each.session_id for each in await db.read(_runs_in, folder)]
    for session_id in session_ids:
        await db.write(release, session_id)
    await asyncio.gather(*map(wait_for_leaving, session_ids))
    return not await db.read(_runs_in, folder)


async def processes_in(folder: str) -> set[int]:
    """The ids of those that `clear_out` would end."""
    found = set()
    for each in await db.read(_runs_in, folder):
        if each.pid:
            found |= await in_thread(process.family_of, each.pid)
    return found


def _runs_in(folder: str) -> list[Run]:
    running = Session.objects.filter(session_id__in=Run.objects.values("session_id"))
    there = [each.session_id for each in running if Path(each.cwd).is_relative_to(folder)]
    return list(Run.objects.filter(session_id__in=there))


async def _look_regularly() -> None:
    while True:
        await end_orphans()
        idle = await db.read(lambda: list(_idle()))
        await handover.give_up_those_in_terminals(idle)
        await _make_way_for_terminals(idle)
        for session in idle:
            if _is_left_alone(session):
                await db.write(_end_if_left_alone, session)
        await asyncio.sleep(_LOOK_SECONDS)


async def _make_way_for_terminals(idle: list[Session]) -> None:
    """An agent may refuse to open a session that another process has. Its terminal then waits, and is not sighted."""
    resting = await db.read(set, Run.objects.exclude(idle_since=None).values_list("session_id", flat=True))
    commands = [each.resume_arguments for each in idle if each.session_id in resting and each.resume_arguments]
    if not commands:
        return
    words = await in_thread(process.words_given_to, {command[0] for command in commands})
    for session_id in words & resting:
        await db.write(release, session_id)


def _is_left_alone(session: Session) -> bool:
    if session.will_go_on:  # A weekly limit can last longer.
        return False
    return session.updated_at is not None and timezone.now() - session.updated_at > _LEFT_ALONE


@transaction.atomic
def _end_if_left_alone(session: Session) -> None:
    """A reply may just be starting its process."""
    if not Run.objects.filter(session_id=session.session_id).exists():
        end_session(session.session_id)


def _idle() -> QuerySet[Session]:
    return catalogue.rows().filter(whereabouts__is_run_by_site=True, reported=Session.State.IDLE)


def _transcript_of(session_id: str) -> str:
    session = catalogue.find(session_id)
    if session and isinstance(session.agent, LocalAgent):
        return session.agent.transcript_of(session.local)
    return ""


async def _drop_old_transcripts() -> None:
    """Those that the site wrote go with their sessions."""
    while True:
        await asyncio.sleep(_DAY_SECONDS / 24)
        for file in clients.folder().glob("*.jsonl"):
            is_old = time.time() - file.stat().st_mtime > _DAY_SECONDS
            if is_old and not await db.read(Session.objects.filter(session_id=file.stem).exists):
                file.unlink()
