"""The two hooks that wait: for the answer to a request, and for a message that wakes an idle terminal."""

import contextlib
import hashlib
import json
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any

from rabisite.clients import payloads, posting, site_access

_WAKE = 2  # Claude Code starts a turn with what such a hook wrote to stderr.
_STOP = 3  # for an agent that stops by hook
_PAUSE_SECONDS = 2
_RESTART_TAKES = 60


def for_answer(data_dir: str, request: str) -> bytes:
    """The terminal's own dialog is open meanwhile, so giving up costs the user nothing."""
    heard_at = time.monotonic()
    while time.monotonic() - heard_at < _RESTART_TAKES:
        if (answer := _ask(data_dir, {"request": request})) is None:
            continue
        if not answer.get("again"):
            return json.dumps(answer["output"]).encode() if answer.get("output") else b""
        heard_at = time.monotonic()
    return b""


def for_message(data_dir: str, content: bytes) -> int:
    """Returns the hook's exit status. It outlasts a restart of the site, and ends with the agent."""
    from filelock import FileLock, Timeout

    from rabisite.clients import processes

    session_id, agent = payloads.parse(content)["session_id"], processes.agent_above(os.getpid())
    if agent is None:
        return 0
    name = hashlib.sha256(f"{session_id} {agent.pid}".encode()).hexdigest()[:32]
    file = Path(site_access.folder(data_dir), site_access.WAITERS_FOLDER, name)
    file.parent.mkdir(exist_ok=True)
    try:
        # Every turn starts another of these hooks, and one is enough.
        with FileLock(file, timeout=0):
            watch = (data_dir, session_id, processes.describe(agent), file)
            threading.Thread(target=_end_with_agent, args=watch, daemon=True).start()
            status = _wait_for_message(data_dir, session_id)
    except Timeout:
        return 0
    _remove(file)
    return status


def _wait_for_message(data_dir: str, session_id: str) -> int:
    while (answer := _ask(data_dir, {"sessionId": session_id})) is None or answer.get("again"):
        pass
    if answer.get("stop"):
        return _STOP
    if not answer.get("text"):
        return 0
    sys.stderr.buffer.write(answer["text"].encode())
    sys.stderr.buffer.flush()
    with contextlib.suppress(Exception):  # Unconfirmed, the site looks for it in the transcript.
        posting.post(*site_access.site(data_dir), site_access.RECEIVED, answer["deliveryId"].encode(), 1)
    return _WAKE


def _end_with_agent(data_dir: str, session_id: str, agent: dict[str, Any], file: Path) -> None:
    """A killed agent runs no hook, and a site on another machine cannot see its process."""
    from rabisite.clients import processes

    while processes.find(agent):
        time.sleep(_PAUSE_SECONDS)
    _remove(file)
    with contextlib.suppress(Exception):
        body = json.dumps({"sessionId": session_id, "hasDied": True}).encode()
        posting.post(*site_access.site(data_dir), site_access.WAIT, body, 3)
    os._exit(0)


def _ask(data_dir: str, about: dict[str, str]) -> dict[str, Any] | None:
    """None, after a pause, if the site did not answer. Its address is read each time, since a restart may change it."""
    try:
        site, seconds = site_access.site(data_dir), site_access.WAIT_SECONDS + 10
        _headers, body = posting.post(*site, site_access.WAIT, json.dumps(about).encode(), seconds)
        return dict(json.loads(body.decode()))
    except (OSError, ValueError, LookupError):
        time.sleep(_PAUSE_SECONDS)
        return None


def _remove(file: Path) -> None:
    with contextlib.suppress(OSError):
        file.unlink()
