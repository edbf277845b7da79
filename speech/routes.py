"""`/rabiroute/speech…`, in the reference plugin's shapes. The site's pages and the host's both use them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils import translation

from rabisite import manager
from rabisite.access import policy
from rabisite.runtime import preferences, rawhttp, replies, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.rawhttp import App, Scope
from rabisite.runtime.strings import Json
from speech import config, pieces, reading, service, validation
from speech.service import SpeechError

_TEXT_BODY_LIMIT = 64 * 1024
_MARKDOWN_BODY_LIMIT = 192 * 1024  # Code is never read, so it does not count against the limit on a text.


@dataclass(frozen=True)
class SpeechRoute:
    post: Callable[[Json, str], Awaitable[Json | bytes]]
    limit: int
    too_large: Callable[[], SpeechError]
    get: Callable[[], Awaitable[Json]] | None = None

    def screen(self, scope: Scope) -> App | None:
        """What the guard would refuse too, but in this route's shape."""
        origin, host = (rawhttp.header(scope, name) for name in (b"origin", b"host"))
        length = rawhttp.header(scope, b"content-length") or ""
        if scope["method"] != "POST" and not (scope["method"] == "GET" and self.get):
            return _refusal(405, "Use POST.")
        if origin is not None and origin.lower().partition("://")[2] != (host or "").lower():
            return _refusal(403, "This request came from another site.")
        if scope["method"] == "GET":
            return None
        if (rawhttp.header(scope, b"content-type") or "").partition(";")[0].strip().lower() != "application/json":
            return _refusal(415, "Send application/json.")
        if length.isdecimal() and int(length) > self.limit:
            with _in_language_of(rawhttp.header(scope, b"accept-language") or ""):
                return _refusal(413, str(self.too_large()))
        return None

    async def view(self, request: HttpRequest) -> HttpResponse:
        with _in_language_of(request.headers.get("Accept-Language", "")):
            try:
                status, result = await tasks.stoppable(self._result(request))
            except SpeechError as failure:
                status, result = 200, _shape(failure)
        if isinstance(result, bytes):
            return HttpResponse(result, content_type="audio/wav")
        return replies.json({"ok": True} | result, status)

    async def _result(self, request: HttpRequest) -> tuple[int, Json | bytes]:
        if self.get and request.method == "GET":
            return 200, await self.get()
        if len(request.body) > self.limit:
            return 413, _shape(self.too_large())
        try:
            body = manager.parse_json(request.body.decode().encode())
        except (manager.ManagerError, UnicodeError):
            body = None
        if not isinstance(body, dict):
            return 400, _shape(SpeechError("bad-request", "The body must be one JSON object in UTF-8."))
        return 200, await self.post(body, _first_language(request.headers.get("Accept-Language", "")))


async def _speak(body: Json, language: str) -> bytes:
    return await service.synthesize(validation.short_enough(validation.text(body)), validation.session_id(body))


async def _split(body: Json, language: str) -> Json:
    spoken = await in_thread(reading.spoken, validation.text(body))
    found = await in_thread(pieces.split, validation.short_enough(spoken))
    if not found:
        raise validation.nothing_to_read()
    return {"pieces": found}


async def _listen(body: Json, language: str) -> Json:
    session_id, is_automatic = validation.session_id(body), body.get("automatic") is True
    audio, media_type = await in_thread(validation.audio, body)
    return {"text": await service.transcribe(audio, media_type, session_id, language, automatic=is_automatic)}


def _first_language(accepted: str) -> str:
    """Empty if the Accept-Language header names none."""
    try:
        return config.language_code(accepted.split(",")[0].split(";")[0])
    except ValidationError:
        return ""


def _in_language_of(accepted: str) -> translation.override:
    return translation.override(preferences.language_of(_first_language(accepted)) or "en")


def _shape(failure: SpeechError) -> Json:
    cause = {"cause": failure.cause} if failure.cause else {}
    return {"ok": False, "reason": failure.reason, "message": str(failure), **cause}


def _refusal(status: int, message: str) -> App:
    body = _shape(SpeechError("bad-request", message))
    return lambda scope, receive, send: rawhttp.reply_json(send, status, body)


ROUTES = {
    "/rabiroute/speech": SpeechRoute(_speak, _TEXT_BODY_LIMIT, validation.too_long),
    "/rabiroute/speech/pieces": SpeechRoute(_split, _MARKDOWN_BODY_LIMIT, validation.too_long_with_code),
    policy.RECORDING_PATH: SpeechRoute(_listen, policy.RECORDING_LIMIT, validation.too_large, service.microphone),
}
