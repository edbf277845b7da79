"""The task that looks at the sessions of Claude Code and Codex on this machine, for what no hook reports."""

import asyncio
import contextlib
import time
from collections.abc import Collection
from datetime import timedelta
from functools import cache
from pathlib import Path

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from rabisite.clients import processes
from rabisite.runtime import db, live
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import topics
from rabisite.sessions.hooks import (
    claude_files,
    codex,
    codex_files,
    codex_processes,
    corrections,
    discovery,
    reports,
    rollouts,
    sightings,
    transcript_facts,
)
from rabisite.sessions.hooks.kinds import CLAUDE, CODEX, GENERIC, KINDS
from rabisite.sessions.hooks.sightings import Sighting
from rabisite.sessions.models import Host, Request, Session

State = Session.State

_LOOK_SECONDS, _SEARCH_SECONDS = 1, 10
_FORGOTTEN = timedelta(days=3)


class Folders:
    """What sessions have in common, read once for a whole look."""

    def __init__(self) -> None:
        self.terminals_in = cache(claude_files.terminals_in)
        self.names_in = cache(codex_files.names_in)
        self.holders = cache(codex_processes.holders)


async def run() -> None:
    searched_at = float("-inf")
    with live.AfterPages(topics.ANY_SESSION) as notices:
        while True:
            must_search = time.monotonic() - searched_at >= _SEARCH_SECONDS
            is_watching = await look_at_all(must_search=must_search)
            if must_search:
                searched_at = time.monotonic()
            await asyncio.sleep(_LOOK_SECONDS)
            if not is_watching:
                await notices.take(_SEARCH_SECONDS / 2)


async def look_at_all(*, must_search: bool = True) -> bool:
    """Returns whether any session is open."""
    folders = Folders()
    rows = await db.read(_open_sessions, folders)
    await _look(rows, folders)
    if must_search:
        for found in await in_thread(discovery.changed, await db.read(discovery.known)):
            if row := await db.write(discovery.add, found):
                await _look([row], folders)
        await db.write(_give_up_on_the_silent)
    return bool(rows)


async def look(session: Session, *, is_asking: bool = False) -> None:
    """At one session, now. With `is_asking`, a hook has just said that it waits."""
    if session.host.agent_type in KINDS and session.transcript != reports.ELSEWHERE:
        await _look([session], Folders(), is_asking=is_asking)


async def _look(rows: Collection[Session], folders: Folders, *, is_asking: bool = False) -> None:
    if not rows:
        return
    waiting: list[Request] = await db.read(list, Request.objects.waiting())
    own = [[each for each in waiting if each.session_id == row.session_id] for row in rows]
    found = await in_thread(lambda: [_sight(*each, folders) for each in zip(rows, own, strict=True)])
    for row, asked, seen in zip(rows, own, found, strict=True):
        has_changed = seen.facts.size != row.transcript_size
        # Codex's server knows a subagent as another thread, and would say that this one is working.
        if not any(each.is_a_subagents for each in asked):
            await codex.ask_server(row, seen, has_changed=has_changed or is_asking or not asked)
        is_left_open = bool(asked) and row.reported != State.WAITING
        if has_changed or is_left_open or (seen.asked and (not asked or is_asking)) or _differs(row, seen):
            await db.write(corrections.apply, row, seen, timezone.now())


def _differs(row: Session, seen: Sighting) -> bool:
    """Most looks find nothing new, and should not take the database's write lock."""
    state = sightings.state_after(row.reported, row.state_at, seen, timezone.now())
    pairs = [(seen.process, row.process), (seen.todos, row.stored_todos), (seen.name or None, row.stored_title)]
    return state != row.reported or any(new is not None and new != old for new, old in pairs)


def _sight(row: Session, waiting: list[Request], folders: Folders) -> Sighting:
    facts = transcript_facts.read(KINDS[row.host.agent_type], row.transcript)
    if row.host.agent_type == CLAUDE.key:
        home = claude_files.home_of(row.transcript)
        return claude_files.sight(row, facts, folders.terminals_in(home) if home else [])
    home = rollouts.home_of(row.transcript)
    if home and (not row.process or row.reported == State.ENDED):
        _find_holder(row, folders)
    seen = codex.sight(row, facts, waiting)
    seen.process, seen.name = row.process, folders.names_in(home).get(row.session_id, "") if home else ""
    return seen


def _find_holder(row: Session, folders: Folders) -> None:
    """For a session of Codex's that no hook has reported, or that was resumed while the site was down."""
    row.process = {}
    if holder := folders.holders().get(Path(row.transcript).name):
        with contextlib.suppress(*processes.UNSEEN):
            row.process = codex_processes.describe(holder, row.cwd)


def _open_sessions(folders: Folders) -> list[Session]:
    homes = Host.objects.filter(agent_type=CLAUDE.key).exclude(home="").values_list("home", flat=True)
    listed = [each.session_id for home in homes for each in folders.terminals_in(Path(home))]
    is_open = Q(reported__in=(State.IDLE, State.BUSY, State.WAITING)) | Q(session_id__in=listed)
    rows = Session.objects.filter(is_open, host__agent_type__in=(CLAUDE.key, CODEX.key))
    return list(rows.exclude(transcript=reports.ELSEWHERE).select_related("host"))


@transaction.atomic
def _give_up_on_the_silent() -> None:
    """Sessions whose process cannot be seen from here."""
    silent = Session.objects.filter(host__agent_type__in=(*KINDS, GENERIC), updated_at__lt=timezone.now() - _FORGOTTEN)
    for row in silent.exclude(reported=State.ENDED).select_related("host"):
        if not (row.process or row.can_be_woken):
            reports.set_state(row, State.ENDED)
