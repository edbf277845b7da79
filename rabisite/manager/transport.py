"""One HTTP exchange with a Manager: bounded in time and size, never redirected, never repeated."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

import httpx

from rabisite.access import policy
from rabisite.manager import decoding, pool
from rabisite.manager.errors import Cause, ManagerError, NotFound, Rejected, Unreachable

BODY_LIMIT = 32 * 1024 * 1024
# The built-in Manager's origin. No address that a user can enter has this scheme.
IN_PROCESS = "rabisite://built-in"

_in_process: list[httpx.AsyncClient] = []


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes

    @cached_property
    def json(self) -> Any:
        return decoding.parse(self.body)

    @property
    def fields(self) -> dict[str, Any]:
        """The body's top level; empty unless it is a JSON object."""
        with contextlib.suppress(ManagerError):
            if isinstance(self.json, dict):
                return self.json
        return {}

    @property
    def is_text(self) -> bool:
        kind = self.headers.get("content-type", "").partition(";")[0].strip().lower()
        return not kind or kind.startswith("text/") or kind.endswith(("json", "xml", "javascript", "form-urlencoded"))

    @property
    def may_have_changed(self) -> bool:
        """Whether a write that failed so may have taken effect. The Manager's own word outranks the HTTP status."""
        match self.fields:
            case {"commitState": state} if state is not None:
                return bool(state != "not_started")
            case {"error": {"stage": "target_delivery"}}:  # Rabi's 400 in the middle of handing a prompt over.
                return True
        return self.status >= 500

    @property
    def data(self) -> Any:
        if not isinstance(self.json, dict) or "data" not in self.json:
            raise ManagerError(Cause.BAD_SHAPE)
        return self.json["data"]

    @property
    def rejection(self) -> Rejected:
        message = self.fields.get("message")
        wait = self.headers.get("retry-after", "")
        # A proxy's or a GUI's 404 page says nothing about a plan.
        kind = NotFound if self.status == 404 and self.fields else Rejected
        seconds = int(wait[:4]) if wait.isdecimal() else None
        return kind(self.status, message if isinstance(message, str) else "", seconds)


def path_of(*segments: str) -> str:
    if any(segment in ("", ".", "..") for segment in segments):  # Servers would resolve them, even escaped.
        raise Unreachable(Cause.BAD_ID)
    return "".join("/" + quote(segment, safe="") for segment in segments)


@contextlib.contextmanager
def _named_failures() -> Iterator[None]:
    try:
        yield
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL):
        raise Unreachable(Cause.NO_CONNECTION) from None
    except (TimeoutError, httpx.TimeoutException):
        raise ManagerError(Cause.TIMEOUT) from None
    except httpx.HTTPError:
        raise ManagerError(Cause.BROKEN_CONNECTION) from None


def serve_in_process(transport: httpx.AsyncBaseTransport) -> None:
    """The built-in Manager calls this once. Requests for `IN_PROCESS` then reach it without a socket."""
    _in_process.append(httpx.AsyncClient(transport=transport, trust_env=False))


@contextlib.asynccontextmanager
async def stream(method: str, url: str, **request: Any) -> AsyncIterator[httpx.Response]:
    lender = contextlib.nullcontext(_in_process[0]) if url.startswith(IN_PROCESS) else pool.borrow()
    with _named_failures(), lender as client:
        async with client.stream(method, url, **request) as response:
            if 300 <= response.status_code < 400 and response.status_code != 304:
                raise ManagerError(Cause.REDIRECT)
            if response.headers.get("content-encoding", "identity").lower() != "identity":
                raise ManagerError(Cause.COMPRESSED)
            yield response


async def exchange(method: str, url: str, seconds: float, **request: Any) -> Reply:
    body = bytearray()
    with _named_failures():
        async with asyncio.timeout(seconds), stream(method, url, **request) as response:
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > BODY_LIMIT:
                    raise ManagerError(Cause.TOO_LARGE, f"{BODY_LIMIT // policy.MIB} MiB")
    return Reply(response.status_code, response.headers, bytes(body))
