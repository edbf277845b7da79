"""How a command reaches the site that runs on its data folder."""

import asyncio
from collections.abc import Sequence
from typing import Any

import httpx

from rabisite.access import policy
from rabisite.clients import proofs, site_client
from rabisite.runtime import address
from rabisite.runtime.datadir import StartError


class NotRunning(StartError):
    """Nothing was sent."""


async def ask(method: str, path: str, seconds: float, **request: Any) -> httpx.Response:
    """As the owner. After an `httpx.HTTPError`, the site may have acted."""
    try:
        async with site_client.opened(address.own(), policy.command_token(), seconds) as client:
            return await client.request(method, path, **request)
    except proofs.Stranger:
        raise NotRunning(
            f"The site is not running: another program answers at {address.own()}. Start it with `rabisite serve`."
        ) from None
    except httpx.ConnectError:
        raise NotRunning("The site is not running. Start it with `rabisite serve`.") from None


def post(path: str, seconds: float, **request: Any) -> httpx.Response:
    return asyncio.run(ask("POST", path, seconds, **request))


def post_form(path: str, seconds: float, fields: dict[str, Any], files: Sequence[Any] = ()) -> dict[str, Any]:
    """A form of the site's pages. The answer to one that is refused has a `message`."""
    headers = {"Accept": "application/json"}
    response = post(path, seconds, params={"lang": "en"}, data=fields, files=files, headers=headers)
    if not response.headers.get("content-type", "").startswith("application/json"):
        raise StartError(f"The site refused this (HTTP {response.status_code}). See `rabisite doctor`.")
    return dict(response.json())


async def absence() -> str:
    """Why the site does not answer. Empty if it does."""
    try:
        await ask("GET", "/healthz", 5)
    except (NotRunning, httpx.HTTPError) as error:
        return str(error) or "The site does not answer."
    return ""
