"""Answering, waking, steering and stopping Codex in a terminal."""

import asyncio
import contextlib
from collections.abc import Sequence
from pathlib import Path

from rabisite.agents.codex import commands, processes, questions, requests, rollouts, stopping
from rabisite.agents.codex.server import CodexServer, visit
from rabisite.agents.codex.settings import SETTINGS
from rabisite.agents.codex.threads import Thread, status_of
from rabisite.runtime.offloading import in_thread
from rabisite.sessions.asks import AgentAnswer, AgentAsk
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.states import State
from rabisite.sessions.steering import Prompt, SlashCommand


def is_shared(session: LocalSession) -> bool:
    return bool(session.process.get("isShared"))


def takes_messages(session: LocalSession) -> bool:
    """After Esc, Codex's queue stays paused until the next prompt. Its shared server needs no queue."""
    is_paused = session.status.ending == "aborted" and not (session.status.is_in_turn or is_shared(session))
    return bool(session.process.get("takesMessages") and rollouts.home_of(session.transcript)) and not is_paused


def slash_commands(session: LocalSession) -> list[SlashCommand]:
    home = rollouts.home_of(session.transcript) or SETTINGS.usual_home()
    # A reply to a session that has ended makes it a run.
    has_server = is_shared(session) or session.is_run_by_site or session.status.reported == State.ENDED
    return commands.offered(home, asyncio.run(_skills(session, home)), has_server=has_server)


async def wake(session: LocalSession, prompt: Prompt) -> None:
    home = _home(session)
    if not is_shared(session):
        text = prompt.text
        if prompt.command:
            text = await in_thread(commands.as_message, prompt.command, home, await _skills(session, home))
        await in_thread(processes.queue, session.process, home, session.session_id, text)
        return
    async with visit(home) as server:
        thread = server.thread(session.session_id)
        if status_of(await thread.read()) not in stopping.IN_TURN:
            await _make_sure_it_is_shown(thread, Fault.ASLEEP)
            await thread.begin(prompt, home, session.cwd)
        elif prompt.is_urgent and not prompt.command and (turn := await server.running_turn(thread)):
            await thread.steer(prompt, turn["id"])
        else:
            raise AgentError(Fault.ASLEEP)


async def answer(session: LocalSession, ask: AgentAsk, answer: AgentAnswer) -> None:
    if ask.tool == questions.TOOL and not is_shared(session):
        await wake(session, Prompt(questions.reply_for(ask, answer)))
        return
    async with visit(_home(session)) as server:
        thread = server.thread(session.session_id)
        status = status_of(await thread.read())
        if ask.kind != "review" and ask.tool != questions.TOOL:
            await _answer_request(server, thread, status, ask, answer)
            return
        if status not in stopping.IN_TURN:
            await _make_sure_it_is_shown(thread, Fault.ANSWERED)
        if ask.kind != "review":
            await thread.say(Prompt(questions.reply_for(ask, answer)))
        elif status in stopping.IN_TURN:
            raise AgentError(Fault.ANSWERED)
        else:
            await thread.answer_plan(answer)


async def stop(session: LocalSession) -> None:
    if not is_shared(session):
        raise AgentError(Fault.UNANSWERABLE)
    async with visit(_home(session)) as server:
        await stopping.stop(server, server.thread(session.session_id))


async def waiting_threads(thread: Thread, status: str) -> list[Thread]:
    """The session's own, if that is its status, and those of its subagents."""
    statuses = [(thread, status), *await thread.subagents()]
    return [each for each, its_status in statuses if its_status == "waiting"]


async def _answer_request(server: CodexServer, thread: Thread, status: str, ask: AgentAsk, given: AgentAnswer) -> None:
    for waiting in await waiting_threads(thread, status):
        for request in await server.pending(waiting):
            if requests.name_of(request) != ask.original["name"]:
                continue
            # A refusal has no place for a reason, so that goes as the user's words. A subagent takes none.
            if given.text:
                await thread.say(Prompt(given.text))
            await server.respond(request, requests.result_for(request, ask, given))
            return
    raise AgentError(Fault.ANSWERED)


async def _make_sure_it_is_shown(thread: Thread, otherwise: Fault) -> None:
    """After /clear the server would still run a turn in it, which no terminal shows."""
    if status_of(await thread.read()) == "notLoaded":
        raise AgentError(otherwise)
    if not await thread.has_active_goal() and await stopping.release(thread):
        raise AgentError(otherwise)


async def _skills(session: LocalSession, home: Path) -> Sequence[SlashCommand]:
    """A run lists its own. The shared server knows those of any folder."""
    if not (session.is_run_by_site and session.slash_commands):
        with contextlib.suppress(AgentError):
            async with visit(home) as server:
                return await server.thread(session.session_id).skills(session.cwd)
    return session.slash_commands


def _home(session: LocalSession) -> Path:
    if home := rollouts.home_of(session.transcript):
        return home
    raise AgentError(Fault.NO_TRANSCRIPT)
