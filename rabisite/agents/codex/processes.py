"""Codex's processes. A session lives in its terminal's own process, or in a server that terminals share."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

import psutil

from rabisite.clients import keeper, processes
from rabisite.clients.processes import Known
from rabisite.runtime import paths
from rabisite.sessions.errors import AgentError, Fault

_QUEUE_SECONDS = 20
_HEADLESS = {"exec", "e", "review"}
_NO_TERMINAL = {"app-server", "queue", *_HEADLESS}
_ANY_FOLDER = {"resume", "fork", "agents", "-C", "--cd"}  # A terminal with these may show a session of another folder.
_HELPERS = ("codex-code-mode", "codex-exec-server", "codex-linux-sandbox", "codex-execve", "codex-command-runner")


def describe(process: psutil.Process, cwd: str) -> Known:
    known, words = processes.describe(process), process.cmdline()[1:]
    if "--managed-daemon" in words:
        # The server does not say which terminal has a session, and keeps it for a minute after that has gone.
        known |= {"isShared": hasattr(socket, "AF_UNIX"), "terminals": terminals_for(cwd)}
    return known | {"takesMessages": _is_codex(process) and not _HEADLESS.intersection(words)}


def holders() -> dict[str, psutil.Process]:
    """The process that has each transcript open, by the file's name."""
    found: dict[str, psutil.Process] = {}
    for process in _every():
        with contextlib.suppress(*processes.UNSEEN):
            found |= {Path(each.path).name: process for each in process.open_files() if each.path.endswith(".jsonl")}
    return found


def terminals_for(cwd: str) -> list[Known]:
    """Those that may show a session of this folder."""
    found = []
    for process in _every():
        with contextlib.suppress(*processes.UNSEEN):
            is_here = paths.workspace_identity(process.cwd()) == paths.workspace_identity(cwd)
            if _is_a_terminal(process) and (is_here or _ANY_FOLDER.intersection(process.cmdline()[1:])):
                found.append(processes.describe(process))
    return found


def living_terminals(known: Known) -> list[Known]:
    return [each for each in known.get("terminals", []) if processes.find(each)]


def has_lost_its_terminal(known: Known) -> bool:
    return bool(known.get("terminals")) and not living_terminals(known)


def is_a_terminal_with(known: Known, file_names: set[str]) -> bool:
    """Whether it is a terminal that has one of these files open."""
    with contextlib.suppress(*processes.UNSEEN):
        if (process := processes.find(known)) and _is_a_terminal(process):
            return any(Path(each.path).name in file_names for each in process.open_files())
    return False


def is_running_command(known: Known, command: str) -> bool:
    """Until a command ends, this is the only sign that the terminal has allowed it."""
    with contextlib.suppress(*processes.UNSEEN):
        if process := processes.find(known):
            return any(command in each.cmdline() for each in process.children(recursive=True))
    return False


def queue(known: Known, home: Path, session_id: str, text: str) -> None:
    """Run `codex queue`, with the very program that has the session."""
    try:
        process = processes.find(known)
        if process is None:
            raise AgentError(Fault.ASLEEP)
        command = [process.exe(), "queue", f"--thread={session_id}", f"--message={text}"]
        env = os.environ | {"CODEX_HOME": str(home)}
        done = subprocess.run(
            command,
            env=env,
            cwd=home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_QUEUE_SECONDS,
            creationflags=keeper.NO_WINDOW,
        )
    except subprocess.TimeoutExpired:
        raise AgentError(Fault.TIMEOUT) from None
    except (OSError, ValueError, psutil.Error) as error:
        raise AgentError(Fault.REFUSED, type(error).__name__) from None
    if done.returncode:
        raise AgentError(Fault.REFUSED, done.stderr.decode(errors="replace").strip()[-200:])


def _is_a_terminal(process: psutil.Process) -> bool:
    program, *words = process.cmdline() or [""]
    # The sandbox's helper is Codex itself, started under another name.
    return not (Path(program).name.startswith(_HELPERS) or _NO_TERMINAL.intersection(words))


def _every() -> list[psutil.Process]:
    return [each for each in psutil.process_iter() if _is_codex(each)]


def _is_codex(process: psutil.Process) -> bool:
    with contextlib.suppress(*processes.UNSEEN):
        return process.name().lower().startswith("codex")
    return False
