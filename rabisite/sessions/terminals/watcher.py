"""The task that looks at the terminals on this machine, for what no hook reports."""

import asyncio
import math
import time
from collections.abc import Iterable
from pathlib import Path

from rabisite.runtime import db, live, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import hosts, topics
from rabisite.sessions.local.agent import LocalAgent, Watched
from rabisite.sessions.models import Host, Session
from rabisite.sessions.terminals import activity, looking
from rabisite.sessions.terminals.exits import Exits
from rabisite.sessions.terminals.file_changes import FileChanges
from rabisite.sessions.terminals.schedule import Schedule

_SEARCH_SECONDS = 10
_FULL_LOOK_SECONDS = 60  # for a change that left no sign


async def run() -> None:
    await _Watcher().run()


class _Watcher:
    """It looks at a session when its row, one of its files or one of its processes has changed."""

    def __init__(self) -> None:
        self._schedule = Schedule()
        self._files = FileChanges(self._note_files)
        self._exits = Exits(self._note_exit)
        self._activity = activity.Follower()
        self._watched: dict[str, Watched] = {}  # by the id of each open session
        self._in_turn: set[str] = set()
        self._lists: set[Path] = set()  # where agents list their open sessions
        self._has_list_changed = False
        self._woken = asyncio.Event()

    async def run(self) -> None:
        await tasks.race(self._follow_notices(), self._keep_looking(), self._files.run(), self._exits.run())

    async def _follow_notices(self) -> None:
        with live.Subscription(topics.ANY_SESSION) as notices:
            while True:
                for topic in await notices.take():
                    # One without an id stands for notices that were lost.
                    self._note_change(topic[1:] or self._watched)
                    self._has_list_changed |= not topic[1:]

    def _note_files(self, changed: set[Path]) -> None:
        self._has_list_changed |= not changed.isdisjoint(self._lists)
        found = {key for key, each in self._watched.items() if not changed.isdisjoint(each.paths)}
        # An idle agent is busy for a moment with one of its own commands, which is no turn.
        self._note_change(found - self._in_turn)
        self._note_change(found & self._in_turn, is_urgent=True)

    def _note_exit(self, pid: int) -> None:
        self._note_change([key for key, each in self._watched.items() if pid in each.pids], is_urgent=True)

    def _note_change(self, session_ids: Iterable[str], *, is_urgent: bool = False) -> None:
        for session_id in session_ids:
            self._schedule.note_change(session_id, time.monotonic(), is_urgent=is_urgent)
        self._woken.set()

    async def _keep_looking(self) -> None:
        search_at, looked_at_all = -math.inf, -math.inf
        while True:
            self._woken.clear()
            # The calendar, unlike the steady clock, goes on while the machine sleeps.
            if abs(time.time() - looked_at_all) >= _FULL_LOOK_SECONDS:
                looked_at_all = time.time()
                await self._look_at(await db.read(looking.open_ids) | self._watched.keys())
                await db.write(looking.give_up_on_the_silent)
            if self._has_list_changed:
                self._has_list_changed = False
                self._note_change(await db.read(looking.open_ids) - self._watched.keys())
            if due := self._schedule.due(time.monotonic()):
                await self._look_at(due)
            if time.monotonic() >= search_at:
                await self._search()
                search_at = time.monotonic() + _SEARCH_SECONDS
            await tasks.wait_for_event(self._woken, min(search_at, self._schedule.next_at) - time.monotonic())

    async def _search(self) -> None:
        installed: list[Host] = await db.read(list, hosts.installed())
        if (lists := _lists_of(installed)) != self._lists:
            self._lists = lists
            await self._renew_watches()
            self._note_files(lists)
        await looking.search(installed)

    async def _look_at(self, session_ids: set[str]) -> None:
        for session_id in session_ids:
            self._schedule.note_look(session_id, time.monotonic())
        sessions = await db.read(looking.open_sessions, session_ids)
        # The watches come first, so that no change falls between them and the look.
        await self._watch(session_ids, sessions)
        await self._activity.follow(sessions, await looking.look_at(sessions))
        # What a subagent writes is in no file that is watched.
        self._schedule.poll([each.session_id for each in sessions if each.doing.subagents], time.monotonic())

    async def _watch(self, session_ids: set[str], still_open: list[Session]) -> None:
        found = await in_thread(_what_to_watch, still_open)
        others = {key: each for key, each in self._watched.items() if key not in session_ids}
        self._in_turn -= session_ids
        self._in_turn.update(each.session_id for each in still_open if each.is_in_turn)
        self._schedule.poll([key for key, each in found.items() if each.must_poll], time.monotonic())
        if others | found != self._watched:
            self._watched = others | found
            await self._renew_watches()

    async def _renew_watches(self) -> None:
        self._exits.watch(pid for each in self._watched.values() for pid in each.pids)
        await self._files.watch(self._lists.union(*(each.paths for each in self._watched.values())))


async def look_at_all() -> None:
    """Once, for a command that finds the site down."""
    sightings = await looking.look_at(await db.read(looking.open_sessions, await db.read(looking.open_ids)))
    await activity.Follower().follow(await db.read(looking.open_sessions, set(sightings)), sightings)
    await looking.search(await db.read(list, hosts.installed()))
    await db.write(looking.give_up_on_the_silent)


async def look(session: Session, *, is_asking: bool = False) -> None:
    """At one session, now. With `is_asking`, a hook has just said that it waits."""
    if session.host.is_here:
        await looking.look_at([session], is_asking=is_asking)


def _what_to_watch(sessions: list[Session]) -> dict[str, Watched]:
    return {each.session_id: each.agent.watched(each.local) for each in sessions if isinstance(each.agent, LocalAgent)}


def _lists_of(installed: list[Host]) -> set[Path]:
    found: set[Path] = set()
    for host in installed:
        if isinstance(host.agent, LocalAgent):
            found.update(host.agent.lists_in(Path(host.home)))
    return found
