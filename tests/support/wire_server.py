"""A small HTTP server on loopback that can misbehave in every way that a test needs."""

import contextlib
import json
import select
import socket
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support import activity


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: Any
    body: Any  # if it is JSON
    content: bytes
    target: str

    def param(self, name, default=""):
        return self.query.get(name, [default])[0]


@dataclass
class Response:
    """`body` is JSON, bytes, or an iterator of bytes. A status of None hangs up without answering."""

    body: Any = b""
    status: int | None = 200
    headers: dict = field(default_factory=dict)


HANG_UP = Response(status=None)


def drip(hung_up=None):
    """A body that never ends. `hung_up` is set once the reader has left."""
    try:
        while True:
            yield b" "
            with activity.resting():
                time.sleep(0.05)
    finally:
        if hung_up:
            hung_up.set()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()
        self.server.open.discard(self.connection)

    def handle_one_request(self):
        self.server.waiting.add(self.connection)
        try:
            self.connection.recv(1, socket.MSG_PEEK)  # It stays in sight of `_has_input` until the work begins.
        except OSError:
            self.server.waiting.discard(self.connection)
            raise
        with activity.working():
            self.server.waiting.discard(self.connection)
            super().handle_one_request()

    def answer(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if len(body) < int(self.headers.get("Content-Length", 0)):  # Its sender has died.
            self.close_connection = True
            return
        request = Request(self.command, unquote(url.path), parse_qs(url.query), self.headers, None, body, self.path)
        with contextlib.suppress(ValueError):
            request.body = json.loads(body)
        response = self.server.respond(request)
        if response.status is None:
            self.close_connection = True
            return
        body = json.dumps(response.body).encode() if isinstance(response.body, dict | list) else response.body
        is_stream = not isinstance(body, bytes) and isinstance(body, Iterable)
        framing = {"Connection": "close"} if is_stream else {"Content-Length": len(body)}
        self.send_response(response.status)
        for name, value in ({"Content-Type": "application/json"} | framing | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for part in [] if self.command == "HEAD" else body if is_stream else [body]:
            self.wfile.write(part)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_REPORT = answer

    def log_message(self, *arguments):
        pass


class WireServer(ThreadingHTTPServer):
    request_queue_size = 128
    used_ports = set()

    def __init__(self, respond, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond, self.open, self.waiting = respond, set(), set()
        self.origin = f"http://127.0.0.1:{self.server_port}"
        activity.watch(self._has_input)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def get_request(self):
        with activity.working():
            connection, address = super().get_request()
            self.open.add(connection)
            self.waiting.add(connection)
        return connection, address

    def _has_input(self):
        """Whether a connection waits to be accepted, or a request to be read."""
        try:
            return bool(select.select([self.socket, *self.waiting], [], [], 0)[0])
        except (OSError, ValueError):  # One was closed just now.
            return True

    def server_bind(self):
        """Never on an earlier server's port: a shared site would still have that one's plans for the address."""
        is_free_choice = not self.server_address[1]
        while True:
            super().server_bind()
            if not (is_free_choice and self.server_port in self.used_ports):
                break
            self.socket.close()
            self.socket, self.server_address = socket.socket(), ("127.0.0.1", 0)
        self.used_ports.add(self.server_port)

    def stop(self, *, keep_port=False):
        """With `keep_port`, it refuses connections until the next `stop`, and no other test's server answers there."""
        activity.unwatch(self._has_input)
        self.shutdown()
        self.server_close()
        for connection in list(self.open):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if keep_port:
            self.socket = socket.socket()
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self.socket.bind(self.server_address)
