"""Keeping count of what has begun and not ended in a transcript. Only what the file has gained is read."""

import contextlib
import copy
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Protocol, TypeVar

from rabisite.agents.shared.records import object_in
from rabisite.agents.shared.transcript_bytes import REACH
from rabisite.runtime.strings import Json


class Ledger(Protocol):
    def note(self, record: Json) -> None:
        """Records come oldest first."""


Kind = TypeVar("Kind", bound=Ledger)

_lock = threading.Lock()


@dataclass
class _Reading:
    ledger: Ledger
    position: int = 0


def of(path: Path, kind: type[Kind]) -> Kind | None:
    """None if the file cannot be read. Callers share the result, and must not change it."""
    with contextlib.suppress(OSError, ValueError), _lock:
        if path.suffix != ".jsonl" or not path.is_file():
            return None
        status = path.stat()
        reading = _reading_of(path, status.st_ino, kind)
        if status.st_size < reading.position:  # It was written anew.
            reading.ledger, reading.position = kind(), 0
        if status.st_size > reading.position:
            with path.open("rb") as file:
                _read_on(reading, file, status.st_size)
        assert isinstance(reading.ledger, kind)
        return reading.ledger
    return None


@lru_cache(maxsize=512)
def _reading_of(_path: Path, _inode: int, kind: type[Ledger]) -> _Reading:
    return _Reading(kind())


def _read_on(reading: _Reading, file: IO[bytes], size: int) -> None:
    ledger = copy.deepcopy(reading.ledger)  # Another thread may be looking at the old one.
    position = file.seek(max(reading.position, size - REACH))
    for line in file:
        if not line.endswith(b"\n"):  # It is still being written.
            break
        position += len(line)
        ledger.note(object_in(line))
    reading.ledger, reading.position = ledger, position
