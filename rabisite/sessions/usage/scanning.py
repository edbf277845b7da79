"""Reading the tokens in transcript files. This loads no Django, so that other processes can start it quickly."""

import contextlib
import multiprocessing
import os
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

import msgspec
import psutil
import zstandard

from rabisite.sessions.hooks import rollouts
from rabisite.sessions.usage.claude_rows import ClaudeReader
from rabisite.sessions.usage.codex_rows import CodexReader
from rabisite.sessions.usage.replies import UsedTokens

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
    cwd: str
    replies: list[UsedTokens]


def read_all(files: Sequence[FileToRead]) -> bytes:
    """A list of `FileRead`, packed: between processes that is much quicker than pickling."""
    found = []
    for file in files:
        with contextlib.suppress(OSError, zstandard.ZstdError):  # It is tried again at the next look.
            found.append(read(file))
    return msgspec.msgpack.encode(found)


def read(wanted: FileToRead) -> FileRead:
    path = Path(wanted.path)
    reader = _reader_for(path, wanted.state)
    replies: dict[int, UsedTokens] = {}
    position = wanted.position
    with _opened(path, position) as file:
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
    return FileRead(wanted.path, wanted.version, position, state, reader.cwd, list(replies.values()))


def prepare_worker() -> None:
    """It gives way to the site's pages, and ends with the site: after a kill it would wait for ever."""
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 19))  # That name is Windows's.

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=wait, daemon=True).start()


def _read_line(reader: ClaudeReader | CodexReader, line: bytes) -> UsedTokens | None:
    try:
        return reader.read(line)
    except msgspec.DecodeError:
        # A text that was cut can end in half of a surrogate pair, which msgspec refuses even in a skipped field.
        return reader.read(line.replace(b"\\ud", b"\\u0"))


def _reader_for(path: Path, state: str) -> ClaudeReader | CodexReader:
    if session_id := rollouts.session_of(path):
        return msgspec.json.decode(state, type=CodexReader) if state else CodexReader(session_id)
    if state:
        return msgspec.json.decode(state, type=ClaudeReader)
    owners = [each.parent.name for each in path.parents if each.name == "subagents"]
    return ClaudeReader(owners[0] if owners else path.stem)


def _opened(path: Path, position: int) -> IO[bytes]:
    file: IO[bytes] = zstandard.open(path) if path.suffix == rollouts.COMPRESSED else path.open("rb")
    file.seek(position)
    return file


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
