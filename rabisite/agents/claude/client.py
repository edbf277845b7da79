"""Claude Code's headless protocol, which its SDK speaks too. That SDK brings a second Claude Code of 300 MB."""

import contextlib
import uuid
from pathlib import Path
from typing import Any

from rabisite.agents.claude import facts, permissions, run_settings, todo_tools
from rabisite.agents.claude.channel import Channel
from rabisite.agents.claude.choosing import Chooser
from rabisite.agents.claude.run_meter import Meter
from rabisite.agents.claude.run_settings import RunSettings
from rabisite.agents.claude.run_turns import Turns
from rabisite.agents.claude.settings import SETTINGS
from rabisite.agents.claude.transcripts import TRANSCRIPTS
from rabisite.agents.shared import mcp_forms
from rabisite.agents.shared.records import blocks_in, content_of, object_at, text_at
from rabisite.clients import site_access
from rabisite.manager import wire
from rabisite.runtime.files import replace_file
from rabisite.runtime.strings import Json
from rabisite.sessions.choices import Menu
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.local import clients
from rabisite.sessions.local.clients import TOOL_SERVER, AgentClient, TurnListener
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt, SlashCommand

_HEADLESS = ("-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json")
# `/clear` would move the process on to another session. The others are for a screen, or for its makers.
_WITHHELD_COMMANDS = ("clear", "color", "focus", "heapdump", "__remote-workflow", "workflow-launch-exec")


class ClaudeClient(AgentClient):
    _channel: Channel | None = None

    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        super().__init__(session, listener)
        session.session_id = session.session_id or str(uuid.uuid4())
        self._turns = Turns()
        self._meter = Meter(self._call, listener.note_gauges)
        self._greeting: Json = {}
        self._calls: dict[str, Json] = {}
        self._draft = ""
        self._settings = RunSettings()
        self._applied: Json | None = None  # its model and effort before the command that is running

    @property
    def channel(self) -> Channel:
        if self._channel is None:
            self._channel = Channel(self.process, self._take, self._answer)
        return self._channel

    def arguments(self) -> list[str]:
        servers = clients.folder() / "tools.json"  # A file, because JSON does not survive Windows' launchers.
        replace_file(servers, wire.dump({"mcpServers": {TOOL_SERVER: clients.tool_server()}}).encode())
        opening = "--resume" if self._find_transcript() else "--session-id"
        self._settings = run_settings.of(self.session)
        self.session.run_settings = self._settings.stored
        return [
            *_HEADLESS,
            *self._settings.arguments(),
            "--include-partial-messages",
            "--permission-prompt-tool=stdio",
            f"--mcp-config={servers}",
            f"--allowedTools={','.join(permissions.HARMLESS_TOOLS)}",
            f"{opening}={self.session.session_id}",
        ]

    def variables(self) -> dict[str, str]:
        variables = {"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1", "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000"}
        variables[site_access.OWN_SESSION] = self.session.session_id
        return variables | SETTINGS.variables_for(_home_of(self.session))

    async def greet(self) -> None:
        try:
            # Behind a gateway that drops auto mode's check, it would otherwise deny what a terminal asks about.
            said = self._greeting = await self._call("initialize", askWhenAutoModeCannotCheck=True)
        except AgentError as error:
            raise AgentError(Fault.NOT_STARTED, error.detail) from None
        match said:
            case {"account": {"tokenSource": "none", "apiProvider": "firstParty"} as account}:
                if "apiKeySource" not in account:
                    raise AgentError(Fault.SIGNED_OUT, "claude auth login")
        self.session.slash_commands = _commands_in(said.get("commands"))

    async def menu(self) -> Menu:
        return await Chooser(self._call, self._greeting, await self._read_settings()).menu(self.command.words)

    async def open_session(self) -> None:
        """The command line has named it."""
        kept, settings = self._settings, await self._read_settings()
        chooser = Chooser(self._call, self._greeting, settings)
        chooser.check_model(kept.model)
        await chooser.insist_on(self.session.choices)
        if kept.mode:
            await chooser.return_to(kept.mode)
        else:
            await self._keep(kept.in_mode(await chooser.enter_usual_mode(self.command.words)))
        if settings and (kept.rules or kept.folders):
            await self._allow_again(settings)

    async def prompt(self, prompt: Prompt) -> None:
        if prompt.command:
            self._applied = await self._read_applied()
        await self._send(prompt)

    async def steer(self, prompt: Prompt) -> None:
        if prompt.command or not self._turns.is_running:
            raise AgentError(Fault.ASLEEP)
        await self._send(prompt)

    async def wait_for_own_turn(self) -> None:
        await self.channel.wait_for(self._turns.has_begun)

    async def result(self) -> TurnEnded:
        while not self._turns.has_ended.is_set():  # It may go on by itself before this wakes.
            await self.channel.wait_for(self._turns.has_ended)
        result = self._turns.take_result()
        self._find_transcript()
        if self._applied is not None:
            before, self._applied = self._applied, None
            after = await self._read_applied()
            await self._keep(self._settings.after_a_command(before, after))
            await self._meter.note_model(text_at(after, "model"))
        return result

    async def interrupt(self) -> None:
        await self._call("interrupt", cancel_queued=True)
        self._turns.note_interruption()

    async def close(self) -> None:
        await self.channel.close()
        self._find_transcript()

    async def _send(self, prompt: Prompt) -> None:
        message_id = str(uuid.uuid4())
        frame: Json = {
            "type": "user",
            "uuid": message_id,
            "session_id": self.session.session_id,
            "parent_tool_use_id": None,
            "message": {"role": "user", "content": _content_of(prompt)},
        }
        # The mark stops `/command` and `@file` from being acted on. It delays some context, so it is set sparingly.
        if not prompt.command and (prompt.text.lstrip().startswith(("/", "!")) or "@" in prompt.text):
            frame["client_composed"] = True
        self._turns.note_message(message_id)
        await self.process.send(frame)

    async def _take(self, frame: Json) -> None:
        if frame.get("type") in ("stream_event", "assistant"):  # Some others come by the clock, while a command hangs.
            self.listener.note_sign()
        if frame.get("parent_tool_use_id"):  # It is a subagent's.
            return
        match frame:
            case {"type": "stream_event", "event": dict(event)}:
                await self._note_writing(event)
            case {"type": "assistant"} if TRANSCRIPTS.is_the_models(frame):
                self._calls |= {text_at(each, "id"): each for each in blocks_in(content_of(frame))}
                self._find_transcript()
                await self.listener.note_reply()
            case {"type": "user"}:
                await self._note_results(frame)
            case {"type": "system", "subtype": "status", "permissionMode": str(mode)}:
                await self._keep(self._settings.in_mode(mode))
            case {"type": "system", "subtype": "commands_changed", "commands": commands}:
                self.session.slash_commands = _commands_in(commands)
                await self.listener.note_settings()
        await self._meter.note(frame)
        self._turns.note(frame)

    async def _note_writing(self, event: Json) -> None:
        match event:
            case {"delta": {"type": "text_delta", "text": str(text)}}:
                self._draft += text
                self.listener.note_draft(self._draft)
            case {"type": "content_block_start"}:
                self._find_transcript()
                await self.listener.note_reply()
            case {"type": "content_block_stop" | "message_start"}:  # A reply that broke off has no stop.
                self._draft = ""
                self.listener.note_draft("")

    async def _note_results(self, frame: Json) -> None:
        for block in blocks_in(content_of(frame)):
            call = self._calls.pop(text_at(block, "tool_use_id"), {})
            if isinstance(call.get("input"), dict) and not block.get("is_error"):
                result = frame.get("tool_use_result")
                after = todo_tools.after(text_at(call, "name"), call["input"], result, self.session.todos)
                await self.listener.note_todos(after)

    async def _answer(self, request: Json) -> Json | None:
        match request.get("subtype"):
            case "can_use_tool":
                return await self._ask_for_permission(request)
            case "elicitation":
                server, message = text_at(request, "mcp_server_name"), text_at(request, "message")
                ask = mcp_forms.ask_of(server, message, request.get("requested_schema"), text_at(request, "url"))
                return mcp_forms.result_for(ask, await self.listener.ask(ask))
        return None

    async def _ask_for_permission(self, request: Json) -> Json:
        given = request["input"] if isinstance(request.get("input"), dict) else None
        ask = permissions.ask_of(text_at(request, "tool_name"), given, request.get("permission_suggestions") or ())
        ask = permissions.with_reason(ask, request)
        decision = permissions.decision_for(ask, await self.listener.ask(ask))
        for update in decision.get("updatedPermissions", ()):
            await self._keep(self._settings.after_allowing(update))
        return {"updatedInput": given} | decision

    async def _allow_again(self, settings: Json) -> None:
        """What was allowed is too free a text for the command line."""
        sources = blocks_in(settings.get("sources"))
        own = {text_at(each, "source"): each.get("settings") for each in sources}.get("flagSettings")
        allowed = self._settings.added_to(object_at(own, "permissions"))
        with contextlib.suppress(AgentError):  # An older Claude Code then asks again.
            await self._call("apply_flag_settings", settings={"permissions": allowed})

    async def _read_applied(self) -> Json:
        return object_at(await self._read_settings(), "applied")

    async def _read_settings(self) -> Json:
        with contextlib.suppress(AgentError):  # An older Claude Code does not say.
            return await self._call("get_settings")
        return {}

    async def _call(self, subtype: str, **fields: Any) -> Json:
        return await self.channel.call(subtype, **fields)

    async def _keep(self, settings: RunSettings) -> None:
        if settings != self._settings:
            self._settings, self.session.run_settings = settings, settings.stored
            await self.listener.note_settings()

    def _find_transcript(self) -> bool:
        self.session.transcript = transcript_of(self.session)
        return Path(self.session.transcript).is_file()


def transcript_of(session: LocalSession) -> str:
    """Claude Code writes it with the first prompt, in a folder whose name it makes up from the session's."""
    if Path(session.transcript).is_file():
        return session.transcript
    found = (each / f"{session.session_id}.jsonl" for each in _home_of(session).glob("projects/*"))
    return next((str(each) for each in found if each.is_file()), session.transcript)


def _home_of(session: LocalSession) -> Path:
    return facts.home_of(session.transcript) or SETTINGS.usual_home()


def _content_of(prompt: Prompt) -> str | list[Json]:
    if not prompt.pictures:
        return prompt.text
    sources = [{"type": "base64", "media_type": each.media_type, "data": each.data} for each in prompt.pictures]
    return [*({"type": "image", "source": each} for each in sources), {"type": "text", "text": prompt.text}]


def _commands_in(listed: Any) -> tuple[SlashCommand, ...]:
    commands = (SlashCommand(text_at(each, "name"), text_at(each, "description")) for each in blocks_in(listed))
    return tuple(each for each in commands if each.name not in ("", *_WITHHELD_COMMANDS))
