"""Seeing, answering and stopping a Codex session on this machine."""

import contextlib
from pathlib import Path

from rabisite.clients import processes
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import asks, requests
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks import codex_processes, codex_requests, codex_server, rollouts, transcript_facts
from rabisite.sessions.hooks.codex_server import CodexServer
from rabisite.sessions.hooks.kinds import CODEX
from rabisite.sessions.hooks.sightings import Activity, Sighting, TranscriptFacts
from rabisite.sessions.models import Request, Session

_ACCEPTED = "Implement the plan."  # What Codex's own terminal sends.


def is_shared(session: Session) -> bool:
    return bool(session.process.get("isShared"))


def takes_messages(session: Session) -> bool:
    """After Esc, Codex's queue stays paused until the next prompt. Its shared server needs no queue."""
    is_paused = session.ending == "aborted" and not (session.is_in_turn or is_shared(session))
    return bool(session.process.get("takesMessages") and rollouts.home_of(session.transcript)) and not is_paused


def sight(session: Session, facts: TranscriptFacts, waiting: list[Request]) -> Sighting:
    """From its files and processes alone."""
    seen = Sighting(facts)
    if not session.process:
        seen.activity = Activity.GONE if rollouts.home_of(session.transcript) else None
    elif not processes.find(session.process) or (
        facts.turn_end and codex_processes.has_lost_its_terminal(session.process)
    ):
        seen.activity = Activity.GONE
    elif facts.turn_end:
        seen.asked, seen.since = codex_requests.proposed_plan(facts), facts.turn_end.at
        seen.activity = Activity.WAITING if seen.asked else Activity.IDLE
        seen.channel = requests.DIRECT if is_shared(session) else ""
    elif facts.has_turn:
        seen.activity, seen.since = Activity.IN_TURN, facts.turn_began_at
        if waiting and all(_has_begun(session, each) for each in waiting):
            seen.activity = Activity.BUSY
    return seen


async def ask_server(session: Session, seen: Sighting, *, has_changed: bool) -> None:
    """Only the shared server knows for certain whether a turn waits, and for what."""
    if not (is_shared(session) and seen.activity in (Activity.IN_TURN, Activity.BUSY)):
        return
    with contextlib.suppress(AgentError):
        async with _visit(session) as server:
            if server.status == "waiting" and has_changed:
                pending = await server.pending()
                # The call may have been written only since the transcript was read.
                calls = (await in_thread(transcript_facts.read, CODEX, session.transcript)).open_calls
                seen.asked = {codex_requests.name_of(each): codex_requests.ask_of(each, calls) for each in pending}
                seen.channel = requests.DIRECT
            activities = {"waiting": Activity.WAITING, "active": Activity.BUSY, "notLoaded": Activity.GONE}
            # The transcript says how a turn ended. During a stop's hook, the server still calls it active.
            if server.status in activities:
                seen.activity, seen.is_certain = activities[server.status], session.is_in_turn


async def answer(session: Session, request: Request) -> None:
    ask, given = request.agent_ask, request.agent_answer
    async with _visit(session) as server:
        if ask.kind == "review":
            await _answer_plan(server, given)
            return
        same = [each for each in await server.pending() if codex_requests.name_of(each) == ask.original["name"]]
        if not same:
            raise AgentError(Fault.ANSWERED)
        if given.text:  # A refusal has no place for a reason, so that joins the turn as the user's words.
            await server.act("turn/steer", input=_input(given.text), expectedTurnId=same[0]["params"]["turnId"])
        await server.respond(same[0], codex_requests.result_for(ask, given))


async def stop(session: Session) -> None:
    async with _visit(session) as server:
        for turn in (await server.act("thread/turns/list", limit=1))["data"]:
            if turn["status"] == "inProgress":
                await server.act("turn/interrupt", turnId=turn["id"])


async def start_turn(session: Session, text: str) -> None:
    async with _visit(session) as server:
        if server.status not in ("idle", "systemError"):
            raise AgentError(Fault.ASLEEP)
        await server.act("turn/start", input=_input(text))


async def queue(session: Session, text: str) -> None:
    await in_thread(codex_processes.queue, session.process, _home(session), session.session_id, text)


async def _answer_plan(server: CodexServer, given: asks.AgentAnswer) -> None:
    if server.status != "idle":
        raise AgentError(Fault.ANSWERED)
    if given.verdict == asks.DENY:
        await server.act("turn/start", input=_input(given.text))
        return
    settings = {"model": server.thread["model"], "reasoning_effort": server.thread.get("reasoningEffort")}
    mode = {"mode": "default", "settings": settings | {"developer_instructions": None}}
    await server.act("turn/start", input=_input(_ACCEPTED), collaborationMode=mode)


def _has_begun(session: Session, request: Request) -> bool:
    commands = [each.text for each in request.agent_ask.arguments if each.name == "command"]
    return any(codex_processes.is_running_command(session.process, each) for each in commands)


def _input(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text}]


def _visit(session: Session) -> contextlib.AbstractAsyncContextManager[CodexServer]:
    return codex_server.visit(_home(session), session.session_id)


def _home(session: Session) -> Path:
    if home := rollouts.home_of(session.transcript):
        return home
    raise AgentError(Fault.NO_TRANSCRIPT)
