"""A stand-in for the site's end of the link, through which a test calls the real bridge."""

import contextlib
import itertools
import json
import queue
import threading
from collections import defaultdict
from pathlib import Path
from urllib.parse import parse_qsl

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from rabisite.access.callers import digest_of
from rabisite.clients import proofs
from tests.support.bridge import Refuse, install


class BareSite:
    def __init__(self, data, home):
        self._digest = digest_of(install(data, home))
        [patch] = home.glob("profiles/web/node_modules/rabisite-bridge/cordis.patch.yml")
        config = json.loads(patch.read_text(encoding="utf-8"))[0]["insert"][0]["config"]
        self.reports = {}
        self.calls = []
        self.answers = {}
        self._policy = config["agent"]["policy"] | {"hooks": ["UserPromptSubmit"], "hookMs": 60_000}
        self._numbers = itertools.count(1)
        self._replies = defaultdict(queue.SimpleQueue)
        self._socket = None
        self._server = serve(self._talk, "127.0.0.1", 0, max_size=None, process_request=self._prove)
        port = self._server.socket.getsockname()[1]
        Path(config["addressFile"]).write_text(f"http://127.0.0.1:{port}", encoding="utf-8")
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        self._server.shutdown()

    def call(self, name, /, **data):
        number = next(self._numbers)
        reply = self._replies[number]
        self._send(call=name, id=number, data=data)
        frame = reply.get(timeout=60)
        if "error" in frame:
            raise Refuse(frame["error"])
        return frame["data"]

    def asked(self, name):
        return [data for each, data in self.calls if each == name]

    def _prove(self, connection, request):
        if not request.path.startswith(proofs.PATH):
            return None
        query = dict(parse_qsl(request.path.partition("?")[2]))
        return connection.respond(200, proofs.signature(self._digest, proofs.SITE, query["nonce"], query["origin"]))

    def _send(self, **frame):
        with contextlib.suppress(ConnectionClosed):
            self._socket.send(json.dumps(frame))

    def _talk(self, socket):
        self._socket = socket
        with contextlib.suppress(ConnectionClosed):
            while True:
                try:
                    self._handle(json.loads(socket.recv(timeout=10)))
                except TimeoutError:
                    self._send(event="beat")  # The bridge hangs up on a silent site.

    def _handle(self, frame):
        if frame.get("event") == "hello":
            self._send(event="board", data={"name": "agent", "rows": {"policy": self._policy}})
            self._send(event="welcome", data={"since": 0, "unsure": []})
        elif frame.get("event") == "sessions":
            self.reports |= {each["id"]: each for each in frame["data"]["reports"]}
        elif "call" in frame:
            self.calls.append((frame["call"], frame.get("data")))
            threading.Thread(target=self._answer, args=[frame], daemon=True).start()
        elif "id" in frame:
            self._replies[frame["id"]].put(frame)

    def _answer(self, frame):
        if respond := self.answers.get(frame["call"]):
            self._send(id=frame["id"], data=respond(frame["data"]))
        else:
            self._send(id=frame["id"], error={"code": "unknown", "message": "The stand-in has no answer."})
