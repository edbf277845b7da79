"""What a session of Codex is doing, from its transcript and those of its subagents."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from rabisite.agents.codex import rollouts
from rabisite.agents.codex.ledger import Ledger, LeftCommand
from rabisite.agents.shared import ledgers
from rabisite.clients.processes import UNSEEN
from rabisite.sessions import doing
from rabisite.sessions.doing import Call, Doing
from rabisite.sessions.local import effort
from rabisite.sessions.local.session import LocalSession

HELPERS = ("codex",)  # The host of its scripts starts with the first one, and then writes by the clock.

_WAITING_TOOL = "wait_agent"
_LOOK_SECONDS = 10


def read(session: LocalSession, started_at: datetime) -> Doing:
    transcript = Path(session.transcript)
    own = ledgers.of(transcript, Ledger)
    if own is None:
        return Doing()
    subagents = list(_subagents_of(own, transcript, started_at, {session.session_id}))
    every = [own, *(ledger for _call, ledger in subagents)]
    calls = doing.begun_since((call for ledger in every for call in ledger.calls), started_at)
    if subagents:
        calls = tuple(each for each in calls if each.tool != _WAITING_TOOL)
    is_a_model_asked = any(each.is_in_turn and not each.calls for each in every)
    return Doing(
        is_known=True,
        calls=calls,
        subagents=tuple(call for call, _ledger in subagents),
        background=_background_of(every, calls, session.process["pid"], started_at),
        heard_at=doing.latest(*(each.heard_at for each in every)),
        may_be_writing=is_a_model_asked and not session.is_run_by_site,  # A run streams every reply to the site.
    )


def _subagents_of(
    parent: Ledger, transcript: Path, started_at: datetime, seen: set[str]
) -> Iterator[tuple[Call, Ledger]]:
    """At any depth. One that was forked has its parent's rows, and so may name itself."""
    for thread_id, call in parent.subagents.items():
        if thread_id in seen or not doing.begun_since([call], started_at):
            continue
        seen.add(thread_id)
        ledger = None
        if file := rollouts.of_subagent(transcript, thread_id):
            ledger = ledgers.of(file, Ledger)
        ledger = ledger or Ledger(is_in_turn=True)
        if ledger.is_in_turn:
            yield call, ledger
        yield from _subagents_of(ledger, transcript, started_at, seen)


def _background_of(every: list[Ledger], calls: tuple[Call, ...], pid: int, started_at: datetime) -> tuple[Call, ...]:
    left = tuple(each for ledger in every for each in ledger.left if each.left_at >= started_at)
    found = [call for ledger in every for call in ledger.unawaited]
    if left:
        found += _still_running(left, pid, time.monotonic() // _LOOK_SECONDS)
    polled = [replace(each, tool="") for each in calls]
    return doing.begun_since((each for each in found if replace(each, tool="") not in polled), started_at)


@lru_cache(maxsize=64)
def _still_running(left: tuple[LeftCommand, ...], pid: int, _period: float) -> list[Call]:
    """No row says that a script has skipped a command. So one counts only while a process of its time lives."""
    starts = []
    for process in effort.started_by(pid, HELPERS):
        with contextlib.suppress(*UNSEEN):
            starts.append(effort.start_of(process))
    return [each.call for each in left if any(_may_be_its(each, start) for start in starts)]


def _may_be_its(command: LeftCommand, start: datetime) -> bool:
    since = command.call.since or command.left_at
    return since - effort.SLACK <= start <= command.left_at + effort.SLACK
