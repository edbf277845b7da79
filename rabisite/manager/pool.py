"""Kept-alive connections that survive cancellation.

When a request is cancelled while it connects or closes, httpx's own pool keeps the connection, counted as
busy, for ever; enough of those and no request gets a turn. So each request borrows a client of one
connection to itself, and a client whose request did not end normally is closed whole.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from weakref import WeakKeyDictionary

import httpx

from rabisite.access import policy

_KEPT = 8
_certificates = cache(httpx.create_ssl_context)  # Loading them is nearly all that a client costs.


@dataclass
class _Pool:
    idle: list[httpx.AsyncClient] = field(default_factory=list)
    closing: set[asyncio.Task[None]] = field(default_factory=set)

    def discard(self, client: httpx.AsyncClient) -> None:
        # In a task of its own, which a second cancellation cannot interrupt.
        task = asyncio.create_task(client.aclose())
        self.closing.add(task)
        task.add_done_callback(self.closing.discard)


_pools: WeakKeyDictionary[asyncio.AbstractEventLoop, _Pool] = WeakKeyDictionary()


@contextlib.contextmanager
def borrow() -> Iterator[httpx.AsyncClient]:
    pool = _pools.setdefault(asyncio.get_running_loop(), _Pool())
    client = pool.idle.pop() if pool.idle else _new_client()
    try:
        yield client
    except BaseException:
        pool.discard(client)
        raise
    pool.idle.append(client)
    if len(pool.idle) > _KEPT:
        pool.discard(pool.idle.pop(0))


async def close_pool() -> None:
    pool = _pools.pop(asyncio.get_running_loop(), _Pool())
    await asyncio.gather(*pool.closing, *(client.aclose() for client in pool.idle))


def _new_client() -> httpx.AsyncClient:
    return httpx.AsyncClient(
        verify=_certificates(trust_env=False),
        trust_env=False,  # HTTP_PROXY would apply to loopback too.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
        headers={"Accept-Encoding": "identity", policy.MARK_HEADER: "manager"},
        # Well under the 5 s after which Rabi closes an idle connection, so that no write races that.
        limits=httpx.Limits(max_connections=1, keepalive_expiry=2),
        timeout=None,  # httpx times each read; callers time the whole exchange.
    )
