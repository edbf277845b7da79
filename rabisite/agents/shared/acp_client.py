"""Running an agent that speaks the Agent Client Protocol."""

import asyncio
import contextlib

from acp import PROTOCOL_VERSION

from rabisite import __version__
from rabisite.agents.shared.records import blocks_in, text_at
from rabisite.agents.shared.rpc import RpcClient
from rabisite.runtime.strings import Json
from rabisite.sessions import asks, todos
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AlwaysChoice
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.local.clients import TurnListener
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt

_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_THE_MODELS = ("agent_message_chunk", "agent_thought_chunk", "tool_call")


class AcpClient(RpcClient):
    """It fills in `agent_session_id`. A subclass names the session for the site, and says where its transcript is."""

    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        super().__init__(session, listener)
        self.remembers = False  # The agent has the earlier turns.
        self._can_resume = self._can_load = False
        self._words: list[str] = []  # of the reply that is still coming
        self._turn: asyncio.Task[Json] | None = None
        self._calls: dict[str, Json] = {}
        self._asking: set[asyncio.Task[AgentAnswer]] = set()

    async def greet(self) -> None:
        client = {"name": "rabisite", "version": __version__}
        said = await self.call("initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=client)
        if said.get("protocolVersion") != PROTOCOL_VERSION:
            raise AgentError(Fault.NOT_STARTED, f"ACP {said.get('protocolVersion')}")
        abilities = said.get("agentCapabilities") or {}
        self._can_resume = (abilities.get("sessionCapabilities") or {}).get("resume") is not None
        self._can_load = bool(abilities.get("loadSession"))

    def tool_servers(self) -> list[Json]:
        return []

    def note_words(self, text: str) -> None:
        """A whole reply of the model."""

    def note_call(self, call: Json, *, is_new: bool) -> None:
        """A tool call, with all that is known of it so far."""

    async def open_session(self) -> None:
        settings = {"cwd": self.session.cwd, "mcpServers": self.tool_servers()}
        if self.session.agent_session_id and (self._can_resume or self._can_load):
            with contextlib.suppress(AgentError):  # An agent that was killed may not have saved it.
                method = "session/resume" if self._can_resume else "session/load"
                await self.call(method, sessionId=self.session.agent_session_id, **settings)
                self.remembers = True
                return
        self.session.agent_session_id = (await self.call("session/new", **settings))["sessionId"]

    async def prompt(self, prompt: Prompt, earlier: str = "") -> None:
        text = prompt.text
        content = [{"type": "text", "text": each} for each in (earlier, text) if each]
        self._turn = asyncio.create_task(
            self.call("session/prompt", sessionId=self.session.agent_session_id, prompt=content)
        )

    async def result(self) -> TurnEnded:
        assert self._turn
        reason = (await self._turn).get("stopReason")
        if reason == "end_turn":
            return TurnEnded("completed", last_words=self._end_reply())
        if reason == "cancelled":
            return TurnEnded("aborted")
        return TurnEnded("error", str(reason))

    async def interrupt(self) -> None:
        await self.connection.send_notification("session/cancel", {"sessionId": self.session.agent_session_id})
        for task in self._asking:
            task.cancel()

    async def close(self) -> None:
        self._end_reply()
        await super().close()

    async def on_notice(self, method: str, params: Json) -> None:
        update = params.get("update")
        # Loading a session repeats all of it, before the turn begins.
        if method != "session/update" or self._turn is None or not isinstance(update, dict):
            return
        match kind := update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._words.append(text_at(update.get("content"), "text"))
            case "tool_call" | "tool_call_update":
                if kind == "tool_call":
                    self._end_reply()
                self.note_call(self._call_with(update), is_new=kind == "tool_call")
            case "plan":
                await self.listener.note_todos(todos.from_items(update.get("entries")))
        if kind in _THE_MODELS:
            await self.listener.note_reply()

    async def on_request(self, method: str, params: Json) -> Json | None:
        if method != "session/request_permission":
            return None
        options = blocks_in(params.get("options"))
        once = {text_at(each, "kind"): each.get("optionId") for each in reversed(options)}
        ask = _ask_of(self._call_with(params.get("toolCall") or {}), options, can_allow="allow_once" in once)
        asking = asyncio.create_task(self.listener.ask(ask))
        self._asking.add(asking)
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()
        if asking.cancelled():
            return _CANCELLED
        answer = asking.result()
        chosen = once.get("allow_once" if answer.verdict == asks.ALLOW else "reject_once")
        if answer.choice is not None:
            chosen = ask.choices[answer.choice].value
        if answer.text:
            await self.listener.queue_reply(answer.text)  # The protocol has no place for a reason.
        if chosen is None:
            return _CANCELLED
        return {"outcome": {"outcome": "selected", "optionId": chosen}}

    def _end_reply(self) -> str:
        text, self._words = "".join(self._words), []
        if text:
            self.note_words(text)
        return text

    def _call_with(self, update: Json) -> Json:
        """An update has only the fields that changed."""
        call = self._calls.setdefault(text_at(update, "toolCallId"), {})
        call.update({name: value for name, value in update.items() if value is not None})
        return call


def _ask_of(call: Json, options: list[Json], *, can_allow: bool) -> AgentAsk:
    given = call.get("rawInput")
    if not (given and isinstance(given, dict)):
        given = {name: call[name] for name in ("rawInput", "content", "locations") if call.get(name)}
    always = [each for each in options if each.get("kind") == "allow_always"]
    return AgentAsk(
        "permission",
        text_at(call, "title"),
        arguments=asks.arguments_of(given),
        choices=tuple(AlwaysChoice("rule", each.get("optionId"), text_at(each, "name")) for each in always),
        is_partial=not (can_allow and (given or call.get("title"))),
    )
