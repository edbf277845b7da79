"""A short visit to the server that Codex's terminals share.

It puts each request to every client, and the first answer counts.
The site never stays connected, because a client keeps a session from ending.
"""

import asyncio
import contextlib
import itertools
import os
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from rabisite import __version__, manager
from rabisite.manager import wire
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault

_SOCKET = "app-server-control/app-server-control.sock"
_VISIT_SECONDS = 8
_REPLAY_SECONDS = 1
_FRAME_LIMIT = 16 * 1024 * 1024


class CodexServer:
    def __init__(self, socket: Any, thread_id: str) -> None:
        self._socket, self._thread_id, self._numbers = socket, thread_id, itertools.count(1)
        self._results: dict[str, Json] = {}
        self._pending: dict[Any, Json] = {}
        self.thread: Json = {}

    async def call(self, method: str, **params: Any) -> Json:
        name = f"rabisite-{next(self._numbers)}"
        await self._socket.send(wire.dump({"id": name, "method": method, "params": params}))
        await self._read_until(lambda: name in self._results)
        frame = self._results.pop(name)
        if "error" in frame:
            raise AgentError(Fault.REFUSED, str(frame["error"].get("message")))
        return dict(frame["result"])

    async def act(self, method: str, **params: Any) -> Json:
        return await self.call(method, threadId=self._thread_id, **params)

    async def greet(self) -> None:
        client = {"name": "rabisite", "version": __version__}
        await self.call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        await self._socket.send(wire.dump({"method": "initialized"}))
        self.thread = (await self.act("thread/read"))["thread"]

    @property
    def status(self) -> str:
        """notLoaded, idle, active, waiting or systemError."""
        if self.thread["status"].get("activeFlags"):
            return "waiting"
        return str(self.thread["status"]["type"])

    async def pending(self) -> list[Json]:
        """The server repeats its open requests to a client that joins the thread."""
        if self.status != "waiting":  # Joining one that is not loaded would load it.
            return []
        await self.act("thread/resume", excludeTurns=True)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_REPLAY_SECONDS):
                await self._read_until(lambda: bool(self._pending))
        await self.act("thread/read")  # Any further ones arrive ahead of this answer.
        return list(self._pending.values())

    async def respond(self, request: Json, result: Json) -> None:
        if request["id"] not in self._pending:
            raise AgentError(Fault.ANSWERED)
        await self._socket.send(wire.dump({"id": request["id"], "result": result}))
        await self._read_until(lambda: request["id"] not in self._pending)

    async def _read_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            match manager.parse_json(await self._socket.recv(decode=False)):
                case {"method": "serverRequest/resolved", "params": {"requestId": request_id}}:
                    self._pending.pop(request_id, None)
                case {"method": _, "id": request_id, "params": {"threadId": self._thread_id}} as request:
                    self._pending[request_id] = request
                case {"id": str(name)} as frame if "method" not in frame:
                    self._results[name] = frame


@contextlib.asynccontextmanager
async def visit(home: Path, thread_id: str) -> AsyncIterator[CodexServer]:
    from websockets.asyncio.client import unix_connect
    from websockets.exceptions import WebSocketException

    # The link leads to a short path, as a socket needs.
    path = await in_thread(os.path.realpath, home / _SOCKET)
    try:
        socket = await unix_connect(path, compression=None, max_size=_FRAME_LIMIT, open_timeout=2, close_timeout=1)
    except (OSError, WebSocketException):
        raise AgentError(Fault.AWAY) from None
    try:
        async with asyncio.timeout(_VISIT_SECONDS):
            server = CodexServer(socket, thread_id)
            await server.greet()
            yield server
    except TimeoutError:
        raise AgentError(Fault.TIMEOUT) from None
    except (OSError, WebSocketException):
        raise AgentError(Fault.GONE) from None
    except (LookupError, TypeError, AttributeError, manager.ManagerError):
        raise AgentError(Fault.BAD_SHAPE) from None
    finally:
        await socket.close()
