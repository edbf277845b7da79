"""One call of `rabisite mcp` to the site, which another thread can cancel."""

import contextlib
import json
import os
import socket
import threading
from collections.abc import Callable, Iterator

from rabisite.clients import mcp_child, proofs, site_access
from rabisite.clients.mcp_protocol import Json

_PROOF_SECONDS = 10
_DOWN = "rabisite is not running, so nothing was done. Ask the user to run `rabisite serve`, and go on without it."
_CUT_OFF = "rabisite did not answer, so this may have taken effect. Read the plan before you try again."


class _CutOff(Exception):
    """The call may have reached the site."""


class ToolCall:
    def __init__(self, data_dir: str, call: Json, seconds: float) -> None:
        self._data_dir = data_dir
        self._call = call
        self._seconds = seconds
        self._lock = threading.Lock()
        self._is_cancelled = False
        self._hang_up: Callable[[], object] | None = None

    def run(self) -> Json:
        answer = self._ask()
        text = answer.get("mistake") or answer.get("text", "")
        content = [{"type": "text", "text": text}]
        for each in answer.get("images", ()):
            picture = {"data": each["data"], "mimeType": each["mediaType"]}
            content.append({"type": "image", **picture})
        return {"content": content, "isError": bool(answer.get("mistake"))}

    def cancel(self) -> None:
        """It hangs up, so that the site does not hand a message to a call that nobody reads."""
        with self._lock, contextlib.suppress(OSError):
            self._is_cancelled = True
            if self._hang_up:
                self._hang_up()

    def _ask(self) -> Json:
        call = self._call | {"cwd": os.getcwd()}  # noqa: PTH109 (pathlib takes 1 MB)
        try:
            origin, token = site_access.site(self._data_dir)
            if proofs.is_needed_for(origin):
                status, body = self._post(origin, token, call)
            else:
                status, body = self._post_by_child(origin, token, call)
            answer: Json = json.loads(body)
        except OSError:
            return {"mistake": _DOWN}
        except (_CutOff, ValueError):
            return {"mistake": _CUT_OFF}
        if status != 200:
            return {"mistake": f"rabisite refused this: {answer.get('message')}"}
        return answer

    def _post(self, origin: str, token: str, call: Json) -> tuple[int, bytes]:
        """Over plain HTTP, and so through no proxy, which could read the token."""
        import http.client  # It takes 2 MB, and many sessions call no tool.

        challenge = proofs.Challenge(origin, token)
        with contextlib.ExitStack() as stack:
            try:
                authority = origin.removeprefix("http://")
                site = http.client.HTTPConnection(authority, timeout=_PROOF_SECONDS)
                stack.callback(site.close)
                site.request("GET", challenge.path)
                challenge.check(site.getresponse().read(1024))
            except (http.client.HTTPException, ValueError):
                raise ConnectionError from None
            connection = site.sock
            if not connection:  # The proof holds for one connection, and it has closed.
                raise proofs.Stranger
            connection.settimeout(self._seconds)
            stack.enter_context(self._cancelled_by(lambda: connection.shutdown(socket.SHUT_RDWR)))
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            try:
                site.request("POST", site_access.TOOL, json.dumps(call), headers)
                response = site.getresponse()
                return response.status, response.read()
            except (http.client.HTTPException, OSError):
                raise _CutOff from None

    def _post_by_child(self, origin: str, token: str, call: Json) -> tuple[int, bytes]:
        with mcp_child.Post() as child, self._cancelled_by(child.hang_up):
            answer = child.send(origin, token, call, self._seconds)
        if not answer:
            raise _CutOff
        return answer

    @contextlib.contextmanager
    def _cancelled_by(self, hang_up: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            if self._is_cancelled:
                raise ConnectionAbortedError
            self._hang_up = hang_up
        try:
            yield
        finally:
            with self._lock:
                self._hang_up = None
