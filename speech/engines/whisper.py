"""Transcription with faster-whisper."""

import io
import re
from functools import lru_cache
from typing import Any

import av
import numpy as np
from faster_whisper import WhisperModel

_RATE = 16_000
_LONGEST_SECONDS = 600
# FFmpeg would also take playlists, and open what they name.
_FORMATS = {rb"RIFF": "wav", rb"OggS": "ogg", rb"fLaC": "flac", rb"\x1aE\xdf\xa3": "webm", rb"....ftyp": "mp4"}
_FORMATS[rb"ID3|\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]"] = "mp3"
_PROMPTS = {"zh": "以下是简体中文的句子。"}  # Without it, Whisper often writes traditional characters.


class NotAudio(Exception):
    pass


class TooLong(Exception):
    pass


class UnknownLanguage(Exception):
    pass


def transcribe(folder: str, audio: bytes, language: str, prompt: str) -> str:
    sound, model = _decoded(audio), _load(folder)
    if language and language not in model.supported_languages:
        raise UnknownLanguage(language)
    if not len(sound):
        return ""
    hint = prompt or _PROMPTS.get(language)
    segments, _ = model.transcribe(sound, language=language or None, initial_prompt=hint, beam_size=1, vad_filter=True)
    return "".join(each.text for each in segments).strip()


@lru_cache(maxsize=1)
def _load(folder: str) -> Any:
    return WhisperModel(folder, device="cpu", compute_type="int8", local_files_only=True)


def _decoded(audio: bytes) -> Any:
    kind = next((name for start, name in _FORMATS.items() if re.match(start, audio, re.DOTALL)), None)
    if kind is None:
        raise NotAudio
    resampler, parts, length = av.AudioResampler("flt", "mono", _RATE), [np.zeros(0, np.float32)], 0
    try:
        with av.open(io.BytesIO(audio), "r", format=kind) as container:
            for frame in container.decode(audio=0):
                frame.pts = None
                parts += [each.to_ndarray()[0] for each in resampler.resample(frame)]
                length += frame.samples
                if length > _LONGEST_SECONDS * frame.sample_rate:
                    raise TooLong
    except (av.FFmpegError, IndexError, ValueError):
        raise NotAudio from None
    return np.concatenate(parts)
