"""What Claude Code's transcript says of a turn that a 429 has ended.

Its hook has the reset only as prose. The site may be on another machine, so the hook reads the rest.
"""

import contextlib
import json
import os
import time
from typing import Any

from rabisite.clients import payloads

RECORDS = "last_records"  # what it adds to the hook's input, last first

_WRITING_SECONDS = 1.5  # The hook comes about a tenth of a second ahead of the transcript.
_PAUSE_SECONDS = 0.02
_REACH, _LINE_LIMIT, _MOST = 1024 * 1024, 8 * 1024, 50


def with_records(content: bytes) -> bytes:
    given = payloads.parse(content)
    if (given.get("hook_event_name"), given.get("error")) != ("StopFailure", "rate_limit"):
        return content
    deadline = time.monotonic() + _WRITING_SECONDS
    with contextlib.suppress(OSError, ValueError):
        while time.monotonic() < deadline:
            records = _last_records(str(given.get("transcript_path")))
            if _has_failed(records, given.get("prompt_id")):
                return json.dumps(given | {RECORDS: records}).encode()
            time.sleep(_PAUSE_SECONDS)
    return content


def _last_records(path: str) -> list[dict[str, Any]]:
    """The conversation and Claude Code's notices. Of a long row, only what marks it is kept."""
    found = []
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:  # noqa: PTH123 - It imports little.
        file.seek(max(0, file.seek(0, os.SEEK_END) - _REACH))
        for line in reversed(file.read().splitlines()):
            record = payloads.parse(line.decode(errors="replace").encode())
            if record.get("type") not in ("user", "assistant", "system") or record.get("isSidechain"):
                continue
            if len(line) > _LINE_LIMIT:
                record = {name: record.get(name) for name in ("type", "origin", "promptId")}
            found.append(record)
    return found[:_MOST]


def _has_failed(records: list[dict[str, Any]], prompt_id: object) -> bool:
    """The transcript may still end with the failure of the turn before."""
    said = [each for each in records if each["type"] != "system"]
    if not (said and said[0].get("isApiErrorMessage")):
        return False
    return next((each["promptId"] for each in said if each.get("promptId")), prompt_id) == prompt_id
