"""The frames to and from a headless Claude Code, and the control requests among them."""

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

from rabisite.agents.shared.records import object_at, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.process import AgentProcess


class Channel:
    def __init__(
        self,
        process: AgentProcess,
        on_frame: Callable[[Json], Awaitable[None]],
        on_request: Callable[[Json], Awaitable[Json | None]],
    ) -> None:
        """`on_frame` gets the frames in order, so it must not wait for a call. `on_request` gives None to refuse."""
        self._process, self._on_frame, self._on_request = process, on_frame, on_request
        self._calls: dict[str, asyncio.Future[Json]] = {}
        self._requests: dict[str, asyncio.Task[None]] = {}
        self._reading = asyncio.create_task(self._read())

    async def call(self, subtype: str, **fields: Any) -> Json:
        name = uuid.uuid4().hex
        answered = self._calls[name] = asyncio.Future()
        try:
            await self._process.send(_control_request(name, subtype, fields))
            await self._while_open(answered)
        finally:
            del self._calls[name]
        response = answered.result()
        if response.get("subtype") == "error":
            raise AgentError(Fault.REFUSED, str(response.get("error")))
        return object_at(response, "response")

    async def wait_for(self, event: asyncio.Event) -> None:
        waiting = asyncio.create_task(event.wait())
        try:
            await self._while_open(waiting)
        finally:
            waiting.cancel()

    async def close(self) -> None:
        """With its input merely closed, it would wait for its background commands, and take a turn for each."""
        self._reading.cancel()
        with contextlib.suppress(ConnectionError, TimeoutError):
            async with asyncio.timeout(1):
                await self._process.send(_control_request(uuid.uuid4().hex, "end_session", {}))
        await self._process.close()

    async def _while_open(self, wanted: asyncio.Future[Any]) -> None:
        await asyncio.wait([wanted, self._reading], return_when=asyncio.FIRST_COMPLETED)
        if wanted.done():
            return
        if not self._reading.cancelled():
            self._reading.result()
        raise ConnectionError

    async def _read(self) -> None:
        try:
            while (frame := await self._process.receive()) is not None:
                await self._take(frame)
        finally:
            for task in self._requests.values():
                task.cancel()

    async def _take(self, frame: Json) -> None:
        match frame:
            case {"type": "control_response", "response": dict(response)}:
                if answered := self._calls.get(text_at(response, "request_id")):
                    answered.set_result(response)
            case {"type": "control_request", "request_id": str(name), "request": dict(request)}:
                self._requests[name] = asyncio.create_task(self._answer(name, request))
            case {"type": "control_cancel_request", "request_id": str(name)} if name in self._requests:
                self._requests.pop(name).cancel()
            case _:
                await self._on_frame(frame)

    async def _answer(self, name: str, request: Json) -> None:
        response: Json = {"subtype": "error", "error": "rabisite cannot answer this."}
        if (result := await self._on_request(request)) is not None:
            response = {"subtype": "success", "response": result}
        with contextlib.suppress(ConnectionError):
            await self._process.send({"type": "control_response", "response": response | {"request_id": name}})
        self._requests.pop(name, None)


def _control_request(name: str, subtype: str, fields: Json) -> Json:
    return {"type": "control_request", "request_id": name, "request": {"subtype": subtype, **fields}}
