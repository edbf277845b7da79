"""OpenCode's one SQLite file, read without ever writing to it.

The file also holds the user's keys. Only sessions, messages, their events and to-dos are selected.
"""

import contextlib
import os
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from rabisite.agents.opencode.rows import Message, MessageInfo, Part

Row = TypeVar("Row")

_LOCK_SECONDS = 2
_SUBAGENTS_LIMIT = 50
# JavaScript writes a whole character as it is. Only half of one is escaped like this.
_HALF_A_CHARACTER = re.compile(r"(?<!\\)((?:\\\\)*)\\ud[89a-f][0-9a-f]{2}")

_SESSIONS = """
    SELECT id, directory, title, time_created, coalesce(parent_id, ''),
        coalesce(json_extract(revert, '$.messageID'), ''), time_updated
    FROM session
"""


class Unreadable(OSError):
    """The file is missing, locked, or not what this code knows."""


@dataclass(frozen=True)
class SessionRow:
    id: str
    directory: str
    title: str
    created: int  # All times are milliseconds since 1970.
    parent_id: str  # of a subagent
    undone_from: str  # the first message that /undo has taken back
    updated: int


class Database:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def session(self, session_id: str) -> SessionRow | None:
        found = self._execute(f"{_SESSIONS} WHERE id = ?", [session_id]).fetchone()
        if found is None:
            return None
        return SessionRow(*found)

    def top_of(self, session: SessionRow) -> SessionRow:
        """The user's own session, which is this one unless it is a subagent's."""
        seen = {session.id}
        while (parent := self.session(session.parent_id)) and parent.id not in seen:
            seen.add(parent.id)
            session = parent
        return session

    def origin_of(self, session: SessionRow) -> str:
        """The session in which a fork's last copied message was written.

        OpenCode does not note it, but a copy keeps its time.
        """
        query = "SELECT max(time_created) FROM message WHERE session_id = ? AND time_created < ?"
        [copied] = self._execute(query, [session.id, session.created]).fetchone()
        if copied is None:
            return ""
        query = """
            SELECT id FROM session
            WHERE parent_id IS NULL AND directory = :folder AND time_created <= :copied
                AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id AND time_created = :copied)
        """
        found = self._execute(query, {"folder": session.directory, "copied": copied}).fetchall()
        if len(found) != 1:
            return ""
        return str(found[0][0])

    def sessions_since(self, updated: int) -> list[SessionRow]:
        found = self._execute(f"{_SESSIONS} WHERE time_updated > ?", [updated])
        return [SessionRow(*each) for each in found]

    def subagents(self, session_id: str, updated: int) -> list[SessionRow]:
        query = f"{_SESSIONS} WHERE parent_id = ? AND time_updated > ? ORDER BY time_updated DESC LIMIT ?"
        return [SessionRow(*each) for each in self._execute(query, [session_id, updated, _SUBAGENTS_LIMIT])]

    def last_reply(self, session_id: str) -> Message | None:
        query = """
            SELECT id FROM message WHERE session_id = ? AND json_extract(data, '$.role') = 'assistant'
            ORDER BY time_created DESC, id DESC LIMIT 1
        """
        found = self._execute(query, [session_id]).fetchone()
        if found is None:
            return None
        return self.message(found[0])

    def last_measured(self, session_id: str) -> MessageInfo:
        """A reply has its tokens only once it is whole, and a failed one has none."""
        query = """
            SELECT data FROM message
            WHERE session_id = ? AND json_extract(data, '$.time.completed') AND json_extract(data, '$.tokens.output')
            ORDER BY time_created DESC, id DESC LIMIT 1
        """
        found = self._execute(query, [session_id]).fetchone()
        if found is None:
            return MessageInfo()
        return _decoded(found[0], MessageInfo)

    def time_of(self, message_id: str) -> int:
        query = "SELECT coalesce(max(time_created), 0) FROM message WHERE id = ?"
        return int(self._execute(query, [message_id]).fetchone()[0])

    def todos(self, session_id: str) -> list[dict[str, str]]:
        query = """
            SELECT content, status FROM todo
            WHERE session_id = ? AND status != 'cancelled' ORDER BY position
        """
        found = self._execute(query, [session_id])
        return [{"content": content, "status": status} for content, status in found]

    def message_ids(self, session: SessionRow, *, with_undone: bool = False) -> list[str]:
        """Oldest first."""
        query = "SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id"
        ids = [each for [each] in self._execute(query, [session.id])]
        if session.undone_from in ids and not with_undone:
            return ids[: ids.index(session.undone_from)]
        return ids

    def message(self, message_id: str) -> Message:
        query = "SELECT data, time_updated FROM message WHERE id = ?"
        data, updated = self._execute(query, [message_id]).fetchone()
        query = "SELECT data, time_updated FROM part WHERE message_id = ? ORDER BY id"
        parts = []
        for part, part_updated in self._execute(query, [message_id]):
            parts.append(_decoded(part, Part))
            updated = max(updated, part_updated)
        return Message(_decoded(data, MessageInfo), tuple(parts), updated)

    def replies_since(self, session: SessionRow, updated: int) -> dict[str, MessageInfo]:
        """A fork's copies keep their old times, and are left out."""
        query = """
            SELECT id, data FROM message
            WHERE session_id = ? AND time_created >= ? AND time_updated >= ?
        """
        found = self._execute(query, [session.id, session.created, updated])
        infos = {key: _decoded(data, MessageInfo) for key, data in found}
        return {key: info for key, info in infos.items() if info.role == "assistant"}

    def messages_with(self, session_id: str, text: str) -> set[str]:
        query = "SELECT message_id FROM part WHERE session_id = ? AND instr(data, ?)"
        return {each for [each] in self._execute(query, [session_id, text])}

    def has_deleted(self, session_id: str, text: str) -> bool:
        """Whether the terminal showed this text in a message that is gone.

        The prompt after /undo deletes what was undone, and only the events still have it.
        """
        if not self._execute("SELECT 1 FROM sqlite_master WHERE name = 'event'").fetchone():
            return False
        query = """
            SELECT json_extract(data, '$.messageID') FROM event
            WHERE aggregate_id = ? AND type GLOB 'message.removed.*'
        """
        deleted = {each for [each] in self._execute(query, [session_id])}
        if not deleted:
            return False
        query = """
            SELECT json_extract(data, '$.part.messageID') FROM event
            WHERE aggregate_id = ? AND type GLOB 'message.part.updated.*'
                AND instr(json_extract(data, '$.part.text'), ?)
                AND json_extract(data, '$.part.synthetic') IS NOT 1
        """
        return any(each in deleted for [each] in self._execute(query, [session_id, text]))


def usual_path() -> Path:
    """OpenCode follows the XDG variables on every system, Windows included."""
    data_home = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(data_home, "opencode", os.environ.get("OPENCODE_DB") or "opencode.db")


@contextlib.contextmanager
def opened(path: str) -> Iterator[Database]:
    """All reads in the block see one moment. Any failure is `Unreadable`."""
    try:
        address = f"{Path(path).as_uri()}?mode=ro"
        connection = sqlite3.connect(address, uri=True, timeout=_LOCK_SECONDS)
        with contextlib.closing(connection):
            connection.execute("BEGIN")
            yield Database(connection)
    except (sqlite3.Error, msgspec.DecodeError, ValueError) as error:
        raise Unreadable from error


def _decoded(data: str, kind: type[Row]) -> Row:
    try:
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError:  # OpenCode cuts long output anywhere.
        return msgspec.json.decode(_HALF_A_CHARACTER.sub(r"\1?", data), type=kind)
