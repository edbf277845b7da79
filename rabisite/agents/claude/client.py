"""Claude Code's headless protocol, which its SDK speaks too. That SDK brings a second Claude Code of 300 MB."""

import asyncio
import contextlib
import uuid
from pathlib import Path

from rabisite.agents.claude import facts, permissions, todo_tools
from rabisite.agents.claude.settings import SETTINGS
from rabisite.agents.claude.transcripts import TRANSCRIPTS
from rabisite.agents.shared.records import blocks_in, content_of, text_at
from rabisite.manager import wire
from rabisite.runtime.files import replace_file
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.local import clients
from rabisite.sessions.local.clients import TOOL_SERVER, AgentClient, TurnListener
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt

_HEADLESS = ("-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json")


class ClaudeClient(AgentClient):
    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        super().__init__(session, listener)
        session.session_id = session.session_id or str(uuid.uuid4())
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._calls: dict[str, Json] = {}

    def arguments(self) -> list[str]:
        servers = clients.folder() / "tools.json"  # A file, because JSON does not survive Windows' launchers.
        replace_file(servers, wire.dump({"mcpServers": {TOOL_SERVER: clients.tool_server()}}).encode())
        opening = "--resume" if self._find_transcript() else "--session-id"
        return [
            *_HEADLESS,
            "--permission-prompt-tool=stdio",
            f"--mcp-config={servers}",
            f"--allowedTools={','.join(permissions.HARMLESS_TOOLS)}",
            f"{opening}={self.session.session_id}",
        ]

    def variables(self) -> dict[str, str]:
        variables = {"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1", "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000"}
        return variables | SETTINGS.variables_for(_home_of(self.session))

    async def greet(self) -> None:
        await self._control("initialize")
        while (frame := await self._next()).get("type") != "control_response":
            pass
        match frame["response"]:
            case {"subtype": "error", "error": error}:
                raise AgentError(Fault.NOT_STARTED, str(error))
            case {"response": {"account": {"tokenSource": "none", "apiProvider": "firstParty"} as account}}:
                if "apiKeySource" not in account:
                    raise AgentError(Fault.SIGNED_OUT, "claude auth login")

    async def open_session(self) -> None:
        """The command line has named it."""

    async def prompt(self, prompt: Prompt) -> None:
        text = prompt.text
        frame: Json = {"type": "user", "message": {"role": "user", "content": text}, "parent_tool_use_id": None}
        # The mark stops `/command` and `@file` from being acted on. It delays some context, so it is set sparingly.
        if text.lstrip().startswith(("/", "!")) or "@" in text:
            frame["client_composed"] = True
        await self.process.send(frame | {"session_id": self.session.session_id})

    async def result(self) -> TurnEnded:
        """A subagent in the background outlives the first result, so the turn lasts until Claude Code is idle."""
        result, reports_state = None, False
        while True:
            match frame := await self._next():
                case {"type": "result"}:
                    result = _result_of(frame)
                    if not reports_state or result.ending != "completed":
                        return result
                case {"subtype": "session_state_changed", "state": state}:
                    reports_state = True
                    if result and state == "idle":
                        return result
                case _:
                    await self._take(frame)

    async def interrupt(self) -> None:
        await self._control("interrupt")

    async def close(self) -> None:
        for task in self._asking.values():
            task.cancel()
        await self.process.close()
        self._find_transcript()

    async def _take(self, frame: Json) -> None:
        match frame:
            case {"type": "control_request", "request_id": str(name), "request": dict(request)}:
                self._asking[name] = asyncio.create_task(self._answer(name, request))
            case {"type": "control_cancel_request", "request_id": str(name)} if name in self._asking:
                self._asking.pop(name).cancel()
            case {"type": "assistant", "parent_tool_use_id": None} if TRANSCRIPTS.is_the_models(frame):
                self._calls |= {text_at(each, "id"): each for each in blocks_in(content_of(frame))}
                self._find_transcript()
                await self.listener.note_reply()
            case {"type": "user", "parent_tool_use_id": None}:
                await self._note_results(frame)

    async def _note_results(self, frame: Json) -> None:
        for block in blocks_in(content_of(frame)):
            call = self._calls.pop(text_at(block, "tool_use_id"), {})
            if isinstance(call.get("input"), dict) and not block.get("is_error"):
                result = frame.get("tool_use_result")
                after = todo_tools.after(text_at(call, "name"), call["input"], result, self.session.todos)
                await self.listener.note_todos(after)

    async def _answer(self, name: str, request: Json) -> None:
        response: Json = {"subtype": "error", "error": "rabisite cannot answer this."}
        if request.get("subtype") == "can_use_tool":
            given = request["input"] if isinstance(request.get("input"), dict) else None
            ask = permissions.ask_of(text_at(request, "tool_name"), given, request.get("permission_suggestions") or ())
            decision = permissions.decision_for(ask, await self.listener.ask(ask))
            response = {"subtype": "success", "response": {"updatedInput": given} | decision}
        with contextlib.suppress(ConnectionError):
            await self.process.send({"type": "control_response", "response": response | {"request_id": name}})

    async def _control(self, subtype: str) -> None:
        request = {"type": "control_request", "request_id": uuid.uuid4().hex, "request": {"subtype": subtype}}
        await self.process.send(request)

    async def _next(self) -> Json:
        frame = await self.process.receive()
        if frame is None:
            raise ConnectionError
        return frame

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


def _result_of(frame: Json) -> TurnEnded:
    if text_at(frame, "terminal_reason").startswith("aborted"):
        return TurnEnded("aborted")
    if frame.get("is_error"):
        return TurnEnded("error", text_at(frame, "result") or text_at(frame, "subtype"))
    return TurnEnded("completed", last_words=text_at(frame, "result"))
