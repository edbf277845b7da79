"""The Manager's event stream, in one vocabulary for both versions."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, Literal, cast

import httpx
from httpx_sse import EventSource

from rabisite.manager import decoding, transport
from rabisite.manager.client import Connection
from rabisite.manager.errors import Cause, ManagerError
from rabisite.manager.wire.base import Id, Wire

# Managers send a comment every 15 s, so this much silence is a frozen Manager or a machine that slept.
SILENCE_SECONDS = 40.0

_FRAME_LIMIT = 1024 * 1024
_PLAN_FILE = re.compile(r"plans/(?:items/active|archive)/([^/]+)\.json")

Kind = Literal["open", "plan", "list", "feedback", "catalogue", "directory", "unwatched", "unknown"]


@dataclass(frozen=True)
class ManagerEvent:
    """`name` is a plan's id; for "list" a guess at one, or empty; for "catalogue" a status key."""

    kind: Kind
    role_id: str = ""
    name: str = ""


class _Data(Wire, frozen=True):
    role_id: Id | None = None
    plan_id: Id | None = None
    status_key: str = ""
    kind: str = ""
    path: str = ""
    change: str = ""


def interpret(name: str, text: str, *, is_in_process: bool = False) -> ManagerEvent | None:
    """None for an event that says nothing about plans; "unknown" for a change that cannot be placed."""
    try:
        data = decoding.salvage(decoding.parse(text.encode(errors="replace")), _Data) or _Data()
    except ManagerError:
        data = _Data()
    role_id = data.role_id
    match name:
        case "plan_feedback_changed" if is_in_process and data.change == "delivery":
            return None  # The site made that delivery, and has updated its cache already.
        case "plan_changed" | "plan_feedback_changed" if role_id and data.plan_id:
            return ManagerEvent("plan" if name == "plan_changed" else "feedback", role_id, data.plan_id)
        case "plan_status_catalog_changed" if role_id:
            return ManagerEvent("catalogue", role_id, data.status_key[:300])
        case "plan_changed" | "plan_feedback_changed" | "plan_status_catalog_changed":
            return ManagerEvent("unknown")
        case "persona_changed" | "session_binding_changed":  # Only the built-in Manager sends these.
            return ManagerEvent("directory")
        case "persona_sync_manifest_changed":
            return _file_event(data)
    return None


def _file_event(data: _Data) -> ManagerEvent | None:
    if data.kind == "watch_unavailable":
        return ManagerEvent("unwatched")
    path = data.path.replace("\\", "/")
    # History and feedback files change only along with something that has an event of its own.
    if not path.startswith("plans") or path.startswith(("plans/history", "plans/feedback")):
        return None
    if not data.role_id:
        return ManagerEvent("unknown")
    file = _PLAN_FILE.fullmatch(path)
    return ManagerEvent("list", data.role_id, file[1][:300] if file else "")


class _BoundedFrames(httpx.AsyncByteStream):
    """httpx-sse would buffer a frame that never ends for ever."""

    def __init__(self, inner: Any) -> None:
        self._inner = cast(httpx.AsyncByteStream, inner)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        pending = 0
        async for chunk in self._inner:
            pending = 0 if b"\n\n" in chunk or b"\n\r\n" in chunk else pending + len(chunk)
            if pending > _FRAME_LIMIT:
                raise ManagerError(Cause.TOO_LARGE, "1 MiB")
            yield chunk
            await asyncio.sleep(0.005)  # A flood must leave the loop time for pages.

    async def aclose(self) -> None:
        await self._inner.aclose()


async def follow_events(connection: Connection, handle: Callable[[ManagerEvent], None]) -> None:
    """Pass on events, starting with "open", until the stream ends or fails."""
    headers = {"Accept": "text/event-stream"}
    url = connection.origin + "/api/events"
    try:
        async with (
            asyncio.timeout(connection.budgets.read) as opening,
            transport.stream("GET", url, headers=headers, timeout=SILENCE_SECONDS) as response,
        ):
            opening.reschedule(None)
            if response.status_code != 200 or "text/event-stream" not in response.headers.get("content-type", ""):
                raise ManagerError(Cause.NO_EVENTS)
            response.stream = _BoundedFrames(response.stream)
            handle(ManagerEvent("open"))
            async for frame in EventSource(response).aiter_sse():
                if event := interpret(frame.event, frame.data, is_in_process=connection.target.is_in_process):
                    handle(event)
    except TimeoutError:
        raise ManagerError(Cause.TIMEOUT) from None
