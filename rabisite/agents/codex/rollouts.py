"""Where Codex keeps a session's transcript. It calls each file a rollout.

A rewind or a fork starts a new file, whose first line names the part of an older one that comes before it.
Codex also moves files to `archived_sessions/`, and compresses old ones.
"""

import contextlib
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

COMPRESSED = ".zst"
LOCKS = "thread-writer-locks"  # It has a file for each session or subagent that a process has loaded.

_SHOWN = "tui-thread-reference-capabilities"  # It has a file for each session that a terminal has shown.
_FOLDERS = ("sessions", "archived_sessions")
# After a rewind, the file's own id follows the session's.
_NAME = re.compile(r"rollout-.*?(?P<session>[^_]{36})(?:_(?P<own>[^_]{36}))?\.jsonl(?:\.zst)?")
_ID = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-[0-9a-f-]{22}")


def home_of(transcript: str) -> Path | None:
    folders = Path(transcript).parents
    if len(folders) > 4 and folders[3].name == "sessions":
        return folders[4]
    if len(folders) > 1 and folders[0].name == "archived_sessions":
        return folders[1]
    return None


def files_in(home: Path) -> list[Path]:
    """Oldest first, since a name begins with its time."""
    found = (file for folder in _FOLDERS for file in (home / folder).rglob("rollout-*"))
    return sorted((file for file in found if _NAME.fullmatch(file.name)), key=lambda file: file.name)


def transcripts_in(home: Path) -> Iterator[tuple[str, Path]]:
    """Each session's id, with its latest file."""
    yield from {session_of(file): file for file in files_in(home)}.items()


def session_of(file: Path) -> str:
    if name := _NAME.fullmatch(file.name):
        return name["session"]
    return ""


def id_of(file: Path) -> str:
    if name := _NAME.fullmatch(file.name):
        return name["own"] or name["session"]
    return ""


def find(beside: Path, rollout_id: str) -> Path | None:
    """The file with this id, in the same Codex's folder as `beside`."""
    if home := home_of(str(beside)):
        return next((file for file in files_in(home) if id_of(file) == rollout_id), None)
    return None


def of_subagent(beside: Path, thread_id: str) -> Path | None:
    """Quicker than `find`: an id begins with its time, and a file lies in the folder of its day."""
    home, found = home_of(str(beside)), _ID.fullmatch(thread_id)
    if not (home and found):
        return None
    with contextlib.suppress(ValueError, OverflowError, OSError):
        made_at = datetime.fromtimestamp(int(found[1] + found[2], 16) / 1000, UTC)
        for days in (0, -1, 1):  # The day is of Codex's time zone.
            folder = home / "sessions" / f"{made_at + timedelta(days):%Y/%m/%d}"
            if file := next(folder.glob(f"rollout-*-{thread_id}.jsonl"), None):
                return file
    return None


def present_place(file: Path) -> Path:
    """Where a file is now, if Codex has archived or compressed it."""
    if file.is_file() or not id_of(file):
        return file
    return find(file, id_of(file)) or file


def changed_at(path: Path) -> float:
    with contextlib.suppress(OSError):
        return path.stat().st_mtime
    return 0


def locks_of_later_sessions(home: Path, session_id: str, since: float) -> set[str]:
    """The names of those that terminals have loaded both after this one and after `since`."""
    since = max(since, changed_at(home / LOCKS / f"{session_id}.lock"))
    later = (each for each in (home / LOCKS).glob("*.lock") if changed_at(each) > since)
    return {each.name for each in later if (home / _SHOWN / each.stem).exists()}
