"""Learning that processes have ended, without describing each one again and again."""

import asyncio
import contextlib
import os
import sys
from collections.abc import Callable, Iterable

import psutil

from rabisite.clients import processes

_ASK_SECONDS = 0.5
_HANDLES_LIMIT = 256  # A process may have as few as 1,024 open files, and sockets need them too.


class Exits:
    """Linux reports an exit through a handle. Elsewhere each id is asked for, which takes one system call."""

    def __init__(self, on_exit: Callable[[int], None]) -> None:
        self._on_exit = on_exit
        self._pids: set[int] = set()  # Those that have ended stay, so that they are reported once.
        self._handles: dict[int, int] = {}
        self._asked_for: set[int] = set()
        self._must_ask = asyncio.Event()

    def watch(self, pids: Iterable[int]) -> None:
        """These replace the earlier ones."""
        before, self._pids = self._pids, set(pids)
        for pid in before - self._pids:
            self._drop(pid)
        for pid in self._pids - before:
            if not self._open_handle(pid):
                self._asked_for.add(pid)
                self._must_ask.set()

    async def run(self) -> None:
        try:
            while True:
                await self._must_ask.wait()
                await asyncio.sleep(_ASK_SECONDS)
                for pid in [each for each in self._asked_for if not _exists(each)]:
                    self._note_exit(pid)
                if not self._asked_for:
                    self._must_ask.clear()
        finally:
            self.watch(())

    def _open_handle(self, pid: int) -> bool:
        if sys.platform == "linux" and len(self._handles) < _HANDLES_LIMIT:
            # An old kernel, a sandbox or a Python that was built on one has no such call.
            with contextlib.suppress(OSError, AttributeError, OverflowError):
                self._handles[pid] = os.pidfd_open(pid)
                asyncio.get_running_loop().add_reader(self._handles[pid], self._note_exit, pid)
        return pid in self._handles

    def _note_exit(self, pid: int) -> None:
        self._drop(pid)
        self._on_exit(pid)

    def _drop(self, pid: int) -> None:
        self._asked_for.discard(pid)
        if (handle := self._handles.pop(pid, None)) is not None:
            asyncio.get_running_loop().remove_reader(handle)
            os.close(handle)


def _exists(pid: int) -> bool:
    try:
        return psutil.pid_exists(pid)
    except (*processes.UNSEEN, OverflowError):
        return False
