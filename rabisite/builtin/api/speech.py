"""Rabi's speech routes, on this machine's engines."""

import functools
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse

from rabisite.builtin.api import protocol
from rabisite.builtin.api.protocol import Waiting
from rabisite.builtin.errors import Refusal
from rabisite.runtime.offloading import in_thread
from speech import config, pieces
from speech.engines import installed, local

# Rabi's defaults, for what is no setting here.
_MICROPHONE = {
    "sampleRate": 16_000,
    "chunkMs": 100,
    "preRollMs": 1500,
    "recordThreshold": 0.01,
    "transcribeThreshold": 0.015,
    "adaptiveThreshold": True,
    "adaptiveMultiplier": 2.5,
    "adaptiveMargin": 0.004,
    "maxUtteranceMs": 60_000,
    "inputGain": 1,
    "suppressDuringPlayback": True,
}


def _with_engine_errors(handler: Waiting) -> Waiting:
    @functools.wraps(handler)
    async def handle(request: HttpRequest) -> HttpResponse:
        try:
            return await handler(request)
        except local.EngineRefusal as error:
            return protocol.failure(error.status, error.reason, str(error))

    return handle


async def status(request: HttpRequest) -> HttpResponse:
    return protocol.ok(await in_thread(_status))


@_with_engine_errors
async def microphone(request: HttpRequest) -> HttpResponse:
    if not installed.has_engines() or await in_thread(installed.whisper) is None:
        raise await local.unavailable()
    own = {"silenceMs": config.SILENCE.get(), "minUtteranceMs": config.SHORTEST.get()}
    return protocol.ok({"config": _MICROPHONE | own | {"autoSubmit": config.AUTO_SUBMIT.get()}})


async def playback(request: HttpRequest) -> HttpResponse:
    return protocol.ok({"current": None})


@_with_engine_errors
async def tts(request: HttpRequest) -> HttpResponse:
    body = protocol.body_of(request)
    text = body.get("input")
    if not (isinstance(text, str) and text.strip()) or pieces.is_too_long(text):
        raise Refusal("input must be a text of 1 to 10,000 characters.")
    if body.get("play") or body.get("responseFormat", "wav") != "wav":
        raise Refusal('This Manager plays nothing itself. Send play: false and responseFormat: "wav".')
    return HttpResponse(await local.synthesize(text), content_type="audio/wav")


@_with_engine_errors
async def asr(request: HttpRequest) -> HttpResponse:
    if request.content_type != "multipart/form-data":
        return protocol.failure(415, "invalid_request", "Send multipart/form-data, with the audio as file.")
    audio = await in_thread(lambda: b"".join(each.read() for each in request.FILES.getlist("file")[:1]))
    try:
        language = config.language_code(request.POST.get("language", "")).replace(config.DETECT, "")
    except ValidationError as error:
        raise Refusal(error.messages[0]) from None
    return protocol.reply({"text": await local.transcribe(audio, language, request.POST.get("prompt", "")[:1000])})


def _status() -> dict[str, Any]:
    voices, whisper = (installed.voices(), installed.whisper()) if installed.has_engines() else ([], None)
    offered = {
        "tts": {"id": "piper", "enabled": bool(voices), "model": "+".join(each.name for each in voices)},
        "asr": {"id": "faster-whisper", "enabled": bool(whisper), "model": whisper.name if whisper else ""},
    }
    return {
        "state": "online" if voices or whisper else "offline",
        "defaults": {kind: provider["id"] for kind, provider in offered.items()},
        "providers": {kind: [provider | {"kind": kind}] for kind, provider in offered.items()},
        "error": installed.what_is_missing(),
    }
