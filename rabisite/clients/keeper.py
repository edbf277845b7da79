"""Runs an agent for the site, and kills it when the site is gone.

An agent whose input closes goes on with its turn, where nobody would see it. So its input passes through here.
An empty line lets the agent end by itself. The end of the input without one means that the site has died.
"""

import contextlib
import os
import subprocess
import sys
import threading
from typing import Any

import psutil

LEAVING_SECONDS = 8
# A site that Windows starts at log-in has no console, so each program that it runs would open a window.
NO_WINDOW: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def main(command: list[str]) -> None:
    try:
        # Without a console, Windows passes on only the streams that are named.
        streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": sys.stdout, "stderr": sys.stderr}
        agent = subprocess.Popen(command, creationflags=NO_WINDOW, **streams)
    except OSError as error:
        sys.exit(str(error))
    threading.Thread(target=_relay, args=(agent,), daemon=True).start()
    os._exit(agent.wait() & 0xFF)  # A plain exit would wait for the thread that reads the input.


def _relay(agent: "subprocess.Popen[bytes]") -> None:
    assert agent.stdin
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        for line in sys.stdin.buffer:
            if not line.strip():
                agent.stdin.close()
                agent.wait(LEAVING_SECONDS)
                return
            agent.stdin.write(line)
            agent.stdin.flush()
    with contextlib.suppress(psutil.Error, OSError):
        kill_tree(psutil.Process(agent.pid))


def kill_tree(top: psutil.Process) -> None:
    """The top is frozen first, so that it starts nothing new. It goes last, because its keeper exits with it."""
    top.suspend()
    for process in (*top.children(recursive=True), top):
        with contextlib.suppress(psutil.Error, OSError):
            process.kill()


if __name__ == "__main__":
    main(sys.argv[1:])
