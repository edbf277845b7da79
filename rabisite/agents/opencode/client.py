"""Running OpenCode for one turn.

`opencode acp` is the form that ends with its input. Its protocol, though, never passes
on a subagent's permission, and the turn would hang. So the site speaks to the HTTP
server that the same process opens.
"""

import asyncio
import contextlib

import msgspec

from rabisite.agents.opencode import database, permissions, rows
from rabisite.agents.opencode.rows import Message
from rabisite.agents.opencode.server import Server
from rabisite.clients import site_access
from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.errors import AgentError
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.local.clients import TOOL_SERVER, AgentClient, TurnListener, tool_server
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt

_LOOK_SECONDS = 0.3
_TOOL_MILLISECONDS = 660_000  # above the longest wait for a decision
_GREETING = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}


class OpenCodeClient(AgentClient):
    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        super().__init__(session, listener)
        self._server = Server(session.cwd)
        self._stored: Json = {}  # the session, as OpenCode has it
        self._last: Message | None = None
        self._turn: asyncio.Task[Json] | None = None
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._is_interrupted = False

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

    async def open_session(self) -> None:
        if self.session.session_id:
            self._stored = await self._server.get(self._path)
        else:
            self._stored = await self._server.post("/session", {})
            self.session.session_id = self._stored["id"]
            self.session.transcript = str(database.usual_path())
        await self._server.post("/mcp", {"name": TOOL_SERVER, "config": self._tools()})

    async def prompt(self, prompt: Prompt) -> None:
        text = prompt.text
        body = _as_before(await self._last_choices()) | {"parts": [{"type": "text", "text": text}]}
        before = self._last = await self._last_message()
        self._turn = asyncio.create_task(self._server.post(f"{self._path}/message", body))
        while not self._turn.done() and await self._last_message() == before:
            await asyncio.wait([self._turn], timeout=_LOOK_SECONDS)

    async def result(self) -> TurnEnded:
        assert self._turn
        while not self._turn.done():
            await self._look()
            await self._look_at_requests()
            await asyncio.wait([self._turn], timeout=_LOOK_SECONDS)
        await self._look()
        if self._is_interrupted:
            return TurnEnded("aborted")
        last = msgspec.convert(self._turn.result(), Message)
        ending, code = rows.ending_of(last.info.finish, last.info.error.name)
        return TurnEnded(ending, code, last.text or last.info.error.reason)

    async def interrupt(self) -> None:
        self._is_interrupted = True
        await self._server.post(f"{self._path}/abort", {})

    async def close(self) -> None:
        running = [task for task in (self._turn, *self._asking.values()) if task]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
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

    async def _last_choices(self) -> Json:
        """The agent and model. Until its first prompt, a fork has them only in its copied messages."""
        if self._stored.get("agent"):
            return self._stored
        for each in reversed(await self._server.get(f"{self._path}/message")):
            if each["info"]["role"] == "user":
                return dict(each["info"])
        return self._stored

    async def _last_message(self) -> Message | None:
        for each in await self._server.get(f"{self._path}/message", limit=1):
            return msgspec.convert(each, Message)
        return None

    async def _look(self) -> None:
        last = await self._last_message()
        if last and last != self._last and last.is_the_models:
            await self.listener.note_reply()
        self._last = last
        listed = await self._server.get(f"{self._path}/todo")
        kept = [each for each in listed if each["status"] != "cancelled"]
        await self.listener.note_todos(todos.from_items(kept))

    async def _look_at_requests(self) -> None:
        """The process has only this session, so all are its own or its subagents'."""
        asked = {}
        for kind in ("permission", "question"):
            for each in await self._server.get(f"/{kind}"):
                asked[f"/{kind}/{each['id']}"] = each
        for path in asked.keys() - self._asking.keys():
            request = msgspec.convert(asked[path], permissions.Request)
            request = await self._with_input(request)
            self._asking[path] = asyncio.create_task(self._ask(path, request))
        for path in self._asking.keys() - asked.keys():  # One answer can settle several.
            self._asking.pop(path).cancel()

    async def _with_input(self, request: permissions.Request) -> permissions.Request:
        if request.tool is None:
            return request
        path = f"/session/{request.session_id}/message/{request.tool.message_id}"
        for part in msgspec.convert(await self._server.get(path), Message).parts:
            if part.call_id == request.tool.call_id and part.state.status == "running":
                return msgspec.structs.replace(request, input=part.state.input)
        return request

    async def _ask(self, path: str, request: permissions.Request) -> None:
        ask = permissions.ask_of(request)
        call = permissions.call_for(ask, await self.listener.ask(ask))
        with contextlib.suppress(AgentError, ConnectionError):  # The turn was stopped meanwhile.
            await self._server.post(f"{path}/{call['action']}", call["body"])


def _as_before(stored: Json) -> Json:
    """Without `agent`, a session in `plan` would go on as `build`, and edit files."""
    choices: Json = {}
    if agent := stored.get("agent"):
        choices["agent"] = agent
    if model := stored.get("model"):
        model_id = model.get("id") or model["modelID"]  # A session has "id", a message "modelID".
        choices["model"] = {"providerID": model["providerID"], "modelID": model_id}
        if model.get("variant", "default") != "default":
            choices["variant"] = model["variant"]
    return choices
