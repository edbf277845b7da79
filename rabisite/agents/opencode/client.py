"""Running OpenCode, for as many turns as its process lives.

`opencode acp` is the form that ends with its input. Its protocol, though, never passes
on a subagent's permission, and the turn would hang. So the site speaks to the HTTP
server that the same process opens.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import UTC, datetime

import msgspec

from rabisite.agents.opencode import allowance, database, menus, prompts, rows
from rabisite.agents.opencode.rows import Message, MessageInfo
from rabisite.agents.opencode.run_requests import RunRequests
from rabisite.agents.opencode.server import Server
from rabisite.clients import site_access
from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.choices import Menu
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.gauges import LIMITED, Limit
from rabisite.sessions.local.clients import TOOL_SERVER, AgentClient, TurnListener, tool_server
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt, SlashCommand

_TOOL_MILLISECONDS = 660_000  # above the longest wait for a decision
_GREETING = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}
_LAST_MESSAGES = 10  # Steered prompts may follow the last reply.


class OpenCodeClient(AgentClient):
    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        super().__init__(session, listener)
        self._server = Server(session.cwd)
        self._requests = RunRequests(self._server, session, listener)
        self._following: asyncio.Task[None] | None = None
        self._changed = asyncio.Event()
        # The calls that have begun the turn or added to it. Each returns at its end.
        self._calls: list[asyncio.Task[Json]] = []
        self._prompted_at = 0  # of the last prompt that OpenCode has stored
        self._is_in_turn = self._is_interrupted = False
        self._draft_id = self._draft = ""
        self._context_sizes: dict[str, float] = {}

    @property
    def _path(self) -> str:
        return f"/session/{self.session.session_id}"

    def arguments(self) -> list[str]:
        return ["acp", *self._server.arguments()]

    def variables(self) -> dict[str, str]:
        variables = self._server.variables() | {"OPENCODE_ENABLE_QUESTION_TOOL": "1"}
        if self.session.transcript:  # Its terminal may have had other variables than the site.
            variables["OPENCODE_DB"] = self.session.transcript
        return variables

    async def greet(self) -> None:
        """It answers only once it listens, so the port is its own by then."""
        await self.process.send(_GREETING)
        if await self.process.receive() is None:
            raise ConnectionError

    async def menu(self) -> Menu:
        return (await menus.read(self._server)).menu()

    async def open_session(self) -> None:
        if self.session.session_id:
            await self._server.get(self._path)  # It fails if the session is gone.
        else:
            wanted = (await menus.read(self._server)).new_session(self.session.choices)
            self.session.session_id = (await self._server.post("/session", wanted))["id"]
            self.session.transcript = str(database.usual_path())
        await self._server.post("/mcp", {"name": TOOL_SERVER, "config": self._tools()})
        listed = await self._server.get("/command")
        self.session.slash_commands = tuple(
            SlashCommand(each["name"], each.get("description") or "") for each in listed
        )
        self._context_sizes = await menus.context_sizes(self._server)
        events = self._server.events()
        await anext(events)
        self._following = asyncio.create_task(self._follow(events))
        self._following.add_done_callback(self._note_change)

    async def prompt(self, prompt: Prompt) -> None:
        self._calls, self._is_interrupted = [], False
        choices = await self._choices()
        await self._send(prompt, choices)
        self._is_in_turn = True
        await self._keep_choices(choices)

    async def steer(self, prompt: Prompt) -> None:
        choices = await self._stored_choices()
        if self._is_interrupted or not self._is_in_turn:
            raise AgentError(Fault.ASLEEP)
        await self._send(prompt, choices)

    async def wait_for_own_turn(self) -> None:
        """A subagent in the background begins one when it is done, and so may a plugin."""
        while True:
            change = self._next_change()
            if await self._is_busy():
                break
            await change.wait()
        self._calls, self._is_interrupted, self._is_in_turn = [], False, True

    async def result(self) -> TurnEnded:
        """It ends OpenCode's wait for a limit, which would not outlast this process. The site's own wait does."""
        limited = None
        while True:
            change = self._next_change()
            was_answered = self._are_calls_answered()
            statuses = await self._server.get("/session/status")
            is_busy = self.session.session_id in statuses
            if is_busy and not self._is_interrupted and (limited := _limit_among(statuses)):
                self._is_interrupted = True
            if was_answered and not is_busy and self._are_calls_answered():
                break
            if is_busy and self._is_interrupted:  # Stop may have overtaken a prompt.
                await self.interrupt()
            await change.wait()
        self._is_in_turn = False
        self._show_draft("", "")
        await self._requests.look()  # Stop ends them without an event.
        return limited or await self._ending()

    async def interrupt(self) -> None:
        self._is_interrupted = True
        await self._server.post(f"{self._path}/abort", {})

    async def close(self) -> None:
        running = [task for task in (self._following, *self._calls) if task]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await self._requests.close()
        await self._server.close()
        await self.process.close()

    def _tools(self) -> Json:
        server = tool_server()
        return {
            "type": "local",
            "command": [server["command"], *server["args"]],
            "environment": {site_access.SESSION_VARIABLE: self.session.session_id},
            "timeout": _TOOL_MILLISECONDS,
        }

    async def _send(self, prompt: Prompt, choices: Json) -> None:
        action, body = prompts.call_for(prompt, choices, self.session.slash_commands)
        sent_at = int(time.time() * 1000)
        call = asyncio.create_task(self._server.post(f"{self._path}/{action}", body))
        call.add_done_callback(self._note_change)
        self._calls.append(call)
        while self._prompted_at < sent_at and not call.done():
            await self._next_change().wait()
        if self._prompted_at < sent_at and (error := call.exception()):
            self._calls.remove(call)
            raise error

    async def _choices(self) -> Json:
        stored = await self._stored_choices()
        detour = self.session.run_settings.get("detour")
        if detour and detour["to"] == stored:  # No terminal has chosen anew since.
            return dict(detour["from"])
        return stored

    async def _keep_choices(self, choices: Json) -> None:
        """OpenCode keeps those of the last prompt, even a command's own agent or model."""
        stored, detour = await self._stored_choices(), None
        if choices and choices != stored:
            detour = {"from": choices, "to": stored}
        self.session.run_settings = self.session.run_settings | {"detour": detour}
        await self.listener.note_settings()

    async def _stored_choices(self) -> Json:
        """Until its first prompt, a fork has them only in its copied messages."""
        stored = await self._server.get(self._path)
        if not stored.get("agent"):
            for each in reversed(await self._server.get(f"{self._path}/message")):
                if each["info"]["role"] == "user":
                    return prompts.choices_in(each["info"])
        return prompts.choices_in(stored)

    def _are_calls_answered(self) -> bool:
        return all(each.done() for each in self._calls)

    async def _is_busy(self) -> bool:
        return self.session.session_id in await self._server.get("/session/status")

    async def _ending(self) -> TurnEnded:
        failures = [error for each in self._calls if (error := each.exception())]
        if self._is_interrupted:
            return TurnEnded("aborted")
        if failures:
            raise failures[0]
        listed = await self._server.get(f"{self._path}/message", limit=_LAST_MESSAGES)
        for last in reversed(msgspec.convert(listed, list[Message])):
            if not last.is_prompt:
                return _ending_at(last)
        return TurnEnded("aborted")

    def _note_change(self, _task: object = None) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    def _next_change(self) -> asyncio.Event:
        """Take it before looking, so that what happens during the look is not missed."""
        assert self._following
        if self._following.done():
            self._following.result()
        return self._changed

    async def _follow(self, events: AsyncIterator[Json]) -> None:
        async for event in events:
            kind, about = event["type"], event["properties"]
            if kind.startswith("message.part."):  # A subagent's too.
                self.listener.note_sign()
            if kind == "session.status":  # A subagent may be the one that waits for a limit.
                self._note_change()
            elif kind.startswith(("permission.", "question.")):
                await self._requests.look()
            elif about.get("sessionID") == self.session.session_id:
                await self._note(kind, about)

    async def _note(self, kind: str, about: Json) -> None:
        match kind, about:
            case "message.updated", {"info": {"role": "assistant", "time": {"completed": _}} as info}:
                reply = msgspec.convert(info, MessageInfo)
                if gauges := allowance.gauges_of(reply, self._context_sizes.get(reply.full_model, 0)):
                    await self.listener.note_gauges(gauges)
            case "message.updated", {"info": {"role": "user", "time": {"created": at}}}:
                self._prompted_at = max(self._prompted_at, at)
                self._note_change()
            case "message.part.updated", {"part": {"type": "text", "time": {"end": _}}}:
                self._show_draft("", "")
            case "message.part.updated", {"part": {"type": "text", "time": {"start": _}}}:
                self._show_draft(about["part"]["id"], "")
                await self.listener.note_reply()
            case "message.part.updated", {"part": {"type": "tool" | "reasoning"}}:
                await self.listener.note_reply()
            case "message.part.delta", _ if about["partID"] == self._draft_id:
                self._show_draft(self._draft_id, self._draft + about["delta"])
            case "todo.updated", {"todos": listed}:
                kept = [each for each in listed if each["status"] != "cancelled"]
                await self.listener.note_todos(todos.from_items(kept))

    def _show_draft(self, part_id: str, text: str) -> None:
        if text != self._draft:
            self.listener.note_draft(text)
        self._draft_id, self._draft = part_id, text


def _limit_among(statuses: Json) -> TurnEnded | None:
    """The process has only this session and its subagents."""
    for status in statuses.values():
        if until := allowance.long_wait_in(status, datetime.now(UTC)):
            return TurnEnded(LIMITED, last_words=status["message"], limit=Limit(until))
    return None


def _ending_at(last: Message) -> TurnEnded:
    if limit := allowance.limit_in(last.info):
        return TurnEnded(LIMITED, last_words=last.info.error.reason, limit=limit)
    ending, code = rows.ending_of(last.info.finish, last.info.error.name)
    if last.is_summary:
        return TurnEnded(ending, code, last.info.error.reason)
    return TurnEnded(ending, code, last.text or last.info.error.reason)
