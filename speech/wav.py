"""Reading and writing WAV, as far as the site needs to. Pure."""

import io
import struct
import wave
from array import array
from dataclasses import dataclass

_UNKNOWN_SIZES = (0, 0x7FFFFFFF, 0xFFFFFFFF)  # as programs write them that cannot seek
_PCM = 1
_QUIET = 50  # of 32,767: below a muted microphone's hum


class CutOff(ValueError):
    pass


@dataclass(frozen=True)
class Sound:
    frames: bytes
    is_16_bit: bool

    @property
    def is_silent(self) -> bool:
        if not (self.is_16_bit and len(self.frames) > 1):
            return len(self.frames) <= 1
        samples = array("h", self.frames[: len(self.frames) // 2 * 2])
        return max(max(samples), -min(samples)) < _QUIET


def is_wav(content: bytes) -> bool:
    return content[:4] == b"RIFF" and content[8:12] == b"WAVE"


def read(content: bytes) -> Sound:
    """Of something that `is_wav`. The standard library's reader takes a cut-off file for a short one."""
    offset, is_16_bit = 12, False
    while offset + 8 <= len(content):
        name, size = struct.unpack_from("<4sI", content, offset)
        offset += 8
        if name == b"data" and (size in _UNKNOWN_SIZES or offset + size <= len(content)):
            return Sound(content[offset : offset + (size or len(content))], is_16_bit)
        if name == b"fmt " and offset + 16 <= len(content):
            is_16_bit = struct.unpack_from("<H12xH", content, offset) == (_PCM, 16)
        offset += size + size % 2
    raise CutOff


def write(frames: bytes, rate: int) -> bytes:
    """Mono, 16 bits."""
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(frames)
    return file.getvalue()
