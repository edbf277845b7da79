"""A site on another machine, as `--url` and `--token` name it."""

import asyncio
from dataclasses import dataclass

import httpx
from django.core.exceptions import ValidationError

from rabisite.runtime import outbound, typed
from rabisite.runtime.datadir import StartError


@dataclass(frozen=True)
class Site:
    origin: str
    token: str


def checked(url: str | None, token: str | None) -> Site | None:
    """None for this machine's own site. Nothing is installed for one that would not let it in."""
    if not (url or token):
        return None
    try:
        site = Site(typed.origin(url or ""), typed.narrow(typed.path(token or "")))
    except ValidationError as error:
        raise StartError(f"--url: {error.messages[0]}") from None
    if not (site.origin and site.token.isascii() and site.token.isprintable() and site.token):
        raise StartError("Give --url together with --token, which `rabisite token NAME` prints on that site's machine.")
    try:
        status = asyncio.run(_status_at(site))
    except httpx.HTTPError as error:
        raise StartError(f"{site.origin} cannot be reached ({error}).") from None
    if status != 200:
        raise StartError(
            f"{site.origin} answers with HTTP {status}. The token must be an operator's or an admin's there."
        )
    return site


async def _status_at(site: Site) -> int:
    """Of a request that needs an operator's token, and changes nothing."""
    async with await outbound.client_for(site.origin) as client:
        headers = {"Authorization": f"Bearer {site.token}"}
        return (await client.post(f"{site.origin}/agent/received", headers=headers, timeout=15)).status_code
