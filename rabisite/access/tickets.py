"""The one-time link with which a host opens a frame.

A frame may get no cookies, and its first request can carry no header. So its address has a ticket, which stands for
the frame's key. The page then keeps that key in memory.
"""

import secrets

from rabisite.runtime import rawhttp, versions
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.rawhttp import Scope

PARAMETER = "ticket"

_SECONDS = 60
_LENGTH = 32


async def issue(frame_key: str) -> str:
    ticket = secrets.token_hex(_LENGTH // 2)
    await in_thread(versions.store().set, _name_of(ticket), frame_key, _SECONDS)
    return ticket


async def take_from(scope: Scope) -> str:
    """The key that the request's ticket stood for. The ticket leaves the query, so that no page repeats it."""
    if PARAMETER.encode() not in scope["query_string"]:
        return ""
    query = rawhttp.query(scope).copy()
    ticket = query.get(PARAMETER, "")
    if not (len(ticket) == _LENGTH and ticket.isalnum()):
        return ""
    del query[PARAMETER]
    scope["query_string"] = query.urlencode().encode()
    return await in_thread(_use_up, _name_of(ticket))


def _use_up(name: str) -> str:
    frame_key = versions.store().get(name, "")
    return str(frame_key) if versions.store().delete(name) else ""


def _name_of(ticket: str) -> str:
    return f"ticket-{ticket}"
