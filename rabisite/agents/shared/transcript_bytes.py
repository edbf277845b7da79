"""The lines of a transcript. They are read from its end, so that its length costs nothing."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from rabisite.agents.shared.records import object_in
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault

MIB = 1024 * 1024
REACH = 16 * MIB  # how far back one read looks

_BLOCK = 256 * 1024
_HEAD = 2 * MIB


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
        end = self.length
        if before is not None:
            end = min(before, end)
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

    def last_records(self, reach: int) -> Iterator[Json]:
        """Last first, until one begins over `reach` bytes from the end."""
        for offset, line in self.lines_before():
            if record := object_in(line):
                yield record
            if offset < self.length - reach:
                return

    def first_records(self) -> Iterator[Json]:
        offset = 0
        while offset < _HEAD and (line := self.line_at(offset)):
            offset += len(line)
            if record := object_in(line):
                yield record


@contextlib.contextmanager
def opened(path: str) -> Iterator[Transcript]:
    try:
        if not (path.endswith(".jsonl") and Path(path).is_file()):
            raise AgentError(Fault.NO_TRANSCRIPT)
        with Path(path).open("rb") as file:
            yield Transcript([Part(file, file.seek(0, 2))])
    except (OSError, ValueError):
        raise AgentError(Fault.NO_TRANSCRIPT) from None
