"""The site's own record of a session, since the protocol says nothing of the agent's."""

from collections.abc import Iterator
from pathlib import Path

from django.utils import timezone

from rabisite.agents.shared.records import Said, blocks_in, content_of, from_the_site, object_at, text_at
from rabisite.agents.shared.transcript_file import TranscriptFiles
from rabisite.manager import wire
from rabisite.runtime.strings import Json
from rabisite.sessions.conversation import CallResult, ToolCall


def add(path: str, role: str, block: Json) -> None:
    add_row(path, {"type": role, "message": {"role": role, "content": [block]}})


def add_row(path: str, row: Json) -> None:
    row = row | {"timestamp": timezone.now().isoformat()}
    with Path(path).open("a", encoding="utf-8") as file:
        print(wire.dump(row), file=file)


class AcpTranscripts(TranscriptFiles):
    def said_in(self, record: Json) -> Said | None:
        match record.get("type"), content_of(record):
            case "user", [{"type": "text", "text": str(text)} as block]:
                said = from_the_site(text) or {"role": "user", "text": text}
                return said | {"is_aside": bool(block.get("is_command")), "files": tuple(block.get("pictures", ()))}
            case "assistant", [{"type": "text", "text": str(text)}]:
                return {"role": "assistant", "text": text}
            case "assistant", [{"type": "tool_use"} as use]:
                call = ToolCall(text_at(use, "name"), text_at(use, "id"), object_at(use, "input"))
                return {"role": "assistant", "calls": (call,)}
        return None

    def results_in(self, record: Json) -> Iterator[tuple[str, CallResult]]:
        for block in blocks_in(content_of(record)):
            if block.get("type") == "tool_result":
                yield text_at(block, "tool_use_id"), CallResult(bool(block.get("is_error")), text_at(block, "content"))
