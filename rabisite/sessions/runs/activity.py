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
from rabisite.sessions.local import observing
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.clients import AgentClient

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
        process = await in_thread(_process_of, client)
        while True:
            await self._is_in_turn.wait()
            looks_left = _LOOKS_AFTER_A_TURN
            while looks_left:
                await asyncio.sleep(_IN_TURN_SECONDS)
                has_background = True
                with contextlib.suppress(Error):
                    has_background = await self._look(agent, client, process)
                if self._is_in_turn.is_set():
                    looks_left = _LOOKS_AFTER_A_TURN
                elif has_background:
                    await tasks.wait_for_event(self._is_in_turn, _BACKGROUND_SECONDS)
                else:
                    looks_left -= 1

    async def _look(self, agent: LocalAgent, client: AgentClient, process: processes.Known) -> bool:
        """Returns whether it has work in the background."""
        row = await db.read(catalogue.find, client.session.session_id)
        if row is None or not row.is_run_by_site:
            return False
        session = replace(client.session, process=process, status=row.status)
        seen = client.doing() or await in_thread(observing.recorded, agent, session)
        seen = replace(seen, heard_at=doing.latest(seen.heard_at, self._heard_at))
        old = doing.load(row.stored_doing)
        new = await in_thread(observing.completed, seen, old, session, timezone.now())
        if new != old:
            await db.write(writer.note_doing, row, new)
        return bool(new.subagents or new.background)


def _process_of(client: AgentClient) -> processes.Known:
    """Its keeper, since the agent's own process may be a launcher that goes on under another name."""
    with contextlib.suppress(*processes.UNSEEN):
        return processes.describe(psutil.Process(client.process.keeper_pid))
    return {}
