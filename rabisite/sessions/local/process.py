"""An agent's process, which reads and writes one JSON object a line.

Threads do the reading, because Daphne's event loop on Windows cannot have subprocesses.
"""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import IO

import psutil

from rabisite import manager
from rabisite.clients import keeper, processes
from rabisite.machine.processes import WITHHELD
from rabisite.manager import wire
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault

# In the agent's environment. It proves that a process with a recorded id is still that run's.
MARK = "RABISITE_RUN"

_LINE_LIMIT = 64 * 1024 * 1024
_COMPLAINT_LIMIT = 300


class AgentProcess:
    """`send`, `receive` and `close` also make it a transport for JSON-RPC."""

    def __init__(self, command: Sequence[str], cwd: str, variables: Mapping[str, str], withheld: Sequence[str]) -> None:
        """It inherits the site's variables, but for those whose names begin with one of `withheld`.

        An empty value in `variables` unsets that one.
        """
        unwanted = (*WITHHELD, *withheld)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        environment = inherited | dict(variables)
        for name, value in variables.items():
            if not value:
                del environment[name]
        try:
            self._keeper = subprocess.Popen(
                [sys.executable, "-P", keeper.__file__, *command],
                cwd=cwd,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl+C in the site's terminal must not end the keeper before its agent.
                creationflags=keeper.NO_WINDOW,
            )
        except (OSError, ValueError) as error:
            raise AgentError(Fault.NOT_STARTED, str(error)) from None
        self._loop = asyncio.get_running_loop()
        self._frames: asyncio.Queue[Json | None] = asyncio.Queue()
        self.exited = asyncio.Event()
        self._writing = asyncio.Lock()
        self._errors: deque[bytes] = deque(maxlen=3)
        self._reading_errors = threading.Thread(target=self._read_errors, args=(self._keeper.stderr,), daemon=True)
        self._reading_errors.start()
        threading.Thread(target=self._read_frames, args=(self._keeper.stdout,), daemon=True).start()
        threading.Thread(target=self._wait_for_exit, daemon=True).start()

    @property
    def agent_pid(self) -> int | None:
        with contextlib.suppress(*processes.UNSEEN, IndexError):
            return psutil.Process(self._keeper.pid).children()[0].pid
        return None

    async def complaint(self) -> str:
        """The last that it wrote to its error output."""
        await in_thread(self._reading_errors.join, 1)
        return " ".join(b" ".join(self._errors).decode(errors="replace").replace("\0", "").split())[-_COMPLAINT_LIMIT:]

    async def send(self, message: Json) -> None:
        await self._write(wire.dump(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        """None once it has exited."""
        return await self._frames.get()

    async def close(self) -> None:
        """Let it finish writing its transcript, and wait until it is gone, with the commands that it has left."""
        started = await in_thread(self._descendants)  # Once it has exited, nothing says that they are its own.
        try:
            with contextlib.suppress(ConnectionError, TimeoutError):
                async with asyncio.timeout(keeper.LEAVING_SECONDS + 2):
                    await self._write(b"\n")
                    await self.exited.wait()
        finally:
            self.kill()
            for each in started:
                with contextlib.suppress(*processes.UNSEEN):
                    keeper.kill_tree(each)

    def kill(self) -> None:
        if self._keeper.poll() is None:
            with contextlib.suppress(*processes.UNSEEN):
                keeper.kill_tree(psutil.Process(self._keeper.pid))

    def _descendants(self) -> list[psutil.Process]:
        if self._keeper.poll() is None:
            with contextlib.suppress(*processes.UNSEEN):
                return psutil.Process(self._keeper.pid).children(recursive=True)
        return []

    async def _write(self, data: bytes) -> None:
        def write(pipe: IO[bytes]) -> None:
            pipe.write(data)
            pipe.flush()

        assert self._keeper.stdin
        try:
            async with self._writing:
                await in_thread(write, self._keeper.stdin)
        except (OSError, ValueError) as error:
            raise ConnectionError from error

    def _read_frames(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in iter(partial(pipe.readline, _LINE_LIMIT), b""):
                with contextlib.suppress(manager.ManagerError):  # A launcher may print a greeting.
                    if isinstance(frame := manager.parse_json(line), dict):
                        self._put(frame)
        self._put(None)

    def _read_errors(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in iter(partial(pipe.readline, 4 * _COMPLAINT_LIMIT), b""):
                self._errors.append(line)

    def _wait_for_exit(self) -> None:
        """A command that the agent left running may hold its output open, and so hide the exit."""
        self._keeper.wait()
        with contextlib.suppress(OSError):
            assert self._keeper.stdin
            self._keeper.stdin.close()
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self.exited.set)
            self._loop.call_soon_threadsafe(self._loop.call_later, 1, self._frames.put_nowait, None)

    def _put(self, frame: Json | None) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed when the site stops.
            self._loop.call_soon_threadsafe(self._frames.put_nowait, frame)


def kill_leftover(pid: int, mark: str) -> None:
    """An agent whose keeper was killed together with the site."""
    with contextlib.suppress(*processes.UNSEEN):
        process = psutil.Process(pid)
        if process.environ().get(MARK) == mark:
            keeper.kill_tree(process)


def is_an_outsider(pid: int) -> bool:
    """Whether a process lives, and belongs to no run."""
    try:
        process = psutil.Process(pid)
        return MARK not in process.environ() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.AccessDenied:
        return True
    except processes.UNSEEN:
        return False


def words_given_to(programs: Collection[str]) -> set[str]:
    """All that stands on the command lines of these programs, where they run outside the site."""
    words: set[str] = set()
    for process in psutil.process_iter():
        with contextlib.suppress(*processes.UNSEEN):
            if process.name().lower().startswith(tuple(programs)) and is_an_outsider(process.pid):
                words.update(process.cmdline())
    return words


def family_of(pid: int) -> set[int]:
    """The ids of an agent, of its keeper, and of all that it has started."""
    try:
        agent = psutil.Process(pid)
        return {agent.ppid(), pid, *(each.pid for each in agent.children(recursive=True))}
    except processes.UNSEEN:
        return set()
