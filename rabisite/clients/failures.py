"""What Claude Code's transcript says of a turn that a 429 has ended.

Its hook has the reset only as prose. The site may be on another machine, so the hook reads the rest.
"""

import contextlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from rabisite.clients import payloads

Record = dict[str, Any]

RECORDS = "last_records"  # what it adds to the hook's input, last first

_WRITING_SECONDS = 1.5  # The hook comes about a tenth of a second ahead of the transcript.
_PAUSE_SECONDS = 0.03
_NEAR, _FAR = 1024 * 1024, 16 * 1024 * 1024
_LINE_LIMIT, _MOST = 8 * 1024, 50
# Failures, prompts, notices and the ends of turns. Hours of tool calls may lie between them.
_MARKS = (b'"isApiErrorMessage"', b'"origin"', b'"informational"', b"<local-command-stdout>", b'"end_turn"')


def with_records(content: bytes) -> bytes:
    given = payloads.parse(content)
    if (given.get("hook_event_name"), given.get("error")) != ("StopFailure", "rate_limit"):
        return content
    transcript, deadline = Path(str(given.get("transcript_path"))), time.monotonic() + _WRITING_SECONDS
    while time.monotonic() < deadline:
        if _has_failed(_records_in(_last_lines(transcript, _NEAR)), given.get("prompt_id")):
            marked = (line for line in _last_lines(transcript, _FAR) if any(mark in line for mark in _MARKS))
            return json.dumps(given | {RECORDS: list(islice(_records_in(marked), _MOST))}).encode()
        time.sleep(_PAUSE_SECONDS)
    return content


def _last_lines(transcript: Path, reach: int) -> list[bytes]:
    with contextlib.suppress(OSError, ValueError), transcript.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - reach))
        return file.read().splitlines()[::-1]
    return []


def _records_in(lines: Iterable[bytes]) -> Iterator[Record]:
    for line in lines:
        record = payloads.parse(line.decode(errors="replace").encode())  # One may be cut within a character.
        if record.get("type") not in ("user", "assistant", "system") or record.get("isSidechain"):
            continue
        if len(line) > _LINE_LIMIT:
            record = _without_text(record)
        yield record


def _without_text(record: Record) -> Record:
    kept = {name: record.get(name) for name in ("type", "origin", "promptId")}
    if isinstance(record.get("message"), dict):
        kept["message"] = {"stop_reason": record["message"].get("stop_reason")}
    return kept


def _has_failed(records: Iterator[Record], prompt_id: object) -> bool:
    """The transcript may still end with the failure of the turn before."""
    said = (each for each in records if each["type"] != "system")
    if not next(said, {}).get("isApiErrorMessage"):
        return False
    return bool(next((each["promptId"] for each in said if each.get("promptId")), prompt_id) == prompt_id)
