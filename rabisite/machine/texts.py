"""Reading a text file that someone else has named, which may be anything at all."""

import hashlib
import os
import stat
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

SIZE_LIMIT = 2 * 1024 * 1024


class State(Enum):
    TEXT = auto()
    NOT_UTF_8 = auto()  # Its text has U+FFFD for each byte that makes no sense.
    BINARY = auto()
    TOO_LARGE = auto()
    MISSING = auto()
    UNREADABLE = auto()
    ELSEWHERE = auto()  # Nobody has looked.


@dataclass(frozen=True)
class FileText:
    state: State
    text: str = ""
    version: str = ""  # It changes with the content.
    link_target: str = ""
    modified_at: float = 0


def read(folder: str, name: str) -> FileText:
    path = Path(folder, name)
    # Opening a share would give the user's Windows sign-in to whoever serves it.
    is_another_share = path.drive.startswith("\\\\") and path.drive != Path(folder).drive
    # Only some agents take `~` for the home folder.
    if is_another_share or name.startswith("~") or not path.is_absolute():
        return FileText(State.UNREADABLE)
    link_target = ""
    try:
        if path.is_symlink():
            link_target = os.path.realpath(path)
        found = path.stat()
        return FileText(*_content_of(path, found), link_target, found.st_mtime)
    except FileNotFoundError:
        return FileText(State.MISSING, link_target=link_target)
    except (OSError, ValueError):
        return FileText(State.UNREADABLE, link_target=link_target)


def _content_of(path: Path, found: os.stat_result) -> tuple[State, str, str]:
    if not stat.S_ISREG(found.st_mode):
        return State.UNREADABLE, "", ""
    content = b""
    if found.st_size <= SIZE_LIMIT:
        with open(path, "rb", opener=_without_waiting) as file:
            content = file.read(SIZE_LIMIT + 1) or b""
    if max(found.st_size, len(content)) > SIZE_LIMIT:
        return State.TOO_LARGE, "", f"{found.st_size} {found.st_mtime_ns}"
    version = hashlib.sha256(content).hexdigest()
    if b"\0" in content:
        return State.BINARY, "", version
    try:
        return State.TEXT, content.decode(), version
    except UnicodeDecodeError:
        return State.NOT_UTF_8, content.decode(errors="replace"), version


def _without_waiting(path: str, flags: int) -> int:
    """A pipe may have taken the file's place since it was looked at."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
