"""The files in which the plugin says what each open session does. See `plugin/notes.js`."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import msgspec
import psutil

from rabisite.clients import processes
from rabisite.sessions.sightings import Activity
from rabisite.sessions.values import Milliseconds

_BY_URGENCY = (Activity.GONE, Activity.IDLE, Activity.IN_TURN, Activity.BUSY, Activity.WAITING)


class EndedRequest(msgspec.Struct, frozen=True):
    id: str
    at: Milliseconds


class Note(msgspec.Struct, frozen=True):
    id: str
    activity: Activity
    since: Milliseconds
    ended: tuple[EndedRequest, ...] = ()  # without the site's answer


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


def _read(file: Path) -> list[OpenSession]:
    """A killed process leaves its file, and another program may have its id by now."""
    written = msgspec.json.decode(file.read_bytes(), type=_File)
    process = processes.describe(psutil.Process(written.pid))
    if "opencode" not in process["name"].lower() or not processes.find(process):
        return []
    return [OpenSession(each, process) for each in written.sessions]
