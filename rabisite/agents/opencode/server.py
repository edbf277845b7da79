"""The HTTP server inside a run's process."""

import contextlib
import json
import secrets
import socket
from collections.abc import AsyncIterator
from typing import Any

import httpx

from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault

_LOOPBACK = "127.0.0.1"
_USER = "opencode"
_DATA = b"data:"


class Server:
    def __init__(self, folder: str) -> None:
        self._port = _free_port()
        # Without one, any program on the machine could run commands through it.
        self._password = secrets.token_urlsafe()
        self._http = httpx.AsyncClient(
            base_url=f"http://{_LOOPBACK}:{self._port}",
            params={"directory": folder},
            auth=(_USER, self._password),
            trust_env=False,
            verify=False,  # It speaks no TLS, and loading the certificates is slow.
            timeout=None,  # A prompt is answered when its turn ends.
            # OpenCode closes an idle connection after 5 s, so we drop it sooner. The two counts are httpx's defaults.
            limits=httpx.Limits(max_connections=100, max_keepalive_connections=20, keepalive_expiry=2),
        )

    def arguments(self) -> list[str]:
        return ["--hostname", _LOOPBACK, "--port", str(self._port)]

    def variables(self) -> dict[str, str]:
        return {
            "OPENCODE_SERVER_USERNAME": _USER,
            "OPENCODE_SERVER_PASSWORD": self._password,
        }

    async def get(self, path: str, **query: int) -> Any:
        return await self._call("GET", path, query, None)

    async def post(self, path: str, body: Json) -> Any:
        return await self._call("POST", path, {}, body)

    async def events(self) -> AsyncIterator[Json]:
        """The first says that it is connected. They end only with a `ConnectionError`."""
        unread = b""
        with contextlib.suppress(httpx.TransportError):
            async with self._http.stream("GET", "/event") as response:
                # httpx would also end a line at U+2028, which JSON holds as it is.
                async for chunk in response.aiter_bytes():
                    *lines, unread = (unread + chunk).split(b"\n")
                    for line in lines:
                        if line.startswith(_DATA):
                            yield json.loads(line.removeprefix(_DATA))
        raise ConnectionError

    async def close(self) -> None:
        await self._http.aclose()

    async def _call(self, method: str, path: str, query: Json, body: Json | None) -> Any:
        try:
            response = await self._http.request(method, path, params=query, json=body)
        except httpx.TransportError as error:
            raise ConnectionError from error
        if not response.is_success:
            raise AgentError(Fault.REFUSED, response.text)
        if not response.content:
            return None
        return response.json()


def _free_port() -> int:
    """Left to itself, OpenCode would take 4096, which the user's own server wants."""
    with socket.socket() as probe:
        probe.bind((_LOOPBACK, 0))
        return int(probe.getsockname()[1])
