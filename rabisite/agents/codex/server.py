"""A short visit to the server that Codex's terminals share.

It puts each request to every client, and the first answer counts.
The site never stays connected, because a client keeps a session from ending.
"""

import asyncio
import contextlib
import itertools
import os
import socket as sockets
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Any

from rabisite import __version__, manager
from rabisite.agents.codex import requests
from rabisite.agents.codex.threads import Thread
from rabisite.agents.shared.records import blocks_in, object_at
from rabisite.manager import wire
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault

GREETING: Json = {"clientInfo": {"name": "rabisite", "version": __version__}, "capabilities": {"experimentalApi": True}}

_SOCKET = "app-server-control/app-server-control.sock"
_VISIT_SECONDS = 8
_REPLAY_SECONDS = 1
_FRAME_LIMIT = 128 * 1024 * 1024  # One frame can hold a whole turn.


class CodexServer:
    def __init__(self, socket: Any) -> None:
        self._socket, self._numbers = socket, itertools.count(1)
        self._results: dict[str, Json] = {}
        self._pending: dict[Any, Json] = {}

    def thread(self, thread_id: str) -> Thread:
        return Thread(self.call, thread_id)

    async def call(self, method: str, **params: Any) -> Json:
        name = f"rabisite-{next(self._numbers)}"
        await self._socket.send(wire.dump({"id": name, "method": method, "params": params}))
        await self._read_until(lambda: name in self._results)
        frame = self._results.pop(name)
        if "error" in frame:
            raise AgentError(Fault.REFUSED, str(frame["error"].get("message")))
        return dict(frame["result"])

    async def greet(self) -> None:
        await self.call("initialize", **GREETING)
        await self._socket.send(wire.dump({"method": "initialized"}))

    async def running_turn(self, thread: Thread, *, with_items: bool = False) -> Json:
        """Empty if there is none. Only a client that joins a thread is told of the items that are under way."""
        page = {"limit": 1, "itemsView": "full" if with_items else "notLoaded"}
        joined = await thread.act("thread/resume", excludeTurns=True, initialTurnsPage=page)
        turns = blocks_in(object_at(joined, "initialTurnsPage").get("data"))
        return next((each for each in turns if each["status"] == "inProgress"), {})

    async def pending(self, thread: Thread) -> list[Json]:
        """Of a thread that waits. The server repeats its open requests to a client that joins it."""

        def its_own() -> list[Json]:
            return [each for each in self._pending.values() if each["params"].get("threadId") == thread.id]

        await thread.act("thread/resume", excludeTurns=True)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_REPLAY_SECONDS):
                await self._read_until(lambda: bool(its_own()))
        await thread.read()  # Any further ones arrive ahead of this answer.
        return its_own()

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
                case {"method": method, "id": request_id, "params": {}} as request if method in requests.FOR_A_PERSON:
                    self._pending[request_id] = request
                case {"id": str(name)} as frame if "method" not in frame:
                    self._results[name] = frame


def _is_in(home: Path) -> bool:
    """Whether one may be running for this config folder."""
    return hasattr(sockets, "AF_UNIX") and (home / _SOCKET).exists()


@contextlib.asynccontextmanager
async def visit(home: Path) -> AsyncIterator[CodexServer]:
    from websockets.asyncio.client import unix_connect
    from websockets.exceptions import WebSocketException

    if not await in_thread(_is_in, home):
        raise AgentError(Fault.AWAY)
    # The link leads to a short path, as a socket needs.
    path = await in_thread(os.path.realpath, home / _SOCKET)
    options: Json = {"compression": None, "max_size": _FRAME_LIMIT, "open_timeout": _VISIT_SECONDS, "close_timeout": 1}
    try:
        socket = await unix_connect(path, **options)
    except (OSError, WebSocketException):
        raise AgentError(Fault.AWAY) from None
    try:
        async with asyncio.timeout(_VISIT_SECONDS):
            server = CodexServer(socket)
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
