"""The files in which the plugin says what each open session does. See `plugin/notes.js`."""

import contextlib
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import msgspec
import psutil

from rabisite.clients import processes
from rabisite.runtime import paths
from rabisite.sessions.local.process import MARK
from rabisite.sessions.sightings import Activity
from rabisite.sessions.values import Milliseconds

_LOOK_SECONDS = 1
_BY_URGENCY = (Activity.GONE, Activity.IDLE, Activity.IN_TURN, Activity.BUSY, Activity.WAITING)


class EndedRequest(msgspec.Struct, frozen=True):
    id: str
    at: Milliseconds


class Note(msgspec.Struct, frozen=True):
    id: str
    activity: Activity
    since: Milliseconds
    ended: tuple[EndedRequest, ...] = ()  # without the site's answer
    heard: Milliseconds = 0  # when a model last wrote for it, to within half a minute
    until: Milliseconds = 0  # when OpenCode will try again, while it waits for a limit
    sizes: dict[str, float] = {}  # of the context, for each model that it has called


class _File(msgspec.Struct, frozen=True):
    pid: int
    sessions: tuple[Note, ...]


@dataclass(frozen=True)
class OpenSession:
    note: Note
    process: processes.Known


def folder_beside(database: Path) -> Path:
    return database.parent / "rabisite"


def open_sessions(database: Path) -> dict[str, OpenSession]:
    """By id. Of two processes that have the same session, the busier one counts."""
    found: list[OpenSession] = []
    for file in folder_beside(database).glob("*.json"):
        with contextlib.suppress(*processes.UNSEEN, ValueError, OverflowError):
            found += _read(file)
    found.sort(key=lambda each: _BY_URGENCY.index(each.note.activity))
    return {each.note.id: each for each in found}


def has_unseen_terminal(database: Path, cwd: str) -> bool:
    """Whether an OpenCode without the plugin works in this folder. It may have any of its sessions."""
    period = time.monotonic() // _LOOK_SECONDS
    return paths.workspace_identity(cwd) in _folders_of_the_unseen(database, period)


@lru_cache(maxsize=4)  # A page asks for each ended session.
def _folders_of_the_unseen(database: Path, _period: float) -> set[str]:
    noted = {file.name.partition("-")[0] for file in folder_beside(database).glob("*.json")}
    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(*processes.UNSEEN):
            if not _is_opencode(process) or str(process.pid) in noted or MARK in process.environ():
                continue
            found.add(paths.workspace_identity(process.cwd()))
    return found


def _is_opencode(process: psutil.Process) -> bool:
    return "opencode" in process.name().lower()


def _read(file: Path) -> list[OpenSession]:
    """A killed process leaves its file, and another program may have its id by now."""
    written = msgspec.json.decode(file.read_bytes(), type=_File)
    process = psutil.Process(written.pid)
    known = processes.describe(process)
    if not (_is_opencode(process) and processes.find(known)):
        return []
    return [OpenSession(each, known) for each in written.sessions]
