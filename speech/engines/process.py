"""A child process for an engine. Models take several times the site's memory, and give it back only by ending."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from rabisite.clients.keeper import NO_WINDOW
from speech.engines import frames

_IDLE_SECONDS = 600
_QUIET = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}  # Both report home otherwise.


class EngineError(Exception):
    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(detail or code)
        self.code = code


class Engine:
    """It does one job at a time, starts when it is needed, and ends when it is idle or the site does."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._turn = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None

    async def call(self, job: str, progress: Callable[[int, int], None] | None = None, **arguments: Any) -> Any:
        await self._turn.acquire()
        if self._timer:
            self._timer.cancel()
        loop = asyncio.get_running_loop()
        answer: asyncio.Future[dict[str, Any]] = loop.create_future()

        def settle(reply: dict[str, Any]) -> None:
            """Also when the caller has left: the next job must not read this one's answer."""
            self._timer = loop.call_later(_IDLE_SECONDS, self.stop)
            self._turn.release()
            if not answer.done():
                answer.set_result(reply)

        def work() -> None:
            reply = self._exchange({"job": job, "arguments": arguments}, progress)
            with contextlib.suppress(RuntimeError):  # The site has stopped.
                loop.call_soon_threadsafe(settle, reply)

        threading.Thread(target=work, daemon=True).start()  # A pool's thread would hold up the site's exit.
        reply = await answer
        if "error" in reply:
            raise EngineError(reply["error"], reply.get("detail", ""))
        return reply["result"]

    def stop(self) -> None:
        if child := self._child:
            self._child = None
            with contextlib.suppress(OSError), child:
                child.kill()

    def _exchange(self, request: dict[str, Any], progress: Callable[[int, int], None] | None) -> dict[str, Any]:
        try:
            if self._child is None or self._child.poll() is not None:
                self.stop()
                command, pipe = [sys.executable, "-P", "-m", "speech.engines.worker"], subprocess.PIPE
                env = os.environ | _QUIET
                self._child = subprocess.Popen(
                    command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=env, creationflags=NO_WINDOW
                )
            to_child, from_child = self._child.stdin, self._child.stdout
            assert to_child and from_child
            frames.write(to_child, request)
            while "progress" in (reply := frames.read(from_child)):
                if progress:
                    progress(*reply["progress"])
        except (OSError, EOFError, ValueError):
            self.stop()
            return {"error": "died"}
        return reply
