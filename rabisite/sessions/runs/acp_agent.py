"""Any agent that speaks the Agent Client Protocol."""

import asyncio
import contextlib
import uuid

from acp import PROTOCOL_VERSION

from rabisite import __version__
from rabisite.clients import site_access
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import asks, todos
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AlwaysChoice
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks.transcript_lines import blocks_in, text_at
from rabisite.sessions.models import Session
from rabisite.sessions.runs import protocols
from rabisite.sessions.runs.acp_transcript import AcpTranscript
from rabisite.sessions.runs.protocols import TOOL_SERVER, Json, TurnListener, TurnResult
from rabisite.sessions.runs.rpc import RpcClient

_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_THE_MODELS = ("agent_message_chunk", "agent_thought_chunk", "tool_call")


class AcpClient(RpcClient):
    def __init__(self, session: Session, listener: TurnListener) -> None:
        super().__init__(session, listener)
        # The agent's own ids need not be unique, and its tools must know this one before the session exists.
        session.session_id = session.session_id or f"acp-{uuid.uuid4()}"
        session.transcript = str(protocols.folder() / f"{session.session_id}.jsonl")
        self._transcript = AcpTranscript(session.transcript)
        self._can_resume = self._can_load = self._remembers = False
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

    async def open_session(self) -> None:
        variables = [{"name": site_access.SESSION_VARIABLE, "value": self.session.session_id}]
        server = protocols.tool_server() | {"name": TOOL_SERVER, "env": variables}
        settings = {"cwd": self.session.cwd, "mcpServers": [server]}
        if self.session.agent_session_id and (self._can_resume or self._can_load):
            with contextlib.suppress(AgentError):  # An agent that was killed may not have saved it.
                method = "session/resume" if self._can_resume else "session/load"
                await self.call(method, sessionId=self.session.agent_session_id, **settings)
                self._remembers = True
                return
        self.session.agent_session_id = (await self.call("session/new", **settings))["sessionId"]

    async def prompt(self, text: str) -> None:
        missed = await in_thread(self._transcript.missed, has_the_rest=self._remembers)
        self._transcript.add_prompt(text)
        content = [{"type": "text", "text": each} for each in (missed, text) if each]
        self._turn = asyncio.create_task(
            self.call("session/prompt", sessionId=self.session.agent_session_id, prompt=content)
        )

    async def result(self) -> TurnResult:
        assert self._turn
        reason = (await self._turn).get("stopReason")
        if reason == "end_turn":
            return TurnResult("completed", last_words=self._transcript.flush())
        return TurnResult("aborted") if reason == "cancelled" else TurnResult("error", str(reason))

    async def interrupt(self) -> None:
        await self.connection.send_notification("session/cancel", {"sessionId": self.session.agent_session_id})
        for task in self._asking:
            task.cancel()

    async def close(self) -> None:
        self._transcript.flush()
        await super().close()

    async def on_notice(self, method: str, params: Json) -> None:
        update = params.get("update")
        # Loading a session repeats all of it, before the turn begins.
        if method != "session/update" or self._turn is None or not isinstance(update, dict):
            return
        match kind := update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._transcript.add_words(text_at(update.get("content"), "text"))
            case "tool_call" | "tool_call_update":
                call = self._call_with(update)
                self._transcript.add_call(call, is_new=kind == "tool_call")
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
        return _CANCELLED if chosen is None else {"outcome": {"outcome": "selected", "optionId": chosen}}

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
