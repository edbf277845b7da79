"""One process of an agent, from its start to the end of its one turn."""

import asyncio
import contextlib
import time
import uuid
from collections.abc import AsyncIterator
from pathlib import Path

import msgspec
from django.db import Error

from rabisite.runtime import db, live, tasks
from rabisite.sessions import answers, events, local_agents, messages, programs, requests, titles, todos, topics, writer
from rabisite.sessions.asks import AgentAnswer, AgentAsk
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.process import MARK, AgentProcess
from rabisite.sessions.models import Message, Request, Run, Session, Whereabouts
from rabisite.sessions.models.runs import RUN_BELIEVED
from rabisite.sessions.runs import records
from rabisite.sessions.steering import Prompt
from rabisite.sessions.turns import recording
from rabisite.sessions.turns.recording import TurnStart

_OPENING_SECONDS = 90
_PROMPT_SECONDS = 120  # A new session waits this long for its first prompt.
_STOPPING_SECONDS = 5  # Then an agent that has not stopped is killed.
_LOOK_SECONDS = 2
_RETRY_SECONDS = 2
_REPLY_SECONDS = 0.5  # An agent may report every few letters.

# Those of new sessions, which most agents forget unless the same process gives them a turn.
_unprompted: dict[str, "Runner"] = {}


class Runner:
    def __init__(self, agent: LocalAgent, row: Session) -> None:
        self._agent, self._row = agent, row
        self._session = row.local  # The client fills it in.
        self._client = agent.client(self._session, self)
        self._spoke_at = float("-inf")
        self._result = TurnEnded("interrupted")
        self._is_prompted, self._has_failed = asyncio.Event(), False

    async def check(self) -> None:
        """Raises an `AgentError` if the agent could not start a session in this folder."""
        self._start_process("")
        async with self._opening():
            await self._client.greet()
        await self._client.close()

    async def open(self) -> None:
        self._run = await db.write(records.claim, self._session.session_id)
        try:
            self._start_process(self._run.mark)
            async with self._opening():
                await tasks.race(self._open_session(), self._renew())
                pid = self._client.process.agent_pid
                await db.write(records.note_opened, self._run, self._row, self._session, pid)
        except Exception:
            await db.write(Run.objects.filter(pk=self._run.pk).delete)
            raise
        tasks.spawn(self._serve())

    async def prompt(self, prompt: Prompt) -> None:
        session, text = self._session, prompt.text
        try:
            await db.write(records.report, session, events.TurnBegan(text))
            await recording.begin(session.session_id, session.cwd, TurnStart(titles.of_turn(text), session.cwd))
            async with asyncio.timeout(_OPENING_SECONDS):
                await self._client.prompt(prompt)
        except Exception as error:
            self._result, self._has_failed = TurnEnded("error", await self._cause_of(error)), True
            if isinstance(error, AgentError):
                raise
            raise AgentError(Fault.GONE) from None
        finally:
            self._is_prompted.set()

    async def ask(self, asked: AgentAsk) -> AgentAnswer:
        await self.note_reply()
        request = await db.write(writer.ask, self._row, events.Asked(asked), channel=requests.DIRECT)
        try:
            # Without an answer it was closed, and the end of the turn is about to cancel this.
            return await answers.wait_for(request) or await asyncio.Future[AgentAnswer]()
        except asyncio.CancelledError:
            row = Request.objects.waiting().filter(pk=request.pk)
            tasks.spawn(db.write(answers.end, request.session_id, row, Request.State.WITHDRAWN))
            raise

    async def note_reply(self) -> None:
        if time.monotonic() - self._spoke_at > _REPLY_SECONDS:
            self._spoke_at = time.monotonic()
            await db.write(records.report, self._session, events.Spoke())

    def note_draft(self, text: str) -> None:
        self.draft = text

    async def note_settings(self) -> None:
        kept = {"run_settings": self._session.run_settings}
        await db.write(
            writer.locate, self._row, slash_commands=msgspec.to_builtins(self._session.slash_commands), **kept
        )

    async def note_todos(self, stored: todos.Stored) -> None:
        if stored != self._session.todos:
            self._session.todos = stored
            await db.write(records.report, self._session, events.Heard(), stored_todos=stored)

    async def queue_reply(self, text: str) -> None:
        message_id, session_id = f"reply-{uuid.uuid4().hex[:16]}", self._session.session_id
        await db.write(messages.queue, message_id, session_id, text, {"type": "user"}, kind=Message.Kind.REPLY)

    def _start_process(self, mark: str) -> None:
        command = programs.find(self._agent, self._row.host.kind)
        if command is None:
            raise AgentError(Fault.NO_PROGRAM, self._row.host.kind)
        if not Path(self._session.cwd).is_dir():
            raise AgentError(Fault.NO_FOLDER, self._session.cwd)
        self._client.command = command
        self._client.process = AgentProcess(
            [*command.to_run(), *self._client.arguments()],
            self._session.cwd,
            self._client.variables() | {MARK: mark},
            withheld=[name for agent in local_agents.every() for name in agent.own_variables],
        )

    @contextlib.asynccontextmanager
    async def _opening(self) -> AsyncIterator[None]:
        """No prompt has been sent yet, so every failure here is certain."""
        try:
            async with asyncio.timeout(_OPENING_SECONDS):
                yield
        except asyncio.CancelledError:
            self._client.process.kill()
            raise
        except Exception as error:
            self._client.process.kill()
            await self._client.close()
            if isinstance(error, AgentError):
                raise
            raise AgentError(Fault.NOT_STARTED, await self._cause_of(error)) from None

    async def _open_session(self) -> None:
        await self._client.greet()
        await self._client.open_session()

    async def _serve(self) -> None:
        try:
            await tasks.race(self._follow_turn(), self._renew())
        finally:
            _unprompted.pop(self._session.session_id, None)
            self._client.process.kill()
            await self._record_end()
        await recording.check(self._session.session_id, self._session.cwd)

    async def _follow_turn(self) -> None:
        """The turn counts as running until its process is gone, so that the next cannot start beside it."""
        try:
            await asyncio.wait_for(self._is_prompted.wait(), _PROMPT_SECONDS)
            if not self._has_failed:
                await tasks.race(self._wait_for_result(), self._stop_when_asked())
        except Exception as error:
            self._result = TurnEnded("error", await self._cause_of(error))
        await self._client.close()

    async def _wait_for_result(self) -> None:
        self._result = await self._client.result()

    async def _stop_when_asked(self) -> None:
        stopping = Whereabouts.objects.filter(session=self._row, is_stopping=True)
        with live.Subscription(topics.session(self._session.session_id)) as notices:
            while not await db.read(stopping.exists):
                await notices.take(_LOOK_SECONDS)
        self._result = TurnEnded("aborted")
        with contextlib.suppress(TimeoutError, AgentError, ConnectionError):
            async with asyncio.timeout(_STOPPING_SECONDS):
                await self._client.interrupt()
                await asyncio.Event().wait()
        self._client.process.kill()

    async def _renew(self) -> None:
        """Returns if another process of the site has taken this run for dead."""
        while True:
            await asyncio.sleep(RUN_BELIEVED.total_seconds() / 3)
            with contextlib.suppress(Error):
                if not await db.write(records.renew, self._run):
                    return

    async def _record_end(self) -> None:
        """Nothing else ends a run of this process, so this outwaits a database that is away."""
        while True:
            with contextlib.suppress(Error):
                await db.write(records.finish, self._run, self._result, self._session.transcript)
                return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _cause_of(self, error: Exception) -> str:
        if isinstance(error, AgentError):
            return error.detail
        return await self._client.process.complaint() or type(error).__name__


async def create(agent: LocalAgent, session: Session) -> str:
    runner = Runner(agent, session)
    await runner.open()
    _unprompted[session.session_id] = runner
    return session.session_id


async def start_turn(agent: LocalAgent, session: Session, prompt: Prompt) -> None:
    runner = _unprompted.pop(session.session_id, None)
    if runner is None:
        runner = Runner(agent, session)
        await runner.open()
    await runner.prompt(prompt)
