"""A client for one request to an address that the owner has set."""

from functools import cache

import httpx

from rabisite.runtime import proxies
from rabisite.runtime.offloading import in_thread

_certificates = cache(httpx.create_ssl_context)


async def client_for(url: str) -> httpx.AsyncClient:
    """Not shared, because httpx's pool does not survive cancellation. The caller times the whole exchange."""
    return await in_thread(lambda: proxies.new_client(url, verify=_certificates(), timeout=None))
