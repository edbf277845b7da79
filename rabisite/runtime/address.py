"""Where this site listens, as the running server and other commands on its data need to know."""

import asyncio
import ipaddress
import os
from pathlib import Path
from urllib.parse import urlsplit

from django.conf import settings

from rabisite.runtime import cleaning
from rabisite.runtime.offloading import in_thread

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8791

_CHECK_SECONDS = 10

_own: str | None = None


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def announce(host: str, port: int) -> None:
    """Record that this process serves on `host` and `port`."""
    global _own
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    _own = cleaning.join_origin("http", reachable, port)
    file().write_text(_own, encoding="utf-8")


async def keep_current() -> None:
    """Of several processes, commands find the one that holds the lease, since that one is alive."""
    while True:
        if own() != await in_thread(_recorded):
            await in_thread(file().write_text, own(), encoding="utf-8")
        await asyncio.sleep(_CHECK_SECONDS)


def own() -> str:
    """The origin at which this machine reaches the site: this process, else the last one that served."""
    return _own or _recorded()


def leads_here(origin: str) -> bool:
    """Whether it is this site's, under any name for this machine."""
    given = urlsplit(origin)
    return origin in (own(), public()) or (is_loopback(given.hostname or "") and given.port == urlsplit(own()).port)


def _recorded() -> str:
    try:
        return file().read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return cleaning.join_origin("http", DEFAULT_HOST, DEFAULT_PORT)


def public() -> str:
    """The origin that a proxy in front of the site has, or an empty text."""
    return cleaning.origin(os.environ.get("RABISITE_PUBLIC_URL", ""))


def file() -> Path:
    return Path(settings.DATA_DIR, "address")
