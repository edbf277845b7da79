"""The task that ends the runs of a site that was killed, and lets go of sessions that have left or lie unused."""

import asyncio
import time
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from rabisite.runtime import db, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue
from rabisite.sessions.hooks import claude_files, reports
from rabisite.sessions.hooks.kinds import CLAUDE
from rabisite.sessions.models import Run, Session
from rabisite.sessions.runs import claude, handover, process, protocols, records
from rabisite.sessions.runs.protocols import TurnResult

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
        await db.write(records.finish, orphan, TurnResult("interrupted"), transcript)


@transaction.atomic
def end_session(session_id: str) -> None:
    """Take an idle session of the site's own off the list. A reply resumes it."""
    if session := _idle().filter(session_id=session_id).first():
        reports.set_state(session, Session.State.ENDED)


async def _look_regularly() -> None:
    while True:
        await end_orphans()
        idle = await db.read(lambda: list(_idle()))
        for session in await in_thread(handover.in_terminals, idle) if idle else ():
            await db.write(handover.to_a_terminal, session.session_id, session.seq)
        for session in idle:
            if session.updated_at and timezone.now() - session.updated_at > _LEFT_ALONE:
                await db.write(end_session, session.session_id)
        await asyncio.sleep(_LOOK_SECONDS)


def _idle() -> QuerySet[Session]:
    own = catalogue.rows().filter(host__agent_type=records.HOST_TYPE, reported=Session.State.IDLE)
    return own.exclude(session_id__in=Run.objects.values("session_id"))


def _transcript_of(session_id: str) -> str:
    """The site may have died before it saw where Claude Code keeps it."""
    session = catalogue.find(session_id)
    if session is None or session.host.kind != CLAUDE.key:
        return ""
    return claude.transcript_of(session, claude_files.home_of(session.transcript) or CLAUDE.home())


async def _drop_old_transcripts() -> None:
    """Those that the site wrote go with their sessions."""
    while True:
        await asyncio.sleep(_DAY_SECONDS / 24)
        for file in protocols.folder().glob("*.jsonl"):
            is_old = time.time() - file.stat().st_mtime > _DAY_SECONDS
            if is_old and not await db.read(Session.objects.filter(session_id=file.stem).exists):
                file.unlink()
