"""Asking Rabi's Host where its Manager is. It is started only when the owner asks for that."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
from django.core.exceptions import ValidationError

from rabisite.clients import keeper, processes
from rabisite.manager import decoding
from rabisite.manager.errors import Cause, ManagerError
from rabisite.manager.wire.base import Id, Wire
from rabisite.runtime import cleaning
from rabisite.runtime.offloading import in_thread

_OUTPUT_LIMIT = 1024 * 1024
_PROGRAM = "RabiRouteHost.exe"
_PUBLISHED = "manager-endpoint.json"  # The Host keeps this beside itself.
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_NOT_RUNNING = {"stopped": Cause.HOST_FAILED, "starting": Cause.HOST_STARTING}


class _State(Wire, frozen=True):
    state: str = ""


class _Status(Wire, frozen=True):
    manager_base_url: Id
    application_generation_id: Id
    manager_instance_id: Id


@dataclass(frozen=True)
class DiscoveredManager:
    origin: str
    run: tuple[str, ...]


def default_executable() -> Path | None:
    """On Windows: where Rabi's installer puts the Host, or else the one that is running."""
    base = os.environ.get("LOCALAPPDATA")
    path = Path(base, "Programs", "RabiRoute", _PROGRAM) if base else None
    if path and path.is_file():
        return path
    return running_executable() if os.name == "nt" else None


def running_executable() -> Path | None:
    """Only the user's own, because the site will run it."""
    for process in psutil.process_iter():
        with contextlib.suppress(*processes.UNSEEN):
            path = Path(process.exe())
            if path.name.lower() == _PROGRAM.lower() and process.username() == psutil.Process().username():
                return path
    return None


def published(executable: str) -> DiscoveredManager | None:
    """The address that the Host last wrote down. It spares starting a program, but may be stale."""
    try:
        with Path(_program(executable)[-1]).with_name(_PUBLISHED).open("rb") as file:
            found = _manager_in(file.read(_OUTPUT_LIMIT))
    except (OSError, ValueError, ManagerError):
        return None
    return found if urlsplit(found.origin).hostname in _LOOPBACK else None


def start(executable: str) -> None:
    """Ask the Host to start Rabi. It outlives the site."""
    program = _program(executable)
    silent: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    try:
        process = subprocess.Popen(
            [*program, "--command", "activate"],
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            **silent,
        )
    except (OSError, ValueError):
        raise ManagerError(Cause.HOST_MISSING, program[0]) from None
    threading.Thread(target=process.wait, daemon=True).start()


async def discover(executable: str, seconds: float) -> DiscoveredManager:
    abandoned = threading.Event()
    try:
        async with asyncio.timeout(seconds):
            # From a thread: the event loop that daphne picks on Windows cannot start a process.
            output = await in_thread(_run, executable, abandoned)
    except TimeoutError:
        raise ManagerError(Cause.HOST_SLOW) from None
    finally:
        abandoned.set()
    return _manager_in(output)


def _manager_in(output: bytes) -> DiscoveredManager:
    state = ""
    try:
        said = decoding.parse(output)
        state = (decoding.salvage(said, _State) or _State()).state
        status = decoding.require(said, _Status)
        origin = cleaning.origin(status.manager_base_url)
    except (ManagerError, ValidationError):
        # The output is not repeated: it may hold a token.
        raise ManagerError(_NOT_RUNNING.get(state, Cause.HOST_GARBLED)) from None
    return DiscoveredManager(origin, (status.application_generation_id.strip(), status.manager_instance_id.strip()))


def _program(executable: str) -> list[str]:
    path = os.path.expandvars(executable) or str(default_executable() or "")
    if not path:
        raise ManagerError(Cause.HOST_MISSING)
    path = os.path.expanduser(path)  # noqa: PTH111 - Path would drop a leading "./"
    # On Linux the Host is a Node script.
    runner = [shutil.which("node") or "node"] if path.lower().endswith((".mjs", ".js")) else []
    return [*runner, path]


def _run(executable: str, abandoned: threading.Event) -> bytes:
    command = [*_program(executable), "--command", "status", "--json"]
    # A file, not a pipe, which a child of the Host could hold open for ever.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                creationflags=keeper.NO_WINDOW,
            )
        except (OSError, ValueError):
            raise ManagerError(Cause.HOST_MISSING, command[0]) from None
        with process:
            while process.poll() is None:
                if abandoned.wait(0.005) or os.fstat(output.fileno()).st_size > _OUTPUT_LIMIT:
                    with contextlib.suppress(*processes.UNSEEN):  # A launcher's child would go on without it.
                        keeper.kill_tree(psutil.Process(process.pid))
                    process.kill()
                    raise ManagerError(Cause.HOST_GARBLED)
        if process.returncode:
            raise ManagerError(Cause.HOST_FAILED, f"exit code {process.returncode}")
        output.seek(0)
        return output.read(_OUTPUT_LIMIT)
