"""Codex, through a `codex app-server` of the run's own."""

import asyncio

from rabisite import __version__
from rabisite.agents.codex import requests, rollouts
from rabisite.agents.codex.requests import as_input
from rabisite.agents.codex.settings import SETTINGS
from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.agents.shared.rpc import RpcClient
from rabisite.runtime.racing import race
from rabisite.runtime.strings import Json
from rabisite.sessions import asks, todos
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.local import clients
from rabisite.sessions.local.clients import TOOL_SERVER, TurnListener
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt

_ENDINGS = {"completed": "completed", "interrupted": "aborted"}
_ASKING = ("item/tool/requestUserInput", "item/commandExecution/requestApproval", "item/fileChange/requestApproval")
_THE_MODELS = ("agentMessage", "reasoning", "commandExecution", "fileChange", "mcpToolCall", "plan", "webSearch")


class CodexClient(RpcClient):
    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        super().__init__(session, listener)
        self._turn_id, self._last_words = "", ""
        self._patches: dict[str, Json] = {}
        self._result: TurnEnded | None = None
        self._has_ended = asyncio.Event()

    def arguments(self) -> list[str]:
        return ["app-server"]

    def variables(self) -> dict[str, str]:
        if home := rollouts.home_of(self.session.transcript):
            return {SETTINGS.variable: str(home)}
        return {}

    async def greet(self) -> None:
        client = {"name": "rabisite", "version": __version__}
        await self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        await self.connection.send_notification("initialized")
        signed_in = await self.call("account/read")
        if signed_in.get("requiresOpenaiAuth") and not signed_in.get("account"):
            raise AgentError(Fault.SIGNED_OUT, "codex login")

    async def open_session(self) -> None:
        """It names no policy and no sandbox, so the user's own settings hold."""
        server = clients.tool_server() | SETTINGS.server_options
        settings = {"cwd": self.session.cwd, "config": {f"mcp_servers.{TOOL_SERVER}": server}}
        if self.session.session_id:
            opened = await self.call("thread/resume", threadId=self.session.session_id, excludeTurns=True, **settings)
        else:
            opened = await self.call("thread/start", **settings)
        self.session.session_id = opened["thread"]["id"]
        self.session.transcript = text_at(opened["thread"], "path") or self.session.transcript

    async def prompt(self, prompt: Prompt) -> None:
        text = prompt.text
        started = await self.call("turn/start", threadId=self.session.session_id, input=as_input(text))
        self._turn_id = started["turn"]["id"]

    async def result(self) -> TurnEnded:
        await race(self._has_ended.wait(), self.connection.main_loop())
        await self.catch_up()
        if self._result is None:
            raise ConnectionError
        return self._result

    async def interrupt(self) -> None:
        await self.call("turn/interrupt", threadId=self.session.session_id, turnId=self._turn_id)

    async def on_notice(self, method: str, params: Json) -> None:
        match method, params:
            case "item/started", {"item": {"type": "fileChange", "id": str(item_id), "changes": changes}}:
                self._patches[item_id] = {"input": "\n".join(map(_in_words, blocks_in(changes)))}
        if params.get("threadId") != self.session.session_id:  # A subagent is another thread.
            return
        match method, params:
            case "item/started", {"item": {"type": kind}} if kind in _THE_MODELS:
                await self.listener.note_reply()
            case "item/completed", {"item": {"type": "agentMessage", "text": str(text)}}:
                self._last_words = text
            case "turn/plan/updated", {"plan": plan}:
                await self.listener.note_todos(todos.from_items(list(map(_todo, blocks_in(plan)))))
            case "turn/completed", {"turn": dict(turn)}:
                ending = _ENDINGS.get(text_at(turn, "status"), "error")
                self._result = TurnEnded(ending, text_at(turn.get("error"), "message"), self._last_words)
                self._has_ended.set()

    async def on_request(self, method: str, params: Json) -> Json | None:
        if method == "mcpServer/elicitation/request":
            return await self._ask_for_a_server(params)
        if method == "item/permissions/requestApproval":
            return await self._ask_for_access(params)
        if method not in _ASKING:
            return None
        ask = requests.ask_of({"id": "", "method": method, "params": params}, self._patches)
        answer = await self.listener.ask(ask)
        if answer.text:  # A refusal has no place for a reason, so that joins the turn as the user's words.
            turn = {"threadId": params["threadId"], "expectedTurnId": params["turnId"]}
            await self.call("turn/steer", input=as_input(answer.text), **turn)
        return requests.result_for(ask, answer)

    async def _ask_for_a_server(self, params: Json) -> Json:
        """This is how Codex asks whether to call an MCP tool. A form with fields cannot be drawn here."""
        schema = params.get("requestedSchema")
        ask = AgentAsk(
            "permission",
            text_at(params, "serverName"),
            text_at(params, "message"),
            asks.arguments_of(object_at(params.get("_meta"), "tool_params")),
            is_partial=not isinstance(schema, dict) or bool(schema.get("properties")),
        )
        if (await self.listener.ask(ask)).verdict == asks.ALLOW:
            return {"action": "accept", "content": {}}
        return {"action": "decline"}

    async def _ask_for_access(self, params: Json) -> Json:
        wanted = params.get("permissions") or {}
        ask = AgentAsk("permission", "request_permissions", text_at(params, "reason"), asks.arguments_of(wanted))
        is_allowed = (await self.listener.ask(ask)).verdict == asks.ALLOW
        return {"permissions": wanted if is_allowed else {}, "scope": "turn"}


def _todo(step: Json) -> Json:
    if step.get("status") == "inProgress":
        return step | {"status": todos.CURRENT}
    return step


def _in_words(change: Json) -> str:
    kind = change.get("kind")
    paths = " → ".join(filter(None, [text_at(change, "path"), text_at(kind, "move_path")]))
    return f"{text_at(kind, 'type')} {paths}\n{text_at(change, 'diff')}"
