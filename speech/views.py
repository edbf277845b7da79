"""The state of speech, on the settings page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_http_methods

from rabisite import manager
from rabisite.access import callers
from rabisite.runtime import db, rendering
from speech import service
from speech.engines import downloads, installed


@require_http_methods(["GET", "POST"])
async def state(request: HttpRequest) -> HttpResponse:
    """A POST starts to download the models that the built-in Manager lacks."""
    context: dict[str, Any] = {"is_owner": callers.is_owner(request)}
    is_refused = request.method == "POST" and not context["is_owner"]
    if manager.config.target().uses_local_speech and installed.has_engines():
        if request.method == "POST" and not is_refused:
            downloads.start()
        context |= {"missing": await db.read(installed.missing), "download": downloads.latest()}
    try:
        found = await service.status()
        context |= {"status": found, "voice": found.default_model("tts"), "listener": found.default_model("asr")}
    except service.SpeechError as failure:
        context["failure"] = failure
    return await rendering.render(request, "speech/state.html", context, 403 if is_refused else 200)
