"""HTTP and WebSockets without a socket: Channels' communicators, behind the clients that tests use on a real site."""

import asyncio
import logging
import threading
from collections import deque
from urllib.parse import unquote

import httpx
from channels.testing import HttpCommunicator, WebsocketCommunicator
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import Close
from websockets.http11 import Response

from tests.support import activity

logger = logging.getLogger(__name__)

_GONE = {"type": "gone"}  # The application has ended, or the test has hung up.


class _Line:
    """One connection to the application, which any thread may use."""

    def __init__(self, site, communicator):
        communicator.scope |= {"client": ["127.0.0.1", 50000], "server": ["127.0.0.1", site.port], "root_path": ""}
        self._clock, self._communicator = site.clock, communicator
        self._unread, self._arrived, self._lock = deque(), threading.Event(), threading.Lock()
        self._on_the_loop(lambda: site.requests.add(asyncio.create_task(self._run())))

    def has_unread(self):
        return bool(self._unread)

    def tell(self, message):
        self._on_the_loop(lambda: self._communicator.input_queue.put_nowait(message))

    def peek(self, seconds):
        """The next message, which counts as unread until `drop`."""
        if not self._clock.wait_for(self._arrived, seconds):
            raise TimeoutError
        return self._unread[0]

    def drop(self):
        with self._lock:
            self._unread.popleft()
            if not self._unread:
                self._arrived.clear()

    def put(self, message):
        with self._lock:
            self._unread.append(message)
            self._arrived.set()

    def _on_the_loop(self, work):
        if not self._clock.loop.is_closed():
            self._clock.loop.call_soon_threadsafe(work)

    async def _run(self):
        output, passing = self._communicator.output_queue, asyncio.create_task(self._pass_on())
        try:
            await self._communicator.future
        except Exception:
            logger.exception("Exception inside application")
        finally:
            passing.cancel()
            while not output.empty():
                self.put(output.get_nowait())
            self.put(_GONE)

    async def _pass_on(self):
        while True:
            self.put(await self._communicator.output_queue.get())


class Transport(httpx.BaseTransport):
    def __init__(self, site):
        self._site = site

    def handle_request(self, request):
        headers = [(name.lower(), value) for name, value in request.headers.raw]
        communicator = HttpCommunicator(self._site.application, request.method, "/", headers=headers)
        path, _mark, query = request.url.raw_path.partition(b"?")
        communicator.scope |= {"scheme": "http", "path": unquote(path), "raw_path": path, "query_string": query}
        line = _Line(self._site, communicator)
        line.tell({"type": "http.request", "body": request.read()})
        body = _Body(line, request)
        start = body.next_message()
        return httpx.Response(start["status"], headers=start["headers"], stream=body)


class _Body(httpx.SyncByteStream):
    def __init__(self, line, request):
        self._line, self._request = line, request

    def next_message(self):
        try:
            message = self._line.peek(self._request.extensions["timeout"]["read"])
        except TimeoutError:
            self.close()
            raise httpx.ReadTimeout("The site did not answer in time.") from None
        if message is _GONE:
            raise httpx.RemoteProtocolError("The site hung up.")
        self._line.drop()
        return message

    def __iter__(self):
        message = {"more_body": True}
        while message.get("more_body"):
            message = self.next_message()
            if self._request.method != "HEAD":
                yield message.get("body", b"")

    def close(self):
        self._line.tell({"type": "http.disconnect"})


class Socket:
    """The part of the `websockets` client that tests use."""

    def __init__(self, site, path, headers):
        headers = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        self._line = _Line(site, WebsocketCommunicator(site.application, path, headers))
        self.close_code = None
        self._line.tell({"type": "websocket.connect"})
        if self._line.peek(60)["type"] != "websocket.accept":
            self.close()
            raise InvalidStatus(Response(403, "Access denied", Headers()))
        self._line.drop()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        self.close()

    def __iter__(self):
        """For a thread that reads it all. The clock waits until that has dealt with each frame."""
        activity.watch(self._line.has_unread)
        try:
            while True:
                yield self._peek(None)
                self._line.drop()
        finally:
            activity.unwatch(self._line.has_unread)

    def recv(self, timeout=None):
        frame = self._peek(timeout)
        self._line.drop()
        return frame

    def send(self, frame):
        if self.close_code:
            raise self._closed()
        self._line.tell({"type": "websocket.receive", "text" if isinstance(frame, str) else "bytes": frame})

    def close(self, code=1000):
        if self.close_code is None:
            self.close_code = code
            self._line.tell({"type": "websocket.disconnect", "code": code})
            self._line.put(_GONE)

    def _peek(self, seconds):
        message = self._line.peek(seconds)
        if message["type"] == "websocket.send":
            return message.get("text") or message["bytes"]
        self.close(1006 if message is _GONE else message.get("code") or 1000)
        raise self._closed()

    def _closed(self):
        return ConnectionClosed(Close(self.close_code, ""), None)
