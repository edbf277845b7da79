"""The agent's process, as a hook and the site both find it."""

import re
from typing import Any

import psutil

Known = dict[str, Any]  # a `pid` and a `name`

# It is gone, or not ours to see. For some processes Windows says so with a plain OSError.
UNSEEN = (psutil.Error, OSError)
OUR_HOOK = re.compile(r"""rabisite(?:\.exe)?["']? hook\b""")

_SHELLS = {"sh", "bash", "dash", "zsh", "fish", "cmd", "powershell", "pwsh"}


def agent_above(hook_pid: int) -> psutil.Process | None:
    """The first ancestor of a hook that is neither a shell nor a launcher of the hook itself."""
    try:
        process = psutil.Process(hook_pid)
        if not _runs_our_hook(process):  # It may be in a container, whose ids mean other processes here.
            return None
        while parent := process.parent():
            if parent.name().lower().removesuffix(".exe") not in _SHELLS and not _runs_our_hook(parent):
                return parent if parent.pid > 1 else None
            process = parent
    except (*UNSEEN, ValueError, OverflowError):
        pass
    return None


def describe(process: psutil.Process) -> Known:
    return {"pid": process.pid, "name": process.name()}


def find(known: Known) -> psutil.Process | None:
    """The name tells a reused id apart. A start time would not do, because it shifts when the clock is set."""
    try:
        process = psutil.Process(known["pid"])
        if process.status() != psutil.STATUS_ZOMBIE and process.name() == known["name"]:
            return process
    except UNSEEN:
        pass
    return None


def _runs_our_hook(process: psutil.Process) -> bool:
    return bool(OUR_HOOK.search(" ".join(process.cmdline())))
