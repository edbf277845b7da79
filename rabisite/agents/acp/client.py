"""Running such an agent, and writing down what it says."""

import contextlib
import uuid
from typing import Any

from rabisite.agents.acp import known, transcripts
from rabisite.agents.acp.meter import Meter
from rabisite.agents.acp.protocol import AcpClient
from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.clients import site_access
from rabisite.manager import wire
from rabisite.runtime.files import replace_file
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.strings import Json
from rabisite.sessions.conversation import OUTPUT_LIMIT
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local import clients
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt

_RETOLD_MESSAGES, _RETOLD_LENGTH = 40, 12_000
_RETELLING = "Earlier in this conversation, which you may not have:"
_SESSION = "RABISITE_RUN_SESSION"  # With it, one file of tool servers serves every session.


class RecordingClient(AcpClient):
    def __init__(self, session: LocalSession, listener: clients.TurnListener) -> None:
        super().__init__(session, listener)
        # The agent's own ids need not be unique, and its tools must know this one before the session exists.
        session.session_id = session.session_id or f"acp-{uuid.uuid4()}"
        session.transcript = str(clients.folder() / f"{session.session_id}.jsonl")
        self._meter = Meter(session)

    def arguments(self) -> list[str]:
        """Copilot CLI ignores a tool server that the protocol gives it, unless that speaks HTTP."""
        if not known.COPILOT.is_run_by(self.command):
            return []
        variables = {site_access.SESSION_VARIABLE: "${" + _SESSION + "}"}
        server = clients.tool_server() | {"env": variables, "tools": ["*"]}
        file = clients.folder() / "copilot-tools.json"  # JSON does not survive Windows' launchers.
        replace_file(file, wire.dump({"mcpServers": {clients.TOOL_SERVER: server}}).encode())
        return [f"--additional-mcp-config=@{file}"]

    def variables(self) -> dict[str, str]:
        if not known.COPILOT.is_run_by(self.command):
            return {}
        return {_SESSION: self.session.session_id}

    async def greet(self) -> None:
        self._meter.sums_its_turns = known.COPILOT.is_run_by(self.command)
        await super().greet()

    async def call(self, method: str, **params: Any) -> Json:
        result = await super().call(method, **params)
        self._meter.note_result(method, result)
        if method == "session/set_model":  # Its answer is empty.
            self._meter.note_result(method, {"models": {"currentModelId": params["modelId"]}})
        return result

    async def on_notice(self, method: str, params: Json) -> None:
        # Before the turn, an agent that loads a session repeats its tokens too.
        if method == "session/update" and self._has_had_a_prompt:
            self._meter.note_update(object_at(params, "update"))
        await super().on_notice(method, params)

    def tool_servers(self) -> list[Json]:
        variables = [{"name": site_access.SESSION_VARIABLE, "value": self.session.session_id}]
        return [clients.tool_server() | {"name": clients.TOOL_SERVER, "env": variables}]

    async def prompt(self, prompt: Prompt, earlier: str = "") -> None:
        """A command is one only while nothing stands in front of it, so what the agent has missed waits."""
        missed = ""
        if not prompt.command:
            missed = await in_thread(self._missed)
            self.remembers = True
        said = {"type": "text", "text": prompt.text, "is_command": bool(prompt.command)}
        self._add("user", said | {"pictures": [each.name or "image" for each in prompt.pictures]})
        await super().prompt(prompt, missed)

    def note_words(self, text: str) -> None:
        self._add("assistant", {"type": "text", "text": text})

    def note_call(self, call: Json, *, is_new: bool) -> None:
        call_id = text_at(call, "toolCallId")
        if is_new:
            use = {"type": "tool_use", "id": call_id, "name": text_at(call, "title"), "input": call.get("rawInput")}
            self._add("assistant", use)
        if call.get("status") in ("completed", "failed"):
            output = "\n".join(text_at(each.get("content"), "text") for each in blocks_in(call.get("content")))
            result = {"content": output[:OUTPUT_LIMIT], "is_error": call["status"] == "failed"}
            self._add("user", {"type": "tool_result", "tool_use_id": call_id, **result})

    def _add(self, role: str, block: Json) -> None:
        transcripts.add(self.session.transcript, role, block)

    def _missed(self) -> str:
        """What the agent may lack: prompts that it never answered, or everything if it cannot resume a session."""
        said: list[str] = []
        with contextlib.suppress(AgentError):
            page = transcripts.AcpTranscripts().page(self.session, None, _RETOLD_MESSAGES, _RETOLD_LENGTH)
            for entry in page.entries:
                if entry.role == "assistant" and self.remembers:
                    said.clear()
                elif entry.text and not entry.is_aside:
                    said.append(f"{entry.role}: {entry.text}")
        if not said:
            return ""
        return "\n\n".join([_RETELLING, *said])
