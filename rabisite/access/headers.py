"""What the guard adds to every answer."""

import re
from functools import lru_cache

from django.conf import settings

from rabisite.access import policy
from rabisite.runtime import rawhttp
from rabisite.runtime.rawhttp import Message, Scope, Send

_SAME_SITE = re.compile(rb"; SameSite=\w+", re.IGNORECASE)
_FOR_ALL = [(b"x-content-type-options", b"nosniff"), (b"cross-origin-resource-policy", b"same-origin")]


def with_safe_headers(scope: Scope, send: Send, origin: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            own = [
                (name, _cookie(scope, origin, value) if name.lower() == b"set-cookie" else value)
                for name, value in message["headers"]
            ]
            # A response with a policy of its own keeps both, and browsers enforce both.
            message["headers"] = [*own, *_FOR_ALL]
            if not _is_part_of_a_page(scope["path"], message["status"]):
                message["headers"] += _for_pages(origin, policy.frame_origins())
        await send(message)

    return sending


def _is_part_of_a_page(path: str, status: int) -> bool:
    """A script or a style sheet obeys the policy of its page. A worker has its own, as has an SVG that is opened."""
    if status not in (200, 304) or not path.startswith(settings.STATIC_URL):
        return False
    return path.endswith((".css", ".js")) and not path.endswith("worker.js")


def _cookie(scope: Scope, origin: str, cookie: bytes) -> bytes:
    """In another site's frame a browser keeps only a partitioned cookie, and sends it to that frame alone."""
    # Browsers send this header only where they also accept Secure cookies.
    if rawhttp.header(scope, b"sec-fetch-dest") == "iframe":
        return _SAME_SITE.sub(b"", cookie) + b"; SameSite=None; Secure; Partitioned"
    return cookie + b"; Secure" if origin.startswith("https") else cookie


@lru_cache(maxsize=16)
def _for_pages(origin: str, frame_origins: str) -> list[tuple[bytes, bytes]]:
    return [
        (b"content-security-policy", policy.content_security_policy(origin, frame_origins).encode()),
        (b"referrer-policy", b"same-origin"),
    ]
