"""A stand-in for the bridge, which speaks its protocol and can break it."""

import contextlib
import itertools
import json
import threading
import time
import uuid
from collections import defaultdict
from concurrent.futures import Future

from websockets.exceptions import ConnectionClosed

from tests.support import activity, shapes
from tests.support.commands import call_command
from tests.support.reaching import socket_to
from tests.support.waiting import quiet, result_of, until, wait_for

PROTOCOL = 1
SILENCE = object()  # An answer that is never sent.


class Refuse(Exception):
    pass


def install(folder, home, *flags):
    """Run the command, and return the token that it made."""
    done = call_command(folder, "install-bridge", "--dsh-home", home, *flags)
    assert done.returncode == 0, done.stderr
    return json.loads((home / "rabisite-bridge.json").read_text(encoding="utf-8"))["token"]


def report(session_id, **more):
    usual = {"cwd": shapes.WORKSPACE, "named": True, "turns": 1, "seq": 9, "updatedAt": time.time() * 1000}
    return {"id": session_id} | usual | more


class Bridge:
    def __init__(self, site, token, *reports, greet=True, **hello):
        self.sessions = {each["id"]: each for each in reports}
        self.calls, self.boards, self.since = [], defaultdict(dict), None
        self.answers = {"ping": lambda data: True, "prompt": lambda data: True, "session": self._session}
        self.answers["trace"] = lambda data: {"place": "model"}
        self.answers["excerpt"] = lambda data: {"messages": []}
        self.answers["commands"] = lambda data: []
        self.answers["usageLogs"] = lambda data: []
        self.hello = {"protocol": PROTOCOL, "instance": str(uuid.uuid4()), "origins": []} | hello
        self._numbers, self._replies, self._cursor = itertools.count(1), {}, 0
        self.lock = threading.RLock()  # Answers, each in a thread of its own, change sessions too.
        headers = {"Authorization": f"Bearer {token}"}
        self._stack = contextlib.ExitStack()
        self.socket = self._stack.enter_context(socket_to(site.origin, "/ws/bridge/", headers))
        self._has_ended = threading.Event()
        threading.Thread(target=self._read, daemon=True).start()
        if greet:
            self.greet()

    def greet(self):
        self.send(event="hello", data=self.hello)
        until(lambda: "page.site" in self.boards or self._has_ended.is_set())

    def close(self):
        self._stack.close()
        wait_for(self._has_ended)

    def closed_with(self):
        wait_for(self._has_ended)
        return self.socket.close_code

    def send(self, **frame):
        with contextlib.suppress(ConnectionClosed):
            self.socket.send(json.dumps(frame))

    def change(self, session_id, **fields):
        with self.lock:
            self.sessions[session_id] = self.sessions.get(session_id, report(session_id)) | fields
            self._cursor += 1
            self.send(event="sessions", data={"reports": [self.sessions[session_id]], "cursor": self._cursor})

    def call(self, name, data):
        number = next(self._numbers)
        reply = self._replies[number] = Future()
        self.send(call=name, id=number, data=data)
        frame = result_of(reply)
        if "error" in frame:
            raise Refuse(frame["error"]["message"])
        return frame["data"]

    def tool(self, name="rabiroute_manager_api", session="s", **arguments):
        """The result as the model reads it, or the message that refuses its arguments."""
        call = {"name": name, "sessionId": session, "cwd": shapes.WORKSPACE, "callId": str(uuid.uuid4())}
        answer = self.call("tool", call | {"arguments": arguments})
        return answer.get("mistake") or json.loads(answer["text"])

    def asked(self, name):
        return [data for each, data in self.calls if each == name]

    def prompts(self):
        """Once there is one, and no more are coming."""
        until(lambda: self.asked("prompt"))
        return quiet(lambda: self.asked("prompt"))

    def prompted_sessions(self):
        return [each["sessionId"] for each in self.prompts()]

    def _session(self, data):
        if data["sessionId"] not in self.sessions:
            raise Refuse("session/not-found")
        self.change(data["sessionId"])
        return data["sessionId"]

    def _read(self):
        with contextlib.suppress(ConnectionClosed):
            for text in self.socket:
                self._handle(json.loads(text))
        self._has_ended.set()

    def _handle(self, frame):
        data = frame.get("data")
        if frame.get("event") == "welcome":
            self.since = self._cursor = data["since"]
            self._cursor += 1
            batch = {"reports": list(self.sessions.values()), "cursor": self._cursor, "whole": not self.since}
            self.send(event="sessions", data=batch)
        elif frame.get("event") == "board":
            rows = self.boards[data["name"]] | data["rows"]
            self.boards[data["name"]] = {key: row for key, row in rows.items() if row is not None}
        elif "call" in frame:
            respond = self.answers.get(frame["call"])  # A test that has seen this call may set the next one's answer.
            self.calls.append((frame["call"], data))
            activity.start(self._answer, frame, respond)
        elif "cancel" in frame:
            self.calls.append(("cancel", frame["cancel"]))
        elif frame.get("id") in self._replies:
            self._replies[frame["id"]].set_result(frame)

    def _answer(self, frame, respond):
        try:
            if (answer := respond(frame["data"])) is not SILENCE:
                self.send(id=frame["id"], data=answer)
        except Refuse as refusal:
            self.send(id=frame["id"], error={"code": str(refusal), "message": str(refusal)})
