"""Codex, through a `codex app-server` of the run's own."""

import asyncio
import contextlib
from collections.abc import Coroutine
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from rabisite.agents.codex import menus, questions, requests, rollouts, sandboxes, server, stopping
from rabisite.agents.codex.allowance import Allowance
from rabisite.agents.codex.facts import WORK
from rabisite.agents.codex.settings import SETTINGS
from rabisite.agents.codex.threads import Thread, status_of
from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.agents.shared.rpc import RpcClient
from rabisite.machine import repositories
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.racing import cancel_all, race
from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.asks import AgentAnswer, AgentAsk
from rabisite.sessions.choices import Menu
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.local import clients
from rabisite.sessions.local.clients import TOOL_SERVER, TurnListener
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt

_ENDINGS = {"completed": "completed", "interrupted": "aborted"}
_THE_MODELS = ("agentMessage", "reasoning", "commandExecution", "fileChange", "mcpToolCall", "plan", "webSearch")
_OUTPUT = "item/commandExecution/outputDelta"  # It may be of a server in the background, while another command hangs.
_IS_OPEN_ELSEWHERE = "active writer"
_LEFT_SECONDS = 70  # A terminal without the shared server keeps a cleared session for a minute.


class CodexClient(RpcClient):
    """Codex itself keeps a session's model, effort, policy and mode. It forgets what was allowed."""

    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        super().__init__(session, listener)
        self._turn_id, self._draft = "", ""
        self._last_words, self._plan = "", ""
        self._end = TurnEnded("interrupted")
        self._is_idle, self._has_begun = asyncio.Event(), asyncio.Event()
        self._is_idle.set()
        self._changes: dict[str, list[Json]] = {}
        self._requests: dict[asyncio.Task[AgentAnswer], Json] = {}  # The server waits for these.
        self._questions: list[asyncio.Task[None]] = []  # These are answered with a message.
        self._has_worked_since_asking = False
        self._allowance = Allowance()

    @property
    def _thread(self) -> Thread:
        return Thread(self.call, self.session.session_id)

    @property
    def _home(self) -> Path:
        return rollouts.home_of(self.session.transcript) or SETTINGS.usual_home()

    def arguments(self) -> list[str]:
        return ["app-server"]

    def variables(self) -> dict[str, str]:
        if home := rollouts.home_of(self.session.transcript):
            return {SETTINGS.variable: str(home)}
        return {}

    async def greet(self) -> None:
        await self.call("initialize", **server.GREETING)
        await self.connection.send_notification("initialized")
        signed_in = await self.call("account/read")
        if signed_in.get("requiresOpenaiAuth") and not signed_in.get("account"):
            raise AgentError(Fault.SIGNED_OUT, "codex login")

    async def menu(self) -> Menu:
        return (await self._offer()).menu()

    async def open_session(self) -> None:
        config: Json = {f"mcp_servers.{TOOL_SERVER}": clients.tool_server() | SETTINGS.server_options}
        if not self.session.session_id:
            opened = await self._start(config)
        else:
            opened = await self._resume(await self._settings_to_resume(config))
        self.session.session_id = opened["thread"]["id"]
        self.session.transcript = text_at(opened["thread"], "path") or self.session.transcript
        self.session.slash_commands = await self._thread.skills(self.session.cwd)

    async def prompt(self, prompt: Prompt) -> None:
        await self._begin(self._thread.begin(prompt, self._home, self.session.cwd))

    async def steer(self, prompt: Prompt) -> None:
        if prompt.command:
            raise AgentError(Fault.ASLEEP)
        if not self._is_idle.is_set():
            await self._thread.steer(prompt, self._turn_id)
        elif any(not each.done() for each in self._questions):
            await self._begin(self._thread.say(prompt))
        else:
            raise AgentError(Fault.ASLEEP)
        await self._drop_questions()

    async def wait_for_own_turn(self) -> None:
        await race(self._has_begun.wait(), super().wait_for_own_turn())

    async def result(self) -> TurnEnded:
        await race(self._follow_turn(), super().wait_for_own_turn())
        return self._end

    async def interrupt(self) -> None:
        await self._thread.pause_goal()
        if self._is_idle.is_set():
            self._end = TurnEnded("aborted", last_words=self._last_words)
        await self._drop_questions()
        if not self._is_idle.is_set():
            await self._thread.act("turn/interrupt", turnId=self._turn_id)

    async def close(self) -> None:
        await cancel_all([*self._requests, *self._questions])
        await super().close()

    async def on_notice(self, method: str, params: Json) -> None:
        item = object_at(params, "item")
        if method.startswith("item/") and method != _OUTPUT:
            self.listener.note_sign()
        if method == "item/started":
            self._changes |= requests.changes_in([item])
        elif method == "item/completed":
            self._changes.pop(text_at(item, "id"), None)
            self._withdraw_requests("itemId", text_at(item, "id"))
        elif method == "turn/completed":
            self._withdraw_requests("turnId", text_at(params.get("turn"), "id"))
        elif method == "account/rateLimits/updated":
            self._allowance.note_limits(object_at(params, "rateLimits"), datetime.now(UTC))
            await self._report_gauges()
        if params.get("threadId") == self.session.session_id:  # A subagent is another thread.
            await self._note(method, params)

    async def on_request(self, method: str, params: Json) -> Json | None:
        if method not in requests.FOR_A_PERSON:
            return None
        request = {"id": "", "method": method, "params": params}
        ask, grants = requests.ask_of(request, self._changes), requests.grants_for(request, self._changes)
        lasting = next((place for place, each in enumerate(ask.choices) if each.kind == "session"), None)
        allowed = self.session.run_settings.get("allowed", [])
        if lasting is not None and grants and set(grants) <= set(allowed):
            return requests.result_for(request, ask, AgentAnswer("allow", lasting))
        answer = await self._ask(ask, params)
        if lasting is not None and answer.choice == lasting:
            await self._keep(grants)
        if answer.text:  # A refusal has no place for a reason, so that goes as the user's words.
            await self._thread.say(Prompt(answer.text))
        return requests.result_for(request, ask, answer)

    async def _offer(self) -> menus.Offer:
        place = await in_thread(repositories.of, self.session.cwd)
        return await menus.read(self.call, self.session.cwd, place.repository)

    async def _start(self, config: Json) -> Json:
        """Only a task starts a session, and only in a repository that the owner trusts."""
        chosen, offer = self.session.choices, await self._offer()
        offer.check(chosen)
        parameters = menus.parameters_for(offer.completed(chosen), config | offer.trust())
        started = await self.call("thread/start", cwd=self.session.cwd, **parameters)
        menus.check_started(chosen, started)
        self.session.run_settings = self.session.run_settings | {"is_trusted": True}
        return started

    async def _settings_to_resume(self, config: Json) -> Json:
        settings: Json = {"cwd": self.session.cwd, "config": config}
        if self.session.run_settings.get("is_trusted"):  # It is a task's.
            settings["config"] = config | (await self._offer()).trust()
            if sandbox := await in_thread(sandboxes.last_in, self.session.transcript):
                settings["sandbox"] = sandbox
        return settings

    async def _resume(self, settings: Json) -> Json:
        """A terminal that has left the session may not have closed it yet."""
        deadline = asyncio.get_running_loop().time() + _LEFT_SECONDS
        while True:
            try:
                return await self._thread.act("thread/resume", excludeTurns=True, **settings)
            except AgentError as error:
                if _IS_OPEN_ELSEWHERE not in error.detail or asyncio.get_running_loop().time() > deadline:
                    raise
            if not await self._take_from_shared_server():
                await asyncio.sleep(1)

    async def _take_from_shared_server(self) -> bool:
        with contextlib.suppress(AgentError):
            async with server.visit(self._home) as shared:
                thread = shared.thread(self.session.session_id)
                status = status_of(await thread.read())
                if status == "waiting":  # Its terminal went while it asked, and the user has replied instead.
                    await stopping.stop(shared, thread)
                return status != "notLoaded" and await stopping.release(thread)
        return False

    async def _begin(self, starting: Coroutine[Any, Any, None]) -> None:
        was_idle = self._is_idle.is_set()
        self._is_idle.clear()
        try:
            await starting
        except AgentError:
            if was_idle:
                self._is_idle.set()
            raise

    async def _follow_turn(self) -> None:
        """To the site, a turn that ends on a question or a plan goes on with the answer."""
        while True:
            await self._is_idle.wait()
            if self._end.ending != "completed" or self._has_worked_since_asking:
                await self._drop_questions()
            if self._plan and self._end.ending == "completed":
                self._questions.append(asyncio.create_task(self._ask_about_plan(self._plan)))
            self._plan = ""
            if not (still_open := [each for each in self._questions if not each.done()]):
                break
            await race(asyncio.wait(still_open, return_when=asyncio.FIRST_COMPLETED), self._has_begun.wait())
            for each in still_open:
                if each.done() and not each.cancelled():
                    each.result()
        self._questions = []

    async def _note(self, method: str, params: Json) -> None:
        match method, params:
            case "turn/started", {"turn": {"id": str(turn_id)}}:
                self._turn_id, self._last_words = turn_id, ""
                self._allowance.note_turn()
                self._is_idle.clear()
                self._has_begun.set()
            case "item/started", {"item": {"type": str(kind)}} if kind in _THE_MODELS:
                self._has_worked_since_asking |= kind.lower() in WORK
                await self.listener.note_reply()
            case "item/agentMessage/delta", {"delta": str(delta)}:
                self._draft += delta
                self.listener.note_draft(self._draft)
            case "item/completed", {"item": {"type": "agentMessage", "questions": [_, *_]} as item}:
                self._has_worked_since_asking = False
                self._questions.append(asyncio.create_task(self._ask_aside(item)))
            case "item/completed", {"item": {"type": "agentMessage", "text": str(text)}}:
                self._last_words, self._draft = text, ""
                self.listener.note_draft("")
            case "item/completed", {"item": {"type": "plan", "text": str(text)}}:
                self._plan = text
            case "turn/plan/updated", {"plan": plan}:
                await self.listener.note_todos(todos.from_items(list(map(_todo, blocks_in(plan)))))
            case "thread/tokenUsage/updated", {"tokenUsage": dict(usage)}:
                self._allowance.note_tokens(usage, datetime.now(UTC))
                await self._report_gauges()
            case "turn/completed", {"turn": dict(turn)}:
                self._end = self._end_of(turn)
                self._draft = ""
                self._has_begun.clear()
                self._is_idle.set()

    def _end_of(self, turn: Json) -> TurnEnded:
        error = object_at(turn, "error")
        message = text_at(error, "message")
        if limit := self._allowance.limit(text_at(error, "codexErrorInfo"), message, datetime.now(UTC)):
            return TurnEnded(LIMITED, last_words=self._last_words or message, limit=limit)
        return TurnEnded(_ENDINGS.get(text_at(turn, "status"), "error"), message, self._last_words)

    async def _report_gauges(self) -> None:
        if self.session.session_id and (gauges := self._allowance.gauges()):
            await self.listener.note_gauges(gauges)

    async def _ask(self, ask: AgentAsk, params: Json) -> AgentAnswer:
        asking = asyncio.create_task(self.listener.ask(ask))
        self._requests[asking] = params
        await asyncio.wait([asking])
        del self._requests[asking]
        if asking.cancelled():
            return AgentAnswer("deny")
        return asking.result()

    def _withdraw_requests(self, name: str, ended: str) -> None:
        for asking, params in self._requests.items():
            if params.get(name) == ended:
                asking.cancel()

    async def _keep(self, grants: list[str]) -> None:
        allowed = {*self.session.run_settings.get("allowed", []), *grants}
        self.session.run_settings = self.session.run_settings | {"allowed": sorted(allowed)}
        await self.listener.note_settings()

    async def _ask_aside(self, item: Json) -> None:
        ask = questions.ask_of(questions.listed_in(item))
        reply = questions.reply_for(ask, await self.listener.ask(ask))
        await self._begin(self._thread.say(Prompt(reply)))

    async def _ask_about_plan(self, plan: str) -> None:
        answer = await self.listener.ask(AgentAsk("review", plan=plan.rstrip("\n")))
        await self._begin(self._thread.answer_plan(answer))

    async def _drop_questions(self) -> None:
        await cancel_all(list(self._questions))


def _todo(step: Json) -> Json:
    if step.get("status") == "inProgress":
        return step | {"status": todos.CURRENT}
    return step
