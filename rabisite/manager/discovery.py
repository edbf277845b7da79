"""Asking Rabi's Host where its Manager is. Only the read-only status command is ever run."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ValidationError

from rabisite.manager import decoding
from rabisite.manager.errors import Cause, ManagerError
from rabisite.manager.wire.base import Id, Wire
from rabisite.runtime import cleaning

_OUTPUT_LIMIT = 1024 * 1024


class _Status(Wire, frozen=True):
    manager_base_url: Id
    application_generation_id: Id
    manager_instance_id: Id


@dataclass(frozen=True)
class DiscoveredManager:
    origin: str
    run: tuple[str, ...]


def default_executable() -> Path | None:
    """Where Rabi's installer puts the Host on Windows, if it is there."""
    base = os.environ.get("LOCALAPPDATA")
    path = Path(base, "Programs", "RabiRoute", "RabiRouteHost.exe") if base else None
    return path if path and path.is_file() else None


async def discover(executable: str, seconds: float) -> DiscoveredManager:
    abandoned = threading.Event()
    try:
        async with asyncio.timeout(seconds):
            # From a thread: the event loop that daphne picks on Windows cannot start a process.
            output = await asyncio.to_thread(_run, executable, abandoned)
    except TimeoutError:
        raise ManagerError(Cause.HOST_SLOW) from None
    finally:
        abandoned.set()
    try:
        status = decoding.require(decoding.parse(output), _Status)
        origin = cleaning.origin(status.manager_base_url)
    except (ManagerError, ValidationError):
        raise ManagerError(Cause.HOST_GARBLED) from None  # The output is not repeated: it may hold a token.
    return DiscoveredManager(origin, (status.application_generation_id.strip(), status.manager_instance_id.strip()))


def _command(executable: str) -> list[str]:
    path = os.path.expandvars(executable) or str(default_executable() or "")
    if not path:
        raise ManagerError(Cause.HOST_MISSING)
    path = os.path.expanduser(path)  # noqa: PTH111 - Path would drop a leading "./"
    # On Linux the Host is a Node script.
    runner = [shutil.which("node") or "node"] if path.lower().endswith((".mjs", ".js")) else []
    return [*runner, path, "--command", "status", "--json"]


def _run(executable: str, abandoned: threading.Event) -> bytes:
    command = _command(executable)
    # A file, not a pipe, which a child of the Host could hold open for ever.
    with tempfile.TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except (OSError, ValueError):
            raise ManagerError(Cause.HOST_MISSING, command[0]) from None
        with process:
            while process.poll() is None:
                if abandoned.wait(0.005) or os.fstat(output.fileno()).st_size > _OUTPUT_LIMIT:
                    process.kill()
                    raise ManagerError(Cause.HOST_GARBLED)
        if process.returncode:
            raise ManagerError(Cause.HOST_FAILED, f"exit code {process.returncode}")
        output.seek(0)
        return output.read(_OUTPUT_LIMIT)
