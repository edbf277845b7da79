"""Seeing what Codex does in a terminal, and what it asks there."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import psutil

from rabisite.agents.codex import facts, processes, questions, requests, rollouts, stopping
from rabisite.agents.codex.facts import CodexFacts
from rabisite.agents.codex.server import CodexServer, visit
from rabisite.agents.codex.terminals import is_shared, takes_messages, waiting_threads
from rabisite.agents.codex.threads import Thread, status_of
from rabisite.clients.processes import UNSEEN, Known, find
from rabisite.manager import key_of
from rabisite.runtime import cleaning
from rabisite.runtime.offloading import in_thread
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local.agent import Watched
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import Activity, Sighting
from rabisite.sessions.states import State

Holders = Callable[[], dict[str, psutil.Process]]

_SWITCHING_SECONDS = 0.5  # A terminal opens its next session, and only then leaves the last.

# For each idle session, how things stood when a terminal was last known to show it.
_shown_at: dict[str, tuple[object, ...]] = {}


def watched(session: LocalSession) -> Watched:
    home = rollouts.home_of(session.transcript)
    if home is None:
        return Watched()
    known = [session.process, *session.process.get("terminals", [])]
    # An MCP server's form comes without a hook or a line in the transcript, also for a subagent.
    must_poll = session.status.is_in_turn or (is_shared(session) and facts.of(session.transcript).has_subagents_at_work)
    paths = (Path(session.transcript), home / rollouts.LOCKS, home / facts.NAMES)
    return Watched(paths, tuple(each["pid"] for each in known if each and find(each)), must_poll)


def sight(session: LocalSession, holders: Holders) -> Sighting:
    """From its files and processes alone."""
    found, home = _without_answered(facts.of(session.transcript), session), rollouts.home_of(session.transcript)
    seen = Sighting(found)
    if found.turn_end:  # A resume writes its folder at once, and runs no hook before the next prompt.
        seen.cwd = cleaning.path(found.cwd)
        session = replace(session, cwd=seen.cwd or session.cwd)
    if home:
        seen.name = facts.names_in(home).get(session.session_id, "")
        seen.process = _newer_process(session, holders) or None
    process = seen.process or session.process
    if home and session.status.reported == State.ENDED:
        process = seen.process or {}
    session = replace(session, process=process)
    if not process:
        seen.activity = Activity.GONE if home else None
    elif not find(process) or (found.turn_end and _is_left(session, found)):
        seen.activity, seen.process = Activity.GONE, None
    elif found.turn_end:
        seen.asked, seen.since = _asked_in(found), found.turn_end.at
        seen.activity = Activity.WAITING if seen.asked else Activity.IDLE
        seen.can_be_answered = is_shared(session) or (takes_messages(session) and not found.proposed_plan)
    elif found.has_turn:
        seen.activity, seen.since = Activity.IN_TURN, found.turn_began_at
        if not is_shared(session):
            _note_requests_without_server(session, found, seen)
    return seen


async def ask_server(session: LocalSession, seen: Sighting, *, has_changed: bool) -> None:
    """Only the shared server knows for certain whether a session waits, for what, and whether a terminal shows it."""
    session = replace(session, process=seen.process or session.process)
    home, found = rollouts.home_of(session.transcript), seen.facts
    if not (home and is_shared(session) and isinstance(found, CodexFacts)):
        return
    if session.status.reported == State.ENDED and not seen.process:
        return
    with contextlib.suppress(AgentError):
        signs = await _signs_of_leaving(session, home, found)
        may_be_asking = found.has_subagents_at_work or (session.status.is_in_turn and not seen.asked)
        if found.turn_end and not may_be_asking and _shown_at.get(session.session_id) == signs:
            return
        async with visit(home) as server:
            await _ask_about(session, seen, found, server, has_changed=has_changed)
            if seen.activity == Activity.GONE:
                _shown_at.pop(session.session_id, None)
            elif found.turn_end:
                _shown_at[session.session_id] = signs


def _without_answered(found: CodexFacts, session: LocalSession) -> CodexFacts:
    """An answer is in the transcript only once the model has finished what it is writing."""
    answered = {question.id for ask in session.answered for question in ask.questions}
    return replace(found, questions=tuple(each for each in found.questions if each.id not in answered))


async def _ask_about(
    session: LocalSession, seen: Sighting, found: CodexFacts, server: CodexServer, *, has_changed: bool
) -> None:
    thread = server.thread(session.session_id)
    status = status_of(await thread.read())
    waiting = await waiting_threads(thread, status)
    if status == "notLoaded" or (waiting and processes.has_lost_its_terminal(session.process)):
        # The server goes on asking. Whoever resumes the session finds the request again.
        seen.activity, seen.is_certain = Activity.GONE, session.status.is_in_turn
    elif waiting:
        seen.activity, seen.is_certain = Activity.WAITING, True
        seen.asked, seen.can_be_answered = None, True
        if has_changed:
            seen.asked = _asked_in(found)
            for each in waiting:
                # A turn's start or end closes the session's requests, but a subagent goes on asking.
                occasion = None if each is thread else session.status.seq
                asked = await _asked_by(server, each)
                seen.asked |= {key_of(ask.original["name"], occasion): ask for ask in asked}
    elif status == "active" and not found.turn_end:
        # The transcript says how a turn ended. During a stop's hook, the server still calls it active.
        seen.asked, seen.can_be_answered = _asked_in(found), True
        seen.activity = Activity.WAITING if seen.asked else Activity.BUSY
        seen.is_certain = session.status.is_in_turn
    elif status != "active" and not await stopping.has_work_left(thread) and await stopping.release(thread):
        seen.activity, seen.is_certain = Activity.GONE, True


async def _asked_by(server: CodexServer, thread: Thread) -> list[AgentAsk]:
    pending = await server.pending(thread)
    changes = {}
    if any(each["method"] == requests.EDIT for each in pending):
        changes = requests.changes_in((await server.running_turn(thread, with_items=True)).get("items"))
    return [requests.ask_of(each, changes) for each in pending]


async def _signs_of_leaving(session: LocalSession, home: Path, found: CodexFacts) -> tuple[object, ...]:
    """They change when a terminal goes, or turns to another session."""
    locked_at = await in_thread(rollouts.changed_at, home / rollouts.LOCKS)
    age = time.time() - locked_at
    if found.turn_end and 0 <= age < _SWITCHING_SECONDS:
        await asyncio.sleep(_SWITCHING_SECONDS - age)
    terminals = await in_thread(processes.living_terminals, session.process)
    return locked_at, terminals, found.size


def _asked_in(found: CodexFacts) -> dict[str, AgentAsk]:
    """What the user answers with a message. In plan mode a turn ends with a plan, for the terminal to ask about."""
    asked = {}
    if found.questions:
        asked[key_of(*(each.id for each in found.questions))] = questions.ask_of(found.questions)
    if found.proposed_plan and found.turn_end and found.turn_end.kind == "completed":
        asked[key_of("plan", found.turn_end.at)] = AgentAsk("review", plan=found.proposed_plan.rstrip("\n"))
    return asked


def _note_requests_without_server(session: LocalSession, found: CodexFacts, seen: Sighting) -> None:
    dialogs = [each for each in session.asks if each.tool != questions.TOOL]
    if not all(_has_begun(session.process, each) for each in dialogs):
        return
    if asked := _asked_in(found):
        seen.activity, seen.asked = Activity.WAITING, asked
    elif session.asks:
        seen.activity = Activity.BUSY


def _newer_process(session: LocalSession, holders: Holders) -> Known:
    # No hook has reported it, or it was resumed while the site was down.
    if not session.process or session.status.reported == State.ENDED:
        return _holder_of(session, holders())
    # Another terminal may have resumed it since.
    if processes.has_lost_its_terminal(session.process) and (terminals := processes.terminals_for(session.cwd)):
        return session.process | {"terminals": terminals}
    return {}


def _holder_of(session: LocalSession, holders: dict[str, psutil.Process]) -> Known:
    with contextlib.suppress(*UNSEEN, KeyError):
        known = processes.describe(holders[Path(session.transcript).name], session.cwd)
        if known.get("terminals") != []:  # The shared server outlives its terminals.
            return known
    return {}


def _is_left(session: LocalSession, found: CodexFacts) -> bool:
    """Codex keeps a session for a minute after its terminal has quit or turned to another."""
    if is_shared(session):
        return processes.has_lost_its_terminal(session.process)
    home = rollouts.home_of(session.transcript)
    if not (home and found.turn_began_at):
        return False
    later = rollouts.locks_of_later_sessions(home, session.session_id, found.turn_began_at.timestamp())
    return bool(later) and processes.is_a_terminal_with(session.process, later)


def _has_begun(process: Known, ask: AgentAsk) -> bool:
    commands = [each.text for each in ask.arguments if each.name == "command"]
    return any(processes.is_running_command(process, each) for each in commands)
