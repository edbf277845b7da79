"""Reading the tokens in transcript files. This loads no Django, so that other processes can start it quickly."""

import contextlib
import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Protocol

import msgspec
import psutil
import zstandard

from rabisite.sessions.local.replies import UsedTokens

_BLOCK = 256 * 1024
_LINE_LIMIT = 64 * 1024 * 1024


class FileToRead(msgspec.Struct):
    path: str
    version: str
    size: int
    position: int = 0
    state: str = ""


class FileRead(msgspec.Struct):
    path: str
    version: str
    position: int
    state: str
    folders: dict[str, str]  # by session
    replies: list[UsedTokens]


class LineReader(Protocol):
    """A `msgspec.Struct`, whose fields are kept between readings of one file."""

    cwd: str

    @property
    def marks(self) -> Sequence[bytes]:
        """A line without one of these cannot count."""

    def read(self, line: bytes) -> UsedTokens | None: ...


def read_all(read: Callable[[FileToRead], FileRead], files: Sequence[FileToRead]) -> bytes:
    """A list of `FileRead`, packed: between processes that is much quicker than pickling."""
    found = []
    for file in files:
        with contextlib.suppress(OSError, zstandard.ZstdError):  # It is tried again at the next look.
            found.append(read(file))
    return msgspec.msgpack.encode(found)


def read_lines(wanted: FileToRead, file: IO[bytes], reader: LineReader) -> FileRead:
    """For a file with one JSON object a line. `reader` is the one to begin the file with."""
    if wanted.state:
        reader = msgspec.json.decode(wanted.state, type=type(reader))
    replies: dict[int, UsedTokens] = {}
    with file:
        position = file.seek(wanted.position)
        for block in _whole_lines(file):
            position += len(block)
            for line in _marked_lines(block, reader.marks):
                try:
                    used = _read_line(reader, line)
                except (ValueError, OverflowError, RecursionError):  # It is some other kind of line.
                    continue
                if used and used.is_countable:
                    replies[used.key] = used  # A reply's last row has its whole count.
    state = msgspec.json.encode(reader).decode()
    found = list(replies.values())
    # Earlier replies may be a fork's copies, whose own session worked elsewhere.
    folders = {last.session_id: reader.cwd for last in found[-1:]}
    return FileRead(wanted.path, wanted.version, position, state, folders, found)


def prepare_worker() -> None:
    """It gives way to the site's pages, and ends with the site: after a kill it would wait for ever."""
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 19))  # That name is Windows's.

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def _read_line(reader: LineReader, line: bytes) -> UsedTokens | None:
    try:
        return reader.read(line)
    except msgspec.DecodeError:
        # A text that was cut can end in half of a surrogate pair, which msgspec refuses even in a skipped field.
        return reader.read(line.replace(b"\\ud", b"\\u0"))


def _whole_lines(file: IO[bytes]) -> Iterator[bytes]:
    """A last line without its end is still being written, and is left for the next reading."""
    begun: list[bytes] = []
    while block := file.read(_BLOCK):
        if end := block.rfind(b"\n") + 1:
            yield b"".join([*begun, memoryview(block)[:end]])
            begun.clear()
        begun.append(block[end:])
        if len(begun) * _BLOCK > _LINE_LIMIT:  # No reply is this long.
            yield b"".join(begun)
            begun.clear()


def _marked_lines(block: bytes, marks: Sequence[bytes]) -> Iterator[bytes]:
    """Most of a transcript is the output of tools. Searching skips that without parsing it."""
    lines = set()
    for mark in marks:
        end = 0
        while (found := block.find(mark, end)) >= 0 and (end := block.find(b"\n", found)) >= 0:
            lines.add((block.rfind(b"\n", 0, found) + 1, end))
    return (block[start:end] for start, end in sorted(lines))
