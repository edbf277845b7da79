"""One process of an agent, from its start, through its turns, to its end."""

import asyncio
import contextlib
from collections.abc import Awaitable
from dataclasses import dataclass

from django.db import Error
from msgspec.structs import replace

from rabisite.runtime import db, leases, live, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import titles, topics
from rabisite.sessions.choices import Choices, Menu
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnBegan, TurnEnded
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Run, Session, Span
from rabisite.sessions.models.runs import RUN_BELIEVED
from rabisite.sessions.runs import offers, opening, records
from rabisite.sessions.runs.reporting import Reporter
from rabisite.sessions.steering import Prompt
from rabisite.sessions.turns import recording
from rabisite.sessions.turns.recording import TurnStart

IDLE_SECONDS = 30 * 60

_PROMPT_SECONDS = 120  # A new session waits this long for its first prompt.
_STOPPING_SECONDS = 5  # Then an agent that has not stopped is killed.
_LOOK_SECONDS = 2  # A notice from another process can be lost.
_RETRY_SECONDS = 2

_held: dict[str, "Runner"] = {}  # by this process, under their sessions' ids


@dataclass(frozen=True)
class _Given:
    prompt: Prompt
    outcome: asyncio.Future[AgentError | None]


class Runner:
    def __init__(self, agent: LocalAgent, row: Session, choices: Choices | None = None) -> None:
        self._agent, self._row = agent, row
        self._session = row.local  # The client fills it in.
        self._session.is_run_by_site = True  # A new row does not say so yet.
        self._session.choices = choices or Choices()
        self._reporter = Reporter(row, self._session)
        self._client = agent.client(self._session, self._reporter)
        self._end = TurnEnded("interrupted")  # of the present turn, should the process go now
        self._given: _Given | None = None
        self._is_leaving = self._is_closed = False
        self._has_news = asyncio.Event()  # It was given a prompt, or is to leave.
        self._must_stop = asyncio.Event()

    async def menu(self) -> Menu:
        """Raises an `AgentError` if the agent could not start a session in this folder."""
        opening.start_process(self._agent, self._client, self._row.host.kind, "")
        async with opening.guarded(self._client):
            await self._client.greet()
            menu = await self._client.menu()
        await self._client.close()
        return menu

    async def open(self) -> None:
        self._run = await db.write(records.claim, self._session.session_id)
        try:
            opening.start_process(self._agent, self._client, self._row.host.kind, self._run.mark)
            async with opening.guarded(self._client):
                await tasks.race(self._open_session(), self._renew())
                pid = self._client.process.agent_pid
                await db.write(records.note_opened, self._run, self._row, self._session, pid)
        except Exception:
            await db.write(Run.objects.filter(pk=self._run.pk).delete)
            raise
        _held[self._session.session_id] = self
        tasks.spawn(self._serve())

    async def give(self, prompt: Prompt) -> bool:
        """Returns once the agent has the prompt, and whether it took the pictures."""
        if prompt.command:
            listed = await in_thread(self._agent.slash_commands, self._session)
            if prompt.command.name not in {each.name for each in listed}:
                raise AgentError(Fault.NO_COMMAND)
        if not self._client.takes_pictures:
            prompt = replace(prompt, pictures=())
        if self._is_leaving or self._given:
            raise AgentError(Fault.ASLEEP)
        if self._reporter.is_in_turn.is_set():
            await self._steer(prompt)
        else:
            await self._hand_to_next_turn(prompt)
        return self._client.takes_pictures

    async def _hand_to_next_turn(self, prompt: Prompt) -> None:
        given = self._given = _Given(prompt, asyncio.Future())
        self._has_news.set()
        if error := await asyncio.shield(given.outcome):
            raise error

    async def _steer(self, prompt: Prompt) -> None:
        if not prompt.is_urgent:
            raise AgentError(Fault.ASLEEP)
        try:
            async with asyncio.timeout(opening.SECONDS):
                await self._client.steer(prompt)
        except (ConnectionError, TimeoutError):
            raise AgentError(Fault.GONE) from None

    def _settle_given(self, error: AgentError | None) -> None:
        if self._given:
            self._given.outcome.set_result(error)
            self._given = None

    async def _open_session(self) -> None:
        await self._client.greet()
        await self._client.open_session()

    async def _serve(self) -> None:
        reporting = self._reporter.drafts.run(), self._reporter.activity.run(self._agent, self._client)
        try:
            await tasks.race(self._live(), self._renew(), self._heed_orders(), *reporting)
        finally:
            self._is_leaving = True
            del _held[self._session.session_id]
            self._settle_given(AgentError(Fault.GONE))
            self._client.process.kill()
            await self._record_end()
            if not self._is_closed:  # The site stops, and the client may still have requests open.
                await self._client.close()
        await recording.check(self._session.session_id, self._session.cwd)

    async def _live(self) -> None:
        try:
            patience = _PROMPT_SECONDS
            while not self._is_leaving:
                await self._take_next_turn(patience)
                patience = IDLE_SECONDS
        except Exception as error:
            self._is_leaving = True
            self._end = TurnEnded("error", await opening.cause_of(self._client, error))
        self._settle_given(AgentError(Fault.ASLEEP))
        with contextlib.suppress(Error):
            await db.write(records.let_go, Run.objects.filter(pk=self._run.pk))
        await self._client.close()
        self._is_closed = True

    async def _take_next_turn(self, patience: float) -> None:
        if not self._given:
            self._has_news.clear()
        own_turn = asyncio.create_task(self._client.wait_for_own_turn())
        has_rested = asyncio.create_task(asyncio.sleep(patience))
        await tasks.race(own_turn, has_rested, self._reporter.is_asking.wait(), self._has_news.wait())
        if not own_turn.cancelled():
            own_turn.result()
            await self._take_own_turn()
        elif self._reporter.is_asking.is_set():
            await self._take_turn_of_requests()
        elif self._given and not self._is_leaving:
            await self._take_prompted_turn(self._given.prompt)
        elif not has_rested.cancelled():
            self._is_leaving = True

    async def _take_own_turn(self) -> None:
        """Something that the agent left in the background has reported back."""
        if await self._begin(TurnBegan(is_unprompted=True)):
            await self._follow(self._client.result())

    async def _take_turn_of_requests(self) -> None:
        """A subagent has outlived its turn, and asks."""

        async def nothing_more() -> TurnEnded:
            return TurnEnded("completed")

        if await self._begin(TurnBegan(is_unprompted=True)):
            await self._follow(nothing_more(), keeps_words=True)

    async def _take_prompted_turn(self, prompt: Prompt) -> None:
        if not await self._begin(TurnBegan(prompt.text)):
            return
        try:
            async with asyncio.timeout(opening.SECONDS):
                await self._client.prompt(prompt)
        except AgentError as error:
            self._settle_given(error)
            if error.fault != Fault.NO_COMMAND:
                raise
            await self._finish_turn(TurnEnded("aborted"), keeps_words=True)
            return
        except Exception:
            self._settle_given(AgentError(Fault.GONE))
            raise
        self._settle_given(None)
        await self._follow(self._client.result(), keeps_words=bool(prompt.command))

    async def _begin(self, began: TurnBegan) -> bool:
        """False if the run was told to leave first."""
        session = self._session
        if not await db.write(records.begin_turn, self._run, session, began):
            self._is_leaving = True
            if began.is_unprompted:  # Nobody would see that turn.
                self._client.process.kill()
            return False
        self._end = TurnEnded("interrupted")
        self._reporter.note_prompt()
        self._reporter.is_in_turn.set()
        doubt = ""
        if began.is_unprompted:
            doubt = Span.Doubt.BACKGROUND
            self._settle_given(AgentError(Fault.ASLEEP))
        start = TurnStart(titles.of_turn(began.text), session.cwd, doubt)
        await recording.begin(session.session_id, session.cwd, start)
        return True

    async def _follow(self, result: Awaitable[TurnEnded], *, keeps_words: bool = False) -> None:
        async def wait_for_end() -> None:
            self._end = await result
            if not self._must_stop.is_set():
                await tasks.race(self._reporter.has_its_answers.wait(), self._must_stop.wait(), self._watch_process())

        try:
            await tasks.race(wait_for_end(), self._stop_when_asked())
        except (AgentError, ConnectionError):
            if not self._must_stop.is_set():
                raise
        await self._finish_turn(self._end, keeps_words=keeps_words)

    async def _finish_turn(self, end: TurnEnded, *, keeps_words: bool) -> None:
        session = self._session
        self._reporter.is_in_turn.clear()
        self._reporter.note_draft("")
        await db.write(records.end_turn, self._run, session, end, keeps_words=keeps_words, is_last=self._is_leaving)
        live.publish_soon(topics.transcript(session.session_id))  # The agent may still be writing the end of it.
        tasks.spawn(recording.check(session.session_id, session.cwd))

    async def _watch_process(self) -> None:
        await self._client.process.exited.wait()
        raise ConnectionError

    async def _stop_when_asked(self) -> None:
        await self._must_stop.wait()
        self._end = TurnEnded("aborted")
        with contextlib.suppress(TimeoutError, AgentError, ConnectionError):
            async with asyncio.timeout(_STOPPING_SECONDS):
                await self._client.interrupt()
                await asyncio.Event().wait()
        self._client.process.kill()

    async def _heed_orders(self) -> None:
        """They come through rows, so that any process of the site can give them."""
        session_id = self._session.session_id
        with live.Subscription(topics.session(session_id), records.topic_of(session_id)) as notices:
            while True:
                with contextlib.suppress(Error):
                    self._obey(await db.read(records.orders_for, self._run))
                is_sure_to_hear = leases.is_alone() and not self._reporter.is_in_turn.is_set()
                await notices.take(None if is_sure_to_hear else _LOOK_SECONDS)

    def _obey(self, orders: records.Orders) -> None:
        if orders.must_stop:
            self._must_stop.set()
        if orders.is_in_a_terminal:  # On its way out, it would write to the transcript and report the session's end.
            self._client.process.kill()
        # Stop ends the process too. What the agent has left in the background could otherwise begin another turn.
        if orders.must_leave or orders.must_stop:
            self._is_leaving = True
            self._has_news.set()
        for offer_id in orders.offer_ids:
            tasks.spawn(self._take_offer(offer_id))

    async def _take_offer(self, offer_id: int) -> None:
        prompt = await db.write(offers.take, offer_id)
        if prompt is None:
            return
        try:
            took_pictures = await self.give(prompt)
        except AgentError as error:
            await db.write(offers.settle, self._run, offer_id, error)
        else:
            await db.write(offers.settle, self._run, offer_id, None, took_pictures=took_pictures)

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
                await db.write(records.finish, self._run, self._end, self._session.transcript)
                return
            await asyncio.sleep(_RETRY_SECONDS)


def held_for(session_id: str) -> Runner | None:
    return _held.get(session_id)
