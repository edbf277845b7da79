"""An httpx client for the site, for `rabisite mcp` and the commands. Hooks have `posting.py`, which starts faster."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import httpx

from rabisite.clients import proofs
from rabisite.runtime import proxies

_PROOF_SECONDS = 10


@contextlib.asynccontextmanager
async def opened(origin: str, token: str, seconds: float) -> AsyncIterator[httpx.AsyncClient]:
    """A client that sends the token. Raises `proofs.Stranger` if what answers at `origin` is not the token's site."""
    async with await asyncio.to_thread(_client_for, origin, seconds) as client:
        if proofs.is_needed_for(origin):
            challenge = proofs.Challenge(origin, token)
            try:
                answer = await client.get(challenge.path, timeout=_PROOF_SECONDS)
            except httpx.TransportError as error:  # However it failed, nothing has been sent.
                raise httpx.ConnectError(str(error) or type(error).__name__) from None
            challenge.check(answer.content)
            client.event_hooks["request"].append(_keep_to_the_connection)
        client.headers["Authorization"] = f"Bearer {token}"
        yield client


def _client_for(origin: str, seconds: float) -> httpx.AsyncClient:
    if proofs.is_needed_for(origin):  # A proxy could read the token.
        return httpx.AsyncClient(base_url=origin, trust_env=False, timeout=seconds)
    return proxies.new_client(origin, base_url=origin, verify=httpx.create_ssl_context(), timeout=seconds)


async def _keep_to_the_connection(request: httpx.Request) -> None:
    """The proof holds for one connection. httpx would silently open another when that has closed."""

    async def trace(event: str, details: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.started":
            raise proofs.Stranger

    request.extensions["trace"] = trace
