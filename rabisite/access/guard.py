"""The one gate in front of every route, static file and WebSocket."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from django.conf import settings
from django.http import parse_cookie
from django.urls import reverse
from django.utils.crypto import constant_time_compare

from rabisite.access import policy, signin
from rabisite.runtime import db, rawhttp
from rabisite.runtime.rawhttp import App, Message, Receive, Scope, Send

Screen = Callable[[Scope], App | None]

_MARK = policy.MARK_HEADER.lower().encode()


@dataclass(frozen=True)
class Refusal:
    status: int
    message: str


class Guard:
    """A route may have a screen: a stricter check that comes first, and gives what answers a refused request."""

    def __init__(self, app: App, exposure: policy.Exposure, screens: Mapping[str, Screen] | None = None) -> None:
        self.app = app
        self.exposure = exposure
        self.screens = screens or {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (screen := self.screens.get(scope["path"])) and (refuse := screen(scope)):
            await refuse(scope, receive, send)
            return
        origin = self.exposure.origin_of(rawhttp.header(scope, b"host") or "")
        if origin is None:
            message = "This site does not answer to that Host. Behind a proxy, start it with --public-url."
            await _refuse(scope, send, Refusal(400, message))
            return
        scope["rabisite.origin"] = origin
        if scope["type"] == "http":
            send = _with_safe_headers(send, origin)
            if origin.startswith("https"):
                scope["scheme"] = "https"
        refusal = _judge(scope, origin)
        if refusal is None and self.exposure.needs_sign_in and not await _is_admitted(scope):
            refusal = Refusal(401, "Sign in first: run `rabisite login` and open the link that it prints.")
        if refusal is None and scope["type"] == "http":
            receive, refusal = await _within_limit(scope, receive)
        if refusal:
            await _refuse(scope, send, refusal)
        else:
            await self.app(scope, receive, send)


def _judge(scope: Scope, origin: str) -> Refusal | None:
    method = scope.get("method", "CONNECT")  # A WebSocket can write, so it is judged as a write.
    sent_from = rawhttp.header(scope, b"origin")
    if policy.is_foreign(method, origin, sent_from, rawhttp.header(scope, b"sec-fetch-site")):
        return Refusal(403, "Refused: this request came from another site (Origin or Sec-Fetch-Site).")
    if rawhttp.header(scope, _MARK) is not None and not policy.is_manager_path(scope["path"]):
        return Refusal(403, "Refused: a Manager client may reach only the Manager's routes.")
    if scope["query_string"].count(b"&") >= 1000:
        return Refusal(400, "The query has over 1,000 parameters.")
    return None


async def has_token(scope: Scope) -> bool:
    """Whether a program of the site's own made this request."""
    return constant_time_compare(rawhttp.header(scope, b"authorization") or "", f"Bearer {policy.command_token()}")


async def _is_admitted(scope: Scope) -> bool:
    path = scope["path"]
    if path in ("/healthz", reverse("sign-in"), "/admin/login/") or path.startswith(settings.STATIC_URL):
        return True
    if path == policy.BRIDGE_PATH and scope["type"] == "websocket":
        return True
    bearer = rawhttp.header(scope, b"authorization") or ""
    if policy.is_manager_path(path) and constant_time_compare(bearer, f"Bearer {policy.builtin_token()}"):
        return True
    if await has_token(scope):
        return True
    if bearer.startswith("Bearer ") and await db.read(policy.admits, bearer.removeprefix("Bearer "), path):
        return True
    key = parse_cookie(rawhttp.header(scope, b"cookie") or "").get(settings.SESSION_COOKIE_NAME)
    return bool(key) and await db.read(signin.is_signed_in, key or "")


async def _within_limit(scope: Scope, receive: Receive) -> tuple[Receive, Refusal | None]:
    """Take in the whole body, which daphne already holds, and hand it on only if it is small enough."""
    limit = policy.body_limit(scope["path"], rawhttp.header(scope, b"content-type") or "")
    held: list[Message] = []
    size = 0
    while not held or held[-1].get("more_body"):
        held.append(await receive())
        size += len(held[-1].get("body", b""))
        if size > limit:
            return receive, Refusal(413, f"The request is larger than the limit of {limit // policy.MIB} MiB.")
    held.reverse()

    async def replay() -> Message:
        return held.pop() if held else await receive()

    return replay, None


async def _refuse(scope: Scope, send: Send, refusal: Refusal) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
    elif refusal.status == 401 and "text/html" in (rawhttp.header(scope, b"accept") or ""):
        await rawhttp.reply(send, 303, b"", b"text/plain", [(b"location", reverse("sign-in").encode())])
    else:
        body = {"code": -1, "message": refusal.message, "commitState": "not_started"}
        await rawhttp.reply_json(send, refusal.status, body)


def _with_safe_headers(send: Send, origin: str) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            # A response with a policy of its own keeps both, and browsers enforce both.
            message["headers"] = [*message["headers"], *_safe_headers(origin, policy.frame_origins())]
        await send(message)

    return sending


@lru_cache(maxsize=16)
def _safe_headers(origin: str, frame_origins: str) -> list[tuple[bytes, bytes]]:
    return [
        (b"content-security-policy", policy.content_security_policy(origin, frame_origins).encode()),
        (b"x-content-type-options", b"nosniff"),
        (b"referrer-policy", b"same-origin"),
        (b"cross-origin-resource-policy", b"same-origin"),
    ]
