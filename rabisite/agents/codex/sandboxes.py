"""The sandbox that a session last had. At a resume Codex would replace it with one that its settings name."""

import contextlib

from rabisite.agents.codex import history
from rabisite.agents.shared.records import object_at, text_at
from rabisite.agents.shared.transcript_bytes import MIB
from rabisite.sessions.errors import AgentError

_MODES = ("read-only", "workspace-write", "danger-full-access")
_REACH = 64 * MIB  # It is noted when a turn begins, and a turn can be long.


def last_in(path: str) -> str:
    """Empty if that is unknown, or if it is a named profile, for which no mode can stand."""
    with contextlib.suppress(AgentError), history.opened(path) as transcript:
        for record in transcript.last_records(_REACH):
            payload = object_at(record, "payload")
            settings = object_at(payload, "thread_settings") or payload
            if settings.get("active_permission_profile"):
                return ""
            if record.get("type") == "turn_context":
                mode = text_at(payload.get("sandbox_policy"), "type")
                return mode if mode in _MODES else ""
    return ""
