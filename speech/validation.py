"""What a request to a speech route holds, checked."""

import base64
import contextlib
import re
from typing import Any

from django.utils.translation import gettext as _

from rabisite.access.policy import MIB
from rabisite.manager import wire
from speech import pieces, service, wav
from speech.service import SpeechError

AUDIO_LIMIT = 2 * MIB

_MEDIA_TYPE = re.compile(r"audio/[ -~]{1,74}")


def session_id(body: dict[str, Any]) -> str:
    given = body.get("sessionId")
    if not (isinstance(given, str) and 0 < len(given) <= wire.ID_LIMIT):
        raise _bad("sessionId must be a text of 1 to 300 characters.")
    return given


def text(body: dict[str, Any]) -> str:
    given = body.get("text")
    if not (isinstance(given, str) and given.strip()):
        raise nothing_to_read()
    return given


def short_enough(spoken: str) -> str:
    if pieces.is_too_long(spoken):
        raise too_long()
    return spoken


def audio(body: dict[str, Any]) -> tuple[bytes, str]:
    media_type, content = str(body.get("mimeType")).strip().lower(), None
    if not _MEDIA_TYPE.fullmatch(media_type):
        raise _bad("mimeType must begin with audio/, and have at most 80 characters.")
    with contextlib.suppress(ValueError, AttributeError, KeyError):
        content = base64.b64decode("".join(body["audio"].split()), validate=True)
    if content is None:
        raise _bad("audio must be base64, with its padding.")
    if not content:
        raise _bad(_("The recording is empty."))
    if len(content) > AUDIO_LIMIT:
        raise too_large()
    if wav.is_wav(content):
        _check_wav(content)
    elif "wav" in media_type:
        raise _bad(_("The recording is not WAV audio."))
    return content, media_type


def nothing_to_read() -> SpeechError:
    return _bad(_("There is nothing to read aloud."))


def too_long() -> SpeechError:
    return _bad(_("The text is longer than 10,000 characters."))


def too_long_with_code() -> SpeechError:
    return _bad(_("The text is larger than 192 KiB, with its code."))


def too_large() -> SpeechError:
    return _bad(_("The recording is larger than 2 MiB."))


def _check_wav(content: bytes) -> None:
    """Whisper would make up words for silence, and say nothing of a missing end."""
    try:
        if wav.read(content).is_silent:
            raise service.nothing_heard()
    except wav.CutOff:
        raise _bad(_("The recording is cut off.")) from None


def _bad(message: str) -> SpeechError:
    return SpeechError("bad-request", message)
