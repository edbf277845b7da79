"""The site's own record of an ACP session. Its rows are like Claude Code's, so that one reader does both."""

import contextlib
from pathlib import Path
from typing import Any

from django.utils import timezone

from rabisite.manager import wire
from rabisite.sessions.conversation import OUTPUT_LIMIT
from rabisite.sessions.errors import AgentError
from rabisite.sessions.hooks import transcript_file
from rabisite.sessions.hooks.transcript_lines import blocks_in, text_at

Json = dict[str, Any]

_RETOLD_MESSAGES, _RETOLD_LENGTH = 40, 12_000
_RETELLING = "Earlier in this conversation, which you may not have:"


class AcpTranscript:
    def __init__(self, path: str) -> None:
        self._path = path
        self._words: list[str] = []  # of the reply that is still coming

    def add_prompt(self, text: str) -> None:
        self._add("user", {"type": "text", "text": text})

    def add_words(self, text: str) -> None:
        self._words.append(text)

    def add_call(self, call: Json, *, is_new: bool) -> None:
        call_id = text_at(call, "toolCallId")
        if is_new:
            self.flush()
            use = {"type": "tool_use", "id": call_id, "name": text_at(call, "title"), "input": call.get("rawInput")}
            self._add("assistant", use)
        if call.get("status") in ("completed", "failed"):
            output = "\n".join(text_at(each.get("content"), "text") for each in blocks_in(call.get("content")))
            result = {"content": output[:OUTPUT_LIMIT], "is_error": call["status"] == "failed"}
            self._add("user", {"type": "tool_result", "tool_use_id": call_id, **result})

    def flush(self) -> str:
        """Write the reply that has come so far, and return it."""
        text, self._words = "".join(self._words), []
        if text:
            self._add("assistant", {"type": "text", "text": text})
        return text

    def missed(self, *, has_the_rest: bool) -> str:
        """What the agent may lack: prompts that it never answered, or everything if it cannot resume a session."""
        said: list[str] = []
        with contextlib.suppress(AgentError):
            for entry in transcript_file.page(self._path, None, _RETOLD_MESSAGES, _RETOLD_LENGTH).entries:
                if entry.role == "assistant" and has_the_rest:
                    said.clear()
                elif entry.text:
                    said.append(f"{entry.role}: {entry.text}")
        return "\n\n".join([_RETELLING, *said]) if said else ""

    def _add(self, role: str, block: Json) -> None:
        row = {"type": role, "timestamp": timezone.now().isoformat(), "message": {"role": role, "content": [block]}}
        with Path(self._path).open("a", encoding="utf-8") as file:
            print(wire.dump(row), file=file)
