"""`/api/dsh-session-recap`, in the reference plugin's shapes and behind its boundary."""

import asyncio
import re
from typing import Any

import msgspec
from django.http import QueryDict
from django.utils import timezone

from rabisite.runtime import db, rawhttp
from rabisite.runtime.rawhttp import App, Headers, Receive, Scope, Send
from rabisite.sessions import catalogue
from recap import config, generation, presence, sidecars
from recap.errors import RecapError

_ID_LIMIT = 256
_PEERS = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::[0-9]{1,5})?")
# The guard has not added this header yet when a screen answers.
_NOSNIFF = (b"x-content-type-options", b"nosniff")


def screen(scope: Scope) -> App | None:
    """However far the site is open, this route is for this machine and for its own origin alone."""
    method = scope["method"]
    if method not in ("GET", "HEAD", "POST"):
        return _refusal(405, b"", [(b"allow", b"GET, HEAD, POST")])
    host, origin = (rawhttp.header(scope, b"host") or "").lower(), rawhttp.header(scope, b"origin")
    is_local = (scope.get("client") or [""])[0] in _PEERS and _HOST.fullmatch(host)
    is_own = method != "POST" if origin is None else origin.lower() == f"http://{host}"
    if is_local and is_own and rawhttp.header(scope, b"sec-fetch-site") != "cross-site":
        return None
    return _refusal(403, msgspec.json.encode({"error": "forbidden origin"}))


async def route(scope: Scope, receive: Receive, send: Send) -> None:
    status, value = await _answer(scope["method"], rawhttp.query(scope))
    if value is None:
        await rawhttp.reply(send, status, b"", b"application/json")
    else:
        await rawhttp.reply_json(send, status, value)


def _refusal(status: int, body: bytes, headers: Headers = ()) -> App:
    return lambda scope, receive, send: rawhttp.reply(send, status, body, b"application/json", [*headers, _NOSNIFF])


async def _answer(method: str, query: QueryDict) -> tuple[int, Any]:
    session_id = query.get("sessionId", "")
    if not 0 < len(session_id) <= _ID_LIMIT:
        return 400, {"error": "sessionId is required"}
    if method != "POST":
        return 200, {"recap": await db.read(_recap, session_id), "manualRequestTimeoutMs": config.PATIENCE.get()}
    if not await db.read(catalogue.find, session_id):
        return 404, {"error": "session not found"}
    if query.get("action") == "generate":
        failure = await _generate(session_id)
        return (409, {"error": f"Recap failed: {failure}"}) if failure else (200, {"ok": True})
    try:
        report = presence.PresenceReport.of(query.get("presence", ""), query.get("clientId", ""), query.get("seq", "0"))
    except presence.Mistake as mistake:
        return 400, {"error": str(mistake)}
    await db.write(presence.note, session_id, report, timezone.now())
    return 204, None


async def _generate(session_id: str) -> RecapError | None:
    try:
        return await asyncio.shield(await generation.ask(session_id, may_join=False))
    except RecapError as failure:
        return failure


def _recap(session_id: str) -> dict[str, Any] | None:
    """Only a model's text. A digest quotes the conversation, which this route never does."""
    session = catalogue.find(session_id)
    sidecar = session and sidecars.current(session)
    if not (sidecar and sidecar.text):
        return None
    return {"text": sidecar.text, "at": round(sidecar.at.timestamp() * 1000), "turnSeq": sidecar.turn_seq}
