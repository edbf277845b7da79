"""Speaking and listening with this machine's engines."""

from typing import Any

from django.utils.translation import gettext as _

from rabisite.access.policy import MIB
from rabisite.runtime.offloading import in_thread
from speech import wav
from speech.engines import installed, voice_selection
from speech.engines.process import Engine, EngineError

RATE = 22_050

_AUDIO_LIMIT = 32 * MIB - 44

# Two, so that an answer is not transcribed behind a long reading.
_speaker, _listener = Engine(), Engine()


class EngineRefusal(Exception):
    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status, self.reason = status, reason


async def synthesize(text: str) -> bytes:
    """A sentence at a time, so that other requests get their turns and one that is given up soon stops."""
    voices = await in_thread(installed.voices)
    if not (voices and installed.has_engines()):
        raise await unavailable()
    try:
        parts = await in_thread(voice_selection.assign_voices, text, voices)
    except voice_selection.NoVoice as error:
        script = _("Chinese") if error.script == "CJK" else error.script.title()
        message = _("No installed voice reads %(script)s characters. Add one in the settings.") % {"script": script}
        raise EngineRefusal(422, "no_voice", message) from None
    if not parts:
        raise EngineRefusal(400, "invalid_request", _("There is nothing to read aloud."))
    frames = bytearray()
    for voice, sentence in parts:
        frames += await _call(_speaker, "speak", file=str(voice.file), text=sentence, rate=RATE)
        if len(frames) > _AUDIO_LIMIT:
            raise EngineRefusal(413, "too_large", _("The audio would be larger than 32 MiB."))
    return wav.write(bytes(frames), RATE)


async def transcribe(audio: bytes, language: str, prompt: str) -> str:
    folder = await in_thread(installed.whisper)
    if not (folder and installed.has_engines()):
        raise await unavailable()
    return str(await _call(_listener, "transcribe", folder=str(folder), audio=audio, language=language, prompt=prompt))


async def unavailable() -> EngineRefusal:
    return EngineRefusal(502, "offline", await in_thread(installed.what_is_missing))


async def _call(engine: Engine, job: str, **arguments: Any) -> Any:
    try:
        return await engine.call(job, **arguments)
    except EngineError as error:
        mistakes = {
            "NotAudio": _("The file is not audio in a known format."),
            "TooLong": _("The recording is longer than 10 minutes."),
            "UnknownLanguage": _("The Whisper model does not know the language “%(code)s”.") % {"code": error},
        }
        if error.code in mistakes:
            raise EngineRefusal(400, "invalid_request", mistakes[error.code]) from None
        cause = _("Its process ended.") if error.code == "died" else error
        raise EngineRefusal(502, "engine_failed", _("The speech engine failed: %(cause)s") % {"cause": cause}) from None
