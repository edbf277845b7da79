"""As much of MCP over stdio as a server of tools needs.

Every terminal keeps one server alive, and importing the official SDK takes about 50 MB.
The tests hold this to the SDK's own client, in each version of the protocol.
"""

import json
import sys
import threading
from collections.abc import Callable
from typing import Any, Protocol

Json = dict[str, Any]

# A client of these opens with `initialize`.
HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
# A client of these names itself and its version in the `_meta` of each request.
STATELESS_VERSIONS = ("2026-07-28",)

_PREFIX = "io.modelcontextprotocol/"
_CAPABILITIES = {"tools": {"listChanged": False}}
_NOT_CACHED = {"cacheScope": "private", "ttlMs": 0}
_NO_METHOD, _BAD_PARAMS, _INTERNAL, _BAD_VERSION = -32601, -32602, -32603, -32022


class Call(Protocol):
    def run(self) -> Json:
        """The tool's result. It runs in a thread of its own."""

    def cancel(self) -> None:
        """Makes `run` return soon."""


class _Refusal(Exception):
    def __init__(self, code: int, message: str, **more: Any) -> None:
        self.error = {"code": code, "message": message, **more}


class Server:
    """`prepare` takes a tool's name, its arguments, the call's `_meta` and the client's name."""

    def __init__(
        self,
        identity: Json,
        instructions: str,
        tools: list[Json],
        prepare: Callable[[str, Json, Json, str], Call],
    ) -> None:
        self._identity = identity
        self._about = {"capabilities": _CAPABILITIES, "instructions": instructions}
        self._tools = tools
        self._prepare = prepare
        self._client = ""
        self._calls: dict[int | str, Call] = {}
        self._writing = threading.Lock()

    def serve(self) -> None:
        """Returns when the client closes the input."""
        for line in sys.stdin.buffer:
            try:
                message = json.loads(line.decode(errors="replace"))
            except (ValueError, RecursionError):
                continue  # It has no id to answer to.
            if isinstance(message, dict):
                self._take(message)
        for request_id in list(self._calls):
            self._cancel(request_id)

    def _take(self, message: Json) -> None:
        method, request_id = message.get("method"), message.get("id")
        params = _object(message.get("params"))
        if method == "notifications/cancelled":
            self._cancel(params.get("requestId"))
        elif isinstance(method, str) and isinstance(request_id, int | str):
            try:
                self._answer(request_id, method, params)
            except _Refusal as refusal:
                self._write(request_id, error=refusal.error)

    def _answer(self, request_id: int | str, method: str, params: Json) -> None:
        meta = _object(params.get("_meta"))
        client, stamp, caching = self._client, {}, {}
        if method != "initialize" and _is_stateless(meta):
            client = _name_in(meta.get(f"{_PREFIX}clientInfo"))
            identity = {f"{_PREFIX}serverInfo": self._identity}
            stamp = {"resultType": "complete", "_meta": identity}
            caching = _NOT_CACHED
        if method == "tools/call":
            call = self._prepare(*_tool_in(params), meta, client)
            self._calls[request_id] = call
            work = (request_id, call, stamp)
            threading.Thread(target=self._run, args=work, daemon=True).start()
            return
        result: Json
        if method == "initialize":
            result = self._greet(params)
        elif method == "server/discover" and stamp:
            result = self._about | caching | {"supportedVersions": STATELESS_VERSIONS}
        elif method == "tools/list":
            result = {"tools": self._tools, **caching}
        elif method == "ping":
            result = {}
        else:
            raise _Refusal(_NO_METHOD, "Method not found", data=method)
        self._write(request_id, result=result | stamp)

    def _greet(self, params: Json) -> Json:
        self._client = _name_in(params.get("clientInfo"))
        version = params.get("protocolVersion")
        if version not in HANDSHAKE_VERSIONS:
            version = HANDSHAKE_VERSIONS[-1]
        return self._about | {"protocolVersion": version, "serverInfo": self._identity}

    def _run(self, request_id: int | str, call: Call, stamp: Json) -> None:
        try:
            outcome = {"result": call.run() | stamp}
        except Exception as error:  # Without an answer, the client would wait for good.
            outcome = {"error": {"code": _INTERNAL, "message": repr(error)}}
        if self._calls.pop(request_id, None):  # A cancelled call gets no answer.
            self._write(request_id, **outcome)

    def _cancel(self, request_id: object) -> None:
        if not isinstance(request_id, int | str):
            return
        if call := self._calls.pop(request_id, None):
            call.cancel()

    def _write(self, request_id: int | str, **outcome: Json) -> None:
        line = json.dumps({"jsonrpc": "2.0", "id": request_id, **outcome})
        with self._writing:
            sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.buffer.flush()


def _is_stateless(meta: Json) -> bool:
    version = meta.get(f"{_PREFIX}protocolVersion")
    if version is None:
        return False
    if version not in STATELESS_VERSIONS:
        versions = {"supported": STATELESS_VERSIONS, "requested": version}
        raise _Refusal(_BAD_VERSION, "Unsupported protocol version", data=versions)
    return True


def _tool_in(params: Json) -> tuple[str, Json]:
    name, arguments = params.get("name"), params.get("arguments")
    if not isinstance(name, str) or not isinstance(arguments, dict | None):
        raise _Refusal(_BAD_PARAMS, "A call needs a name, and an object of arguments.")
    return name, arguments or {}


def _name_in(client: object) -> str:
    return str(_object(client).get("name", ""))


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
