"""The one gate in front of every route, static file and WebSocket."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

from django.conf import settings
from django.db import Error
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext as _

from rabisite.access import audience, callers, headers, policy, roles, tickets
from rabisite.access.roles import Caller, Role
from rabisite.clients import proofs
from rabisite.runtime import outages, preferences, rawhttp, tasks
from rabisite.runtime.rawhttp import App, Message, Receive, Scope, Send

Screen = Callable[[Scope], App | None]

RECHECK_SECONDS = 20

logger = logging.getLogger(__name__)

_OPEN = ("/healthz", "/sign-in/", "/admin/login/", proofs.PATH)
_MARK = policy.MARK_HEADER.lower().encode()
_FORWARDED = {b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip", b"via"}


@dataclass(frozen=True)
class Denial:
    status: int
    message: str


class Guard:
    """`screens` holds stricter checks for single routes. Each returns the app that answers a refused request."""

    def __init__(self, app: App, exposure: policy.Exposure, screens: Mapping[str, Screen] | None = None) -> None:
        self.app = app
        self.exposure = exposure
        self.screens = screens or {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # daphne takes this from a request header, and Django would then route another path than the one judged here.
        scope["root_path"] = ""
        is_http, is_forwarded = scope["type"] == "http", any(name in _FORWARDED for name, _ in scope["headers"])
        if is_forwarded and (public := self.exposure.public_origin):  # The proxy may have put its own Host.
            others = [each for each in scope["headers"] if each[0] != b"host"]
            scope["headers"] = [(b"host", public.partition("://")[2].encode()), *others]
        if is_http and (screen := self.screens.get(scope["path"])) and (refuse := screen(scope)):
            await refuse(scope, receive, send)
            return
        origin = self.exposure.origin_of(rawhttp.header(scope, b"host") or "")
        if origin is None:
            message = "This site does not answer to that Host. Behind a proxy, start it with --public-url."
            await _refuse(scope, send, Denial(400, message))
        else:
            scope["rabisite.origin"] = origin
            if is_http and origin.startswith("https"):
                scope["scheme"] = "https"
            await self._serve(scope, receive, headers.with_safe_headers(scope, send, origin) if is_http else send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_begun = False

        async def sending(message: Message) -> None:
            nonlocal has_begun
            has_begun = True
            await send(message)

        try:
            await self._pass(scope, receive, sending)
        except (Error, OSError) as error:
            with _in_language_of(scope):
                outage = outages.explain(error)
            if not outage or has_begun:
                raise
            logger.exception("A request failed.")
            await _refuse(scope, send, Denial(503, outage))

    async def _pass(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal, caller = _judge(scope, rawhttp.origin(scope)), None
        if refusal is None and not is_open_to_all(scope):
            caller = scope[callers.KEY] = await callers.identify(scope, await tickets.take_from(scope))
            refusal = _lacking(scope, caller)
            if caller is None and rawhttp.header(scope, b"sec-fetch-dest") == "iframe" and scope["method"] == "GET":
                refusal = None
                _lead_to_sign_in(scope)
        if refusal is None and scope["type"] == "http":
            receive, refusal = await _within_limit(scope, receive)
        if refusal:
            await _refuse(scope, send, refusal)
            return
        with audience.of(is_owner=bool(caller and caller.is_owner)):
            if caller and _may_stay_open(scope):
                await tasks.race(self.app(scope, receive, send), _until_revoked(scope, send))
            else:
                await self.app(scope, receive, send)


def _may_stay_open(scope: Scope) -> bool:
    """A socket or a stream of events may outlive its caller's sign-in by days."""
    return bool(scope["type"] == "websocket" or scope["path"].endswith("events"))


def is_open_to_all(scope: Scope) -> bool:
    path = scope["path"]
    if scope["type"] == "websocket":
        return bool(path == policy.BRIDGE_PATH)
    return path in _OPEN or path.startswith(settings.STATIC_URL)


def _judge(scope: Scope, origin: str) -> Denial | None:
    method = scope.get("method", "CONNECT")  # A WebSocket can write, so it is judged as a write.
    sent_from = rawhttp.header(scope, b"origin")
    if policy.is_foreign(method, origin, sent_from, rawhttp.header(scope, b"sec-fetch-site")):
        return Denial(403, "Refused: this request came from another site (Origin or Sec-Fetch-Site).")
    if rawhttp.header(scope, _MARK) is not None and not policy.is_manager_path(scope["path"]):
        return Denial(403, "Refused: a Manager client may reach only the Manager's routes.")
    if scope["query_string"].count(b"&") >= 1000:
        return Denial(400, "The query has over 1,000 parameters.")
    return None


def _lacking(scope: Scope, caller: Caller | None) -> Denial | None:
    with _in_language_of(scope):
        if caller is None:
            return Denial(
                401,
                _(
                    "Every caller needs a sign-in or a token, on this machine too. In a browser, open the link that "
                    "`rabisite login` prints. For a program, run `rabisite token NAME`, and send the header "
                    "`Authorization: Bearer TOKEN`. See docs/changelog.md."
                ),
            )
        method = scope.get("method", "GET")
        if caller.frame_key and not roles.is_for_frames(scope["path"]):
            return Denial(403, _("This cannot be opened in the sidebar. Open rabisite in a tab of its own."))
        if caller.is_agent:
            if roles.is_for_agents(method, scope["path"]):
                return None
            return Denial(403, _("This is for people. It needs another token than an agent's."))
        needed = roles.needed(method, scope["path"], rawhttp.query(scope).get("action", ""))
        if caller.role >= needed:
            return None
        only = _("Only an admin can change this.") if needed == Role.ADMIN else _("You can read here, but not change.")
        return Denial(403, only)


async def _until_revoked(scope: Scope, send: Send) -> None:
    while True:
        await asyncio.sleep(RECHECK_SECONDS)
        with contextlib.suppress(Error):
            if await callers.identify(scope) is None:
                break
    await send({"type": "websocket.close" if scope["type"] == "websocket" else "http.response.body"})


async def _within_limit(scope: Scope, receive: Receive) -> tuple[Receive, Denial | None]:
    """Take in the whole body, which daphne already holds, and hand it on only if it is small enough."""
    limit = policy.body_limit(scope["path"], rawhttp.header(scope, b"content-type") or "")
    held: list[Message] = []
    size = 0
    while not held or held[-1].get("more_body"):
        held.append(await receive())
        size += len(held[-1].get("body", b""))
        if size > limit:
            return receive, Denial(413, f"The request is larger than the limit of {limit // policy.MIB} MiB.")
    held.reverse()

    async def replay() -> Message:
        return held.pop() if held else await receive()

    return replay, None


async def _refuse(scope: Scope, send: Send, refusal: Denial) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
    elif refusal.status == 401 and "text/html" in (rawhttp.header(scope, b"accept") or ""):
        await rawhttp.reply(send, 303, b"", b"text/plain", [(b"location", _sign_in_url(scope).encode())])
    elif refusal.status == 503 and "text/html" in (rawhttp.header(scope, b"accept") or ""):
        await rawhttp.reply(send, 503, refusal.message.encode(), b"text/plain; charset=utf-8")
    else:
        state = "unknown" if refusal.status == 503 else "not_started"
        await rawhttp.reply_json(send, refusal.status, {"code": -1, "message": refusal.message, "commitState": state})


def _lead_to_sign_in(scope: Scope) -> None:
    """At the frame's own address. A redirect would drop `history.state`, where a frame without storage has drafts."""
    path, _mark, query = _sign_in_url(scope).partition("?")
    scope.update(path=path, raw_path=path.encode(), query_string=query.encode())


def _sign_in_url(scope: Scope) -> str:
    """The sign-in page, in the look of the page that was asked for, and leading back to it."""
    query = rawhttp.query(scope)
    wanted = scope["path"] + (f"?{query.urlencode()}" if query else "")
    kept = {name: query[name] for name in ("embed", "lang", "theme") if name in query}
    return reverse("sign-in") + (f"?{urlencode({**kept, 'next': wanted})}" if wanted != "/" else "")


def _in_language_of(scope: Scope) -> translation.override:
    return translation.override(preferences.language_of((rawhttp.header(scope, b"accept-language") or "")[:2]) or "en")
