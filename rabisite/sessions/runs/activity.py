"""Keeping up with what a session that the site runs is doing."""

import asyncio
import contextlib
from dataclasses import replace
from datetime import datetime

import psutil
from django.db import Error
from django.utils import timezone

from rabisite.clients import processes
from rabisite.runtime import db, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, doing, writer
from rabisite.sessions.doing import Doing
from rabisite.sessions.local import observing
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.clients import AgentClient
from rabisite.sessions.local.session import LocalSession

_IN_TURN_SECONDS = 1
_BACKGROUND_SECONDS = 3
_LOOKS_AFTER_A_TURN = 2  # The agent may still be writing its transcript.


class Follower:
    def __init__(self, is_in_turn: asyncio.Event) -> None:
        self._is_in_turn = is_in_turn
        self._heard_at: datetime | None = None

    def note_sign(self) -> None:
        self._heard_at = timezone.now()

    async def run(self, agent: LocalAgent, client: AgentClient) -> None:
        """It rests while the session has neither a turn nor work in the background."""
        pid = await in_thread(lambda: client.process.agent_pid)
        while True:
            await self._is_in_turn.wait()
            looks_left = _LOOKS_AFTER_A_TURN
            while looks_left:
                await asyncio.sleep(_IN_TURN_SECONDS)
                has_background = True
                with contextlib.suppress(Error):
                    has_background = await self._look(agent, client, pid)
                if self._is_in_turn.is_set():
                    looks_left = _LOOKS_AFTER_A_TURN
                elif has_background:
                    await tasks.wait_for_event(self._is_in_turn, _BACKGROUND_SECONDS)
                else:
                    looks_left -= 1

    async def _look(self, agent: LocalAgent, client: AgentClient, pid: int | None) -> bool:
        """Returns whether it has work in the background."""
        row = await db.read(catalogue.find, client.session.session_id)
        if row is None or not row.is_run_by_site:
            return False
        session, old = replace(client.session, status=row.status), doing.load(row.stored_doing)
        new = await in_thread(self._observe, agent, session, pid, client.doing(), old)
        if new != old:
            await db.write(writer.note_doing, row, new)
        return bool(new.subagents or new.background)

    def _observe(
        self, agent: LocalAgent, session: LocalSession, pid: int | None, told: Doing | None, old: Doing
    ) -> Doing:
        session = replace(session, process=_process_of(pid))
        seen = told or observing.recorded(agent, session)
        seen = replace(seen, heard_at=doing.latest(seen.heard_at, self._heard_at))
        return observing.completed(agent, seen, old, session, timezone.now())


def _process_of(pid: int | None) -> processes.Known:
    """It is described anew each time, since a launcher may go on under another name."""
    with contextlib.suppress(*processes.UNSEEN):
        if pid:
            return processes.describe(psutil.Process(pid))
    return {}
