"""A client for one request to an address that the owner has set."""

import asyncio
from functools import cache

import httpx

from rabisite.runtime import address

_certificates = cache(httpx.create_ssl_context)


async def client_for(url: str) -> httpx.AsyncClient:
    """Not shared, because httpx's pool does not survive cancellation. The caller times the whole exchange."""
    is_remote = not address.is_loopback(httpx.URL(url).host)  # Only then does a proxy apply.
    return httpx.AsyncClient(verify=await asyncio.to_thread(_certificates), trust_env=is_remote, timeout=None)
