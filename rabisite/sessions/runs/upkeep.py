"""The task that ends the runs of a site that was killed, and lets go of sessions that have left or lie unused."""

import asyncio
import time
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from rabisite.runtime import db, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, events, writer
from rabisite.sessions.local import clients, process
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Run, Session
from rabisite.sessions.runs import handover, records

_LOOK_SECONDS = 3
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
    """Take an idle session of the site's own off the list. A reply resumes it."""
    if session := _idle().filter(session_id=session_id).first():
        writer.apply(session, events.Closed())


async def _look_regularly() -> None:
    while True:
        await end_orphans()
        idle = await db.read(lambda: list(_idle()))
        await handover.give_up_those_in_terminals(idle)
        for session in idle:
            if session.updated_at and timezone.now() - session.updated_at > _LEFT_ALONE:
                await db.write(end_session, session.session_id)
        await asyncio.sleep(_LOOK_SECONDS)


def _idle() -> QuerySet[Session]:
    own = catalogue.rows().filter(whereabouts__is_run_by_site=True, reported=Session.State.IDLE)
    return own.exclude(session_id__in=Run.objects.values("session_id"))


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
