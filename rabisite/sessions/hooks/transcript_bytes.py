"""The lines of a transcript. They are read from its end, so that its length costs nothing."""

import contextlib
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import zstandard

from rabisite import manager
from rabisite.access.policy import MIB
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks import rollouts

Json = dict[str, Any]

REACH = 16 * MIB  # how far back one read looks

_BLOCK = 256 * 1024
_HEAD = 2 * MIB
_PARTS_LIMIT = 200


@dataclass(frozen=True)
class Part:
    file: IO[bytes]
    length: int


@dataclass(frozen=True)
class Transcript:
    """One or more files that are read as one. An offset counts from the start of the oldest."""

    parts: list[Part]

    @property
    def length(self) -> int:
        return sum(part.length for part in self.parts)

    def read(self, start: int, end: int) -> bytes:
        found = b""
        for part in self.parts:
            if start < part.length and end > 0:
                position = part.file.seek(max(start, 0))
                found += part.file.read(min(end, part.length) - position)
            start, end = start - part.length, end - part.length
        return found

    def line_at(self, offset: int) -> bytes:
        for part in self.parts:
            if offset < part.length:
                part.file.seek(offset)
                return part.file.readline(REACH)
            offset -= part.length
        return b""

    def lines_before(self, before: int | None = None) -> Iterator[tuple[int, bytes]]:
        """Yield lines and their offsets, last first. A line that starts beyond the read limit comes empty."""
        end = self.length if before is None else min(before, self.length)
        floor, rest = max(0, end - REACH), b""
        while end > floor:
            start = max(floor, end - _BLOCK)
            rest, *whole = (block := self.read(start, end) + rest).split(b"\n")
            offset = start + len(block) + 1
            for line in reversed(whole):
                offset -= len(line) + 1
                yield offset, line
            end = start
        yield floor, b"" if floor else rest


@contextlib.contextmanager
def opened(path: str, *, with_history: bool = True) -> Iterator[Transcript]:
    """With its history, a Codex transcript begins with the older files that it continues."""
    try:
        with contextlib.ExitStack() as stack:
            place = rollouts.present_place(Path(path))
            file = _open(place, stack)
            parts = [Part(file, file.seek(0, 2))]
            while with_history and len(parts) < _PARTS_LIMIT and (base := _base_of(place, parts[0].file)):
                place, length = base
                file = _open(place, stack)
                parts.insert(0, Part(file, min(length, file.seek(0, 2))))
            yield Transcript(parts)
    except (OSError, ValueError, zstandard.ZstdError):
        raise AgentError(Fault.NO_TRANSCRIPT) from None


def last_records(path: str, reach: int) -> Iterator[Json]:
    """Of this file alone, last first, until one begins over `reach` bytes from the end."""
    with opened(path, with_history=False) as transcript:
        for offset, line in transcript.lines_before():
            if record := record_in(line):
                yield record
            if offset < transcript.length - reach:
                return


def first_records(path: str, *, with_history: bool = False) -> Iterator[Json]:
    with opened(path, with_history=with_history) as transcript:
        offset = 0
        while offset < _HEAD and (line := transcript.line_at(offset)):
            offset += len(line)
            if record := record_in(line):
                yield record


def record_in(line: bytes) -> Json:
    with contextlib.suppress(manager.ManagerError):  # The agent may be in the middle of this line.
        if isinstance(record := manager.parse_json(line), dict):
            return record
    return {}


def _open(place: Path, stack: contextlib.ExitStack) -> IO[bytes]:
    if not (place.name.removesuffix(rollouts.COMPRESSED).endswith(".jsonl") and place.is_file()):
        raise AgentError(Fault.NO_TRANSCRIPT)
    file = stack.enter_context(place.open("rb"))
    if place.suffix != rollouts.COMPRESSED:
        return file
    # A compressed file cannot be read backwards.
    unpacked = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    zstandard.ZstdDecompressor().copy_stream(file, unpacked)
    return unpacked


def _base_of(place: Path, file: IO[bytes]) -> tuple[Path, int] | None:
    """The file that this one continues, and how much of that counts."""
    if not rollouts.id_of(place):
        return None
    file.seek(0)
    match record_in(file.readline(_HEAD)):
        case {"payload": {"history_base": {"thread_id": str(rollout_id), "end_byte_offset": int(length)}}}:
            found = rollouts.find(place, rollout_id)
            return (found, length) if found and length > 0 else None
    return None
