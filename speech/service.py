"""Reading aloud and transcribing, on whichever Manager the site uses. Nothing is stored or tried twice."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

from django.utils.translation import gettext as _

from rabisite import manager
from rabisite.manager import ManagerError, Reply, Speech
from speech import config, wav

_SETTINGS_SECONDS = 10
_DETAIL_LIMIT = 500


class SpeechError(Exception):
    """`reason` is one of the reference plugin's words. `cause` is the Manager's own, if it gave one."""

    def __init__(self, reason: str, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.reason, self.cause = reason, cause


async def synthesize(text: str, session_id: str) -> bytes:
    async with _operation(config.TIMEOUT.get() / 1000) as speech:
        model = await _default_model(speech, "tts")
        async with _submitted():
            reply = _accepted(await speech.synthesize(text, model, session_id))
    if not wav.is_wav(reply.body):
        raise SpeechError("failed", _("The Manager answered with something that is not WAV audio."))
    return reply.body


async def transcribe(audio: bytes, media_type: str, session_id: str, language: str, *, automatic: bool) -> str:
    async with _operation(config.TIMEOUT.get() / 1000) as speech:
        chosen = config.LANGUAGE.get() or language
        fields = {"model": await _default_model(speech, "asr"), "language": chosen, "session_id": session_id}
        if automatic:
            live = await speech.microphone()
            named = {"model": live.get("asrModel"), "language": live.get("language"), "prompt": live.get("prompt")}
            fields |= {name: value for name, value in named.items() if value and isinstance(value, str)}
        if fields["language"] == config.DETECT:
            del fields["language"]
        async with _submitted():
            reply = _accepted(await speech.transcribe(audio, media_type, fields))
    match reply.fields:
        case {"text": str(text)} | {"data": {"text": str(text)}}:
            if not text.strip():
                raise nothing_heard()
            return text.strip()
    raise SpeechError("failed", _("The Manager answered with something that is not a transcript."))


async def microphone() -> dict[str, Any]:
    async with _operation(_SETTINGS_SECONDS) as speech:
        try:
            return {"config": await speech.microphone(), "playbackActive": await speech.is_playing()}
        except manager.Rejected:
            try:  # Its status says better what is wrong.
                await _default_model(speech, "asr")
            except SpeechError as failure:
                raise SpeechError("unreachable", str(failure)) from None
            raise


async def status() -> manager.SpeechStatus:
    async with _operation(_SETTINGS_SECONDS) as speech:
        return await speech.status()


def nothing_heard() -> SpeechError:
    return SpeechError("empty", _("No speech was heard. Is the right microphone on?"))


@contextlib.asynccontextmanager
async def _operation(seconds: float) -> AsyncIterator[Speech]:
    deadline = asyncio.get_running_loop().time() + seconds
    try:
        async with asyncio.timeout_at(deadline):
            api = await manager.open_api(to_write=True)
        yield Speech(api.within(deadline - asyncio.get_running_loop().time()).connection)
    except TimeoutError:
        raise SpeechError("unreachable", str(manager.Problem(manager.Cause.TIMEOUT))) from None
    except ManagerError as error:
        raise SpeechError("unreachable", str(error.problem)) from None


@contextlib.asynccontextmanager
async def _submitted() -> AsyncIterator[None]:
    try:
        yield
    except ManagerError as error:
        raise SpeechError("failed", str(error.problem)) from None


async def _default_model(speech: Speech, direction: manager.Direction) -> str:
    found = await speech.status()
    detail = found.error[:_DETAIL_LIMIT]
    if found.state != "online":
        raise SpeechError("offline", " ".join([_("Speech is not available."), detail]).strip())
    if model := found.default_model(direction):
        return model
    lacking = _("There is no default voice.") if direction == "tts" else _("There is no default model to transcribe.")
    raise SpeechError("no-default", f"{lacking} {detail}".strip())


def _accepted(reply: Reply) -> Reply:
    if reply.status < 300 and reply.fields.get("code") != -1:
        return reply
    message = str(reply.fields.get("message") or reply.fields.get("detail") or reply.rejection.problem)
    cause = reply.fields.get("reason")
    reason = "rejected" if reply.fields else "failed"
    raise SpeechError(reason, message[:_DETAIL_LIMIT], cause[:40] if isinstance(cause, str) else "")
