"""`/api/dsh-session-recap`, in the reference plugin's shapes and behind its boundary."""

import asyncio
import re
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from rabisite.runtime import db, rawhttp, replies
from rabisite.runtime.rawhttp import App, Headers, Scope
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


def _refusal(status: int, body: bytes, headers: Headers = ()) -> App:
    return lambda scope, receive, send: rawhttp.reply(send, status, body, b"application/json", [*headers, _NOSNIFF])


@replies.in_english
async def route(request: HttpRequest) -> HttpResponse:
    query = request.GET
    session_id = query.get("sessionId", "")
    if not 0 < len(session_id) <= _ID_LIMIT:
        return replies.json({"error": "sessionId is required"}, 400)
    if request.method != "POST":
        recap = await db.read(_recap, session_id)
        return replies.json({"recap": recap, "manualRequestTimeoutMs": config.PATIENCE.get()})
    if not await db.read(catalogue.find, session_id):
        return replies.json({"error": "session not found"}, 404)
    if query.get("action") == "generate":
        if failure := await _generate(session_id):
            return replies.json({"error": f"Recap failed: {failure}"}, 409)
        return replies.json({"ok": True})
    try:
        report = presence.PresenceReport.of(query.get("presence", ""), query.get("clientId", ""), query.get("seq", "0"))
    except presence.Mistake as mistake:
        return replies.json({"error": str(mistake)}, 400)
    await db.write(presence.note, session_id, report, timezone.now())
    return HttpResponse(status=204, content_type="application/json")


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
