"""A database like OpenCode's, with the columns that the site reads."""

import contextlib
import itertools
import json
import sqlite3
import time

_TABLES = (
    "session (id PRIMARY KEY, parent_id, directory, title, revert, time_created, time_updated)",
    "message (id PRIMARY KEY, session_id, time_created, time_updated, data)",
    "part (id PRIMARY KEY, message_id, session_id, time_updated, data)",
    "todo (session_id, content, status, position)",
    "event (aggregate_id, type, data)",
)
TOKENS = {"input": 100, "output": 30, "reasoning": 10, "cache": {"read": 2000, "write": 5}}


class Store:
    def __init__(self, path):
        self.path = path
        self._clock = itertools.count(int(time.time() * 1000))
        self._last_prompts = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        for table in _TABLES:
            self.execute(f"CREATE TABLE {table}")

    def execute(self, query, *values):
        with contextlib.closing(sqlite3.connect(self.path)) as connection, connection:
            connection.execute(query, values)

    def add_session(self, session_id, parent=None, folder="/work"):
        now, title = next(self._clock), "New session - 2027-01-02T12:44:11.656Z"
        self.execute("INSERT INTO session VALUES (?, ?, ?, ?, NULL, ?, ?)", session_id, parent, folder, title, now, now)

    def prompt(self, session_id, text, *more):
        self._last_prompts[session_id] = self.add(session_id, {"role": "user"}, {"type": "text", "text": text}, *more)
        return self._last_prompts[session_id]

    def reply(self, session_id, text, *more, **info):
        usual = {"role": "assistant", "finish": "stop", "modelID": "m", "tokens": TOKENS}
        usual["parentID"] = self._last_prompts[session_id]
        return self.add(session_id, usual | info, {"type": "step-start"}, {"type": "text", "text": text}, *more)

    def add(self, session_id, info, *parts):
        """Returns the message's id."""
        now = next(self._clock)
        info = {"time": {"created": now, "completed": now}} | info
        message = (f"msg_{now}", session_id, info["time"]["created"], now, json.dumps(info))
        self.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", *message)
        for part in parts:
            row = (f"prt_{next(self._clock)}", f"msg_{now}", session_id, now, json.dumps(part))
            self.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?)", *row)
            self._note(session_id, "message.part.updated.1", part=part | {"messageID": f"msg_{now}"})
        self.execute("UPDATE session SET time_updated = ? WHERE id = ?", now, session_id)
        return f"msg_{now}"

    def fork(self, origin, session_id):
        """The copies have their times, but no parts."""
        self.add_session(session_id)
        query = """
            INSERT INTO message SELECT id || ?, ?, time_created, time_updated, data
            FROM message WHERE session_id = ?
        """
        self.execute(query, session_id, session_id, origin)

    def undo(self, session_id, message_id):
        revert = json.dumps({"messageID": message_id})
        query = "UPDATE session SET revert = ?, time_updated = ? WHERE id = ?"
        self.execute(query, revert, next(self._clock), session_id)

    def delete(self, session_id, message_id):
        self.execute("DELETE FROM message WHERE id = ?", message_id)
        self.execute("DELETE FROM part WHERE message_id = ?", message_id)
        self._note(session_id, "message.removed.1", messageID=message_id)

    def _note(self, session_id, kind, **data):
        self.execute("INSERT INTO event VALUES (?, ?, ?)", session_id, kind, json.dumps(data))
