"""Synthesis with Piper."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
from onnxruntime import InferenceSession, SessionOptions
from piper import PiperConfig, PiperVoice

# Memory grows with the square of a chunk's length, and one digit or emoji can be a dozen phonemes.
_PHONEMES = 250
_PAUSE_SECONDS = 0.15
_LOUDEST = 0.9 * 32767


@lru_cache(maxsize=2)
def _load(file: str) -> PiperVoice:
    """`PiperVoice.load` takes no session options, so the voice is put together here."""
    options = SessionOptions()
    # A memory pattern sets memory aside for each length of input. That costs about 90 MB, and lengths seldom repeat.
    options.enable_mem_pattern = False
    session = InferenceSession(file, options, providers=["CPUExecutionProvider"])
    config = PiperConfig.from_dict(json.loads(Path(f"{file}.json").read_text(encoding="utf-8")))
    return PiperVoice(session=session, config=config)


def speak(file: str, text: str, rate: int) -> bytes:
    """Mono frames of 16 bits."""
    voice = _load(file)
    plain = text.replace("[", "(").replace("]", ")")  # Piper takes what is in double brackets for phonemes.
    chunks = [chunk for sentence in voice.phonemize(plain) for chunk in _chunks(sentence)]
    sounds = [np.asarray(voice.phoneme_ids_to_audio(voice.phonemes_to_ids(chunk))).ravel() for chunk in chunks]
    own_rate = voice.config.sample_rate
    sound = np.concatenate([*sounds, np.zeros(int(_PAUSE_SECONDS * own_rate), np.float32)])
    if own_rate != rate:
        sound = np.interp(np.arange(0, len(sound), own_rate / rate), np.arange(len(sound)), sound)
    return bytes((sound * (_LOUDEST / max(float(np.abs(sound).max()), 0.01))).astype("<i2").tobytes())


def _chunks(phonemes: list[str]) -> Iterator[list[str]]:
    while phonemes:
        gaps = [place + 1 for place, each in enumerate(phonemes[:_PHONEMES]) if each == " "]
        end = gaps[-1] if gaps and len(phonemes) > _PHONEMES else _PHONEMES
        yield phonemes[:end]
        phonemes = phonemes[end:]
