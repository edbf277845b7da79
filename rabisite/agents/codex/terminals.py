"""Seeing, answering, waking and stopping Codex in a terminal."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import psutil

from rabisite.agents.codex import facts, processes, requests, rollouts
from rabisite.agents.codex.requests import as_input
from rabisite.agents.codex.server import CodexServer, visit
from rabisite.clients.processes import UNSEEN, Known, find
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAnswer, AgentAsk
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import Activity, Sighting
from rabisite.sessions.states import State
from rabisite.sessions.steering import Prompt

_ACCEPTED = "Implement the plan."  # What Codex's own terminal sends.
_ACTIVITIES = {"waiting": Activity.WAITING, "active": Activity.BUSY, "notLoaded": Activity.GONE}


def is_shared(session: LocalSession) -> bool:
    return bool(session.process.get("isShared"))


def takes_messages(session: LocalSession) -> bool:
    """After Esc, Codex's queue stays paused until the next prompt. Its shared server needs no queue."""
    is_paused = session.status.ending == "aborted" and not (session.status.is_in_turn or is_shared(session))
    return bool(session.process.get("takesMessages") and rollouts.home_of(session.transcript)) and not is_paused


def sight(session: LocalSession, holders: Callable[[], dict[str, psutil.Process]]) -> Sighting:
    """From its files and processes alone."""
    found, home = facts.of(session.transcript), rollouts.home_of(session.transcript)
    seen, process = Sighting(found), session.process
    if home:
        seen.name = facts.names_in(home).get(session.session_id, "")
    # No hook has reported it, or it was resumed while the site was down.
    if home and (not process or session.status.reported == State.ENDED):
        process = _holder_of(session, holders())
        seen.process = process or None
    if not process:
        seen.activity = Activity.GONE if home else None
    elif not find(process) or (found.turn_end and processes.has_lost_its_terminal(process)):
        seen.activity = Activity.GONE
    elif found.turn_end:
        seen.asked, seen.since = requests.proposed_plan(found), found.turn_end.at
        seen.activity = Activity.WAITING if seen.asked else Activity.IDLE
        seen.can_be_answered = bool(process.get("isShared"))
    elif found.has_turn:
        seen.activity, seen.since = Activity.IN_TURN, found.turn_began_at
        if session.asks and all(_has_begun(process, each) for each in session.asks):
            seen.activity = Activity.BUSY
    return seen


async def ask_server(session: LocalSession, seen: Sighting, *, has_changed: bool) -> None:
    """Only the shared server knows for certain whether a turn waits, and for what."""
    session = replace(session, process=seen.process or session.process)
    if not (is_shared(session) and seen.activity in (Activity.IN_TURN, Activity.BUSY)):
        return
    with contextlib.suppress(AgentError):
        async with _visit(session) as server:
            if server.status == "waiting" and has_changed:
                pending = await server.pending()
                # The call may have been written only since the transcript was read.
                calls = (await in_thread(facts.of, session.transcript)).open_calls
                seen.asked = {requests.name_of(each): requests.ask_of(each, calls) for each in pending}
                seen.can_be_answered = True
            # The transcript says how a turn ended. During a stop's hook, the server still calls it active.
            if server.status in _ACTIVITIES:
                seen.activity, seen.is_certain = _ACTIVITIES[server.status], session.status.is_in_turn


async def answer(session: LocalSession, ask: AgentAsk, answer: AgentAnswer) -> None:
    async with _visit(session) as server:
        if ask.kind == "review":
            await _answer_plan(server, answer)
            return
        same = [each for each in await server.pending() if requests.name_of(each) == ask.original["name"]]
        if not same:
            raise AgentError(Fault.ANSWERED)
        if answer.text:  # A refusal has no place for a reason, so that joins the turn as the user's words.
            await server.act("turn/steer", input=as_input(answer.text), expectedTurnId=same[0]["params"]["turnId"])
        await server.respond(same[0], requests.result_for(ask, answer))


async def stop(session: LocalSession) -> None:
    if not is_shared(session):
        raise AgentError(Fault.UNANSWERABLE)
    async with _visit(session) as server:
        for turn in (await server.act("thread/turns/list", limit=1))["data"]:
            if turn["status"] == "inProgress":
                await server.act("turn/interrupt", turnId=turn["id"])


async def wake(session: LocalSession, prompt: Prompt) -> None:
    text = prompt.text
    if not is_shared(session):
        await in_thread(processes.queue, session.process, _home(session), session.session_id, text)
        return
    async with _visit(session) as server:
        if server.status not in ("idle", "systemError"):
            raise AgentError(Fault.ASLEEP)
        await server.act("turn/start", input=as_input(text))


async def _answer_plan(server: CodexServer, given: AgentAnswer) -> None:
    if server.status != "idle":
        raise AgentError(Fault.ANSWERED)
    if given.verdict == asks.DENY:
        await server.act("turn/start", input=as_input(given.text))
        return
    settings = {"model": server.thread["model"], "reasoning_effort": server.thread.get("reasoningEffort")}
    mode = {"mode": "default", "settings": settings | {"developer_instructions": None}}
    await server.act("turn/start", input=as_input(_ACCEPTED), collaborationMode=mode)


def _holder_of(session: LocalSession, holders: dict[str, psutil.Process]) -> Known:
    with contextlib.suppress(*UNSEEN, KeyError):
        return processes.describe(holders[Path(session.transcript).name], session.cwd)
    return {}


def _has_begun(process: Known, ask: AgentAsk) -> bool:
    commands = [each.text for each in ask.arguments if each.name == "command"]
    return any(processes.is_running_command(process, each) for each in commands)


def _visit(session: LocalSession) -> contextlib.AbstractAsyncContextManager[CodexServer]:
    return visit(_home(session), session.session_id)


def _home(session: LocalSession) -> Path:
    if home := rollouts.home_of(session.transcript):
        return home
    raise AgentError(Fault.NO_TRANSCRIPT)
