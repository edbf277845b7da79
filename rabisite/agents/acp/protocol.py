"""Running an agent that speaks the Agent Client Protocol."""

import asyncio
import contextlib
from datetime import UTC, datetime
from typing import Any

from acp import PROTOCOL_VERSION
from msgspec.structs import asdict, replace

from rabisite import __version__, manager
from rabisite.agents.acp import calls, choices, menus, permissions
from rabisite.agents.acp.choices import Choices
from rabisite.agents.shared import offered
from rabisite.agents.shared.records import blocks_in, number_at, object_at, text_at
from rabisite.agents.shared.rpc import RpcClient
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.racing import race
from rabisite.runtime.strings import Json
from rabisite.sessions import asks, todos
from rabisite.sessions.asks import AgentAnswer
from rabisite.sessions.choices import Menu
from rabisite.sessions.doing import Doing
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.gauges import Gauges
from rabisite.sessions.local.clients import TurnListener
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt, SlashCommand

_CANCELLED = {"outcome": {"outcome": "cancelled"}}
_THE_MODELS = ("agent_message_chunk", "agent_thought_chunk", "tool_call")
_QUIET_SECONDS = 10  # The protocol has no end for a turn that no prompt began. It is over after this silence.


class AcpClient(RpcClient):
    """It fills in `agent_session_id`. A subclass names the session for the site, and says where its transcript is."""

    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        super().__init__(session, listener)
        self.remembers = False  # The agent has the earlier turns.
        self._can_resume = self._can_load = self._can_delete = False
        self._words = ""  # of the reply that is still coming
        self._turn: asyncio.Task[Json] | None = None  # the call with the prompt
        self._has_had_a_prompt = False
        self._has_spoken = asyncio.Event()
        self._calls: dict[str, Json] = {}
        self._open_since: dict[str, datetime] = {}  # by the id of each call that runs
        self._asking: set[asyncio.Task[AgentAnswer]] = set()
        self._choices = manager.salvage(session.run_settings, Choices) or Choices()
        self._options: dict[str, str] = {}  # as the agent has them now

    async def greet(self) -> None:
        client = {"name": "rabisite", "version": __version__}
        said = await self.call("initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={}, clientInfo=client)
        if said.get("protocolVersion") != PROTOCOL_VERSION:
            raise AgentError(Fault.NOT_STARTED, f"ACP {said.get('protocolVersion')}")
        abilities = said.get("agentCapabilities") or {}
        self._can_resume = (abilities.get("sessionCapabilities") or {}).get("resume") is not None
        self._can_delete = object_at(abilities, "sessionCapabilities").get("delete") is not None
        self._can_load = bool(abilities.get("loadSession"))
        self.takes_pictures = bool(object_at(abilities, "promptCapabilities").get("image"))

    def tool_servers(self) -> list[Json]:
        return []

    def note_words(self, text: str) -> None:
        """A whole reply of the model."""

    def note_call(self, call: Json, *, is_new: bool) -> None:
        """A tool call, with all that is known of it so far."""

    def doing(self) -> Doing:
        """The protocol knows neither subagents nor work in the background."""
        running = (calls.running(self._calls[key], since) for key, since in self._open_since.items())
        return Doing(is_known=True, calls=tuple(running))

    async def menu(self) -> Menu:
        """Only a session lists the choices, and opening one can run the folder's own settings."""
        if self.command.needs_trust or not self._can_delete:
            return await in_thread(menus.remembered, self.command)
        opened = await self.call("session/new", cwd=self.session.cwd, mcpServers=[])
        await self.call("session/delete", sessionId=opened["sessionId"])
        return menus.menu_in(opened)

    async def open_session(self) -> None:
        if chosen := {kind: value for kind, value in asdict(self.session.choices).items() if value}:
            self._choices = replace(self._choices, at_start=chosen)
            self.session.run_settings = self._choices.stored
        opened = await self._open()
        for kind in menus.CATEGORIES:
            opened = await self._choose(opened, kind, self._choices.at_start.get(kind, ""))
        self._options = choices.options_in(opened)
        for method, params in self._choices.calls_to_restore(opened):
            with contextlib.suppress(AgentError):  # It no longer has that choice.
                said = await self.call(method, sessionId=self.session.agent_session_id, **params)
                self._options |= choices.options_in(said)

    async def prompt(self, prompt: Prompt, earlier: str = "") -> None:
        content = [{"type": "text", "text": each} for each in (earlier, prompt.text) if each]
        content += [{"type": "image", "mimeType": each.media_type, "data": each.data} for each in prompt.pictures]
        self._has_had_a_prompt = True
        self._calls.clear()
        self._open_since.clear()
        self._turn = asyncio.create_task(
            self.call("session/prompt", sessionId=self.session.agent_session_id, prompt=content)
        )

    async def wait_for_own_turn(self) -> None:
        await race(self._has_spoken.wait(), super().wait_for_own_turn())

    async def result(self) -> TurnEnded:
        reason = "end_turn"
        if self._turn:
            reason = str((await self._turn).get("stopReason"))
        else:
            await race(self._wait_for_silence(), super().wait_for_own_turn())
        self._turn = None
        self._open_since.clear()
        self._has_spoken.clear()
        self._cancel_requests()
        words = self._end_reply()
        if reason == "end_turn":
            return TurnEnded("completed", last_words=words)
        if reason == "cancelled":
            return TurnEnded("aborted")
        return TurnEnded("error", reason)

    async def interrupt(self) -> None:
        await self.connection.send_notification("session/cancel", {"sessionId": self.session.agent_session_id})
        self._cancel_requests()
        if self._turn is None:
            self.process.kill()  # No answer would say that it has stopped.

    async def close(self) -> None:
        self._end_reply()
        await super().close()

    async def on_notice(self, method: str, params: Json) -> None:
        if method != "session/update":
            return
        update = object_at(params, "update")
        if update.get("sessionUpdate") == "available_commands_update":
            listed = [each for each in blocks_in(update.get("availableCommands")) if text_at(each, "name")]
            self.session.slash_commands = tuple(map(_command_of, listed))
            await self.listener.note_settings()
        elif self._has_had_a_prompt:  # Loading a session repeats all of it before that.
            await self._note_update(update)

    async def on_request(self, method: str, params: Json) -> Json | None:
        if method != "session/request_permission":
            return None
        options = blocks_in(params.get("options"))
        once = {text_at(each, "kind"): each.get("optionId") for each in reversed(options)}
        ask = permissions.ask_of(self._call_with(params.get("toolCall") or {}), options)
        if self._choices.allows(ask):
            return _selected(once["allow_once"])
        asking = asyncio.create_task(self.listener.ask(ask))
        self._asking.add(asking)
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()
            self._asking.discard(asking)
        if asking.cancelled():
            return _CANCELLED
        answer = asking.result()
        chosen = once.get("allow_once" if answer.verdict == asks.ALLOW else "reject_once")
        if answer.choice is not None:
            choice = ask.choices[answer.choice]
            chosen = choice.value
            if (choice.kind, choice.verdict) == ("rule", asks.ALLOW):
                await self._keep(self._choices.allowing(ask))
        if answer.text:
            await self.listener.queue_reply(answer.text)  # The protocol has no place for a reason.
        if chosen is None:
            return _CANCELLED
        return _selected(chosen)

    async def _open(self) -> Json:
        settings = {"cwd": self.session.cwd, "mcpServers": self.tool_servers()}
        if self.session.agent_session_id and (self._can_resume or self._can_load):
            with contextlib.suppress(AgentError):  # An agent that was killed may not have saved it.
                method = "session/resume" if self._can_resume else "session/load"
                opened = await self.call(method, sessionId=self.session.agent_session_id, **settings)
                self.remembers = True
                return opened
        opened = await self.call("session/new", **settings)
        self.session.agent_session_id = opened["sessionId"]
        await in_thread(menus.remember, self.command, menus.menu_in(opened))
        return opened

    async def _choose(self, opened: Json, kind: str, value: str) -> Json:
        """Returns the session as it is afterwards."""
        setting = menus.setting_in(opened, kind)
        if value in ("", setting.present):
            return opened
        offered.check_one(kind, value, [each.value for each in setting.options])
        said = await self.call(setting.method, sessionId=self.session.agent_session_id, **setting.parameters_for(value))
        opened = menus.after_setting(opened, kind, value, said)
        offered.check_one(kind, value, [menus.setting_in(opened, kind).present])
        return opened

    async def _note_update(self, update: Json) -> None:
        self.listener.note_sign()
        match kind := update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._words += text_at(update.get("content"), "text")
                self.listener.note_draft(self._words)
            case "tool_call" | "tool_call_update":
                if kind == "tool_call":
                    self._end_reply()
                self._note_call_update(update, is_new=kind == "tool_call")
            case "plan":
                await self.listener.note_todos(todos.from_items(update.get("entries")))
            case "usage_update":
                used, size = number_at(update, "used"), number_at(update, "size")
                if used is not None and size:
                    gauges = Gauges(datetime.now(UTC), context_percent=min(100, 100 * used / size))
                    await self.listener.note_gauges(gauges)
            case "current_mode_update" | "config_option_update":
                await self._keep(self._choices.after(update, self._options))
                self._options |= choices.options_in(update)
        if kind in _THE_MODELS:
            self._has_spoken.set()
            await self.listener.note_reply()

    def _note_call_update(self, update: Json, *, is_new: bool) -> None:
        call, call_id = self._call_with(update), text_at(update, "toolCallId")
        if not calls.is_open(call):
            self._open_since.pop(call_id, None)
        elif is_new:
            self._open_since[call_id] = datetime.now(UTC)
        self.note_call(call, is_new=is_new)

    async def _wait_for_silence(self) -> None:
        while self._has_spoken.is_set() or self._asking:
            self._has_spoken.clear()
            await asyncio.sleep(_QUIET_SECONDS)

    async def _keep(self, chosen: Choices) -> None:
        if chosen != self._choices:
            self._choices, self.session.run_settings = chosen, chosen.stored
            await self.listener.note_settings()

    def _cancel_requests(self) -> None:
        for task in self._asking:
            task.cancel()

    def _end_reply(self) -> str:
        text, self._words = self._words, ""
        if text:
            self.note_words(text)
        self.listener.note_draft("")
        return text

    def _call_with(self, update: Json) -> Json:
        """An update has only the fields that changed."""
        call = self._calls.setdefault(text_at(update, "toolCallId"), {})
        call.update({name: value for name, value in update.items() if value is not None})
        return call


def _selected(option_id: Any) -> Json:
    return {"outcome": {"outcome": "selected", "optionId": option_id}}


def _command_of(listed: Json) -> SlashCommand:
    return SlashCommand(listed["name"].removeprefix("/"), text_at(listed, "description"))
