"""Runs a command that the owner typed, and then ends every process that came of it.

The end of its input says that the command is to stop, or that the site has died.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable

import psutil

from rabisite.clients import keeper

# Both are in its environment. The mark is inherited, so it also finds a daemon that has left its parent.
LINE, MARK = "RABISITE_COMMAND", "RABISITE_COMMAND_MARK"

_LOOK_SECONDS = 0.5
_LEAVING_SECONDS = 3
_ROUNDS = 5  # A process may start another while it is being killed.


def main() -> None:
    shell = subprocess.Popen(
        _for_the_shell(os.environ.pop(LINE)),
        shell=sys.platform == "win32",
        stdin=subprocess.DEVNULL,
        stdout=sys.stdout,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        creationflags=keeper.NO_WINDOW,
    )
    is_over = threading.Event()
    for wait in (shell.wait, sys.stdin.buffer.read):
        threading.Thread(target=_set_after, args=(wait, is_over), daemon=True).start()
    # One that has cleared its environment and lost its parent can be found only by having been seen before.
    seen: set[psutil.Process] = set()
    while not is_over.wait(_LOOK_SECONDS):
        seen = {each for each in seen if each.is_running()} | set(psutil.Process().children(recursive=True))
    status = shell.poll()
    end_all(os.environ[MARK], seen | set(psutil.Process().children(recursive=True)))
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.killpg(shell.pid, signal.SIGKILL)
    os._exit(_as_a_byte(status))  # A plain exit would wait for the thread that reads the input.


def end_all(mark: str, known: set[psutil.Process]) -> None:
    """They are asked first, so that a test can take its containers down."""
    for attempt in range(_ROUNDS):
        left = [each for each in known | _marked(mark) if _is_alive(each)]
        if not left:
            return
        for each in left:
            with contextlib.suppress(psutil.Error):
                (each.kill if attempt else each.terminate)()
        _wait_for(left)


def _set_after(wait: Callable[[], object], event: threading.Event) -> None:
    wait()
    event.set()


def _for_the_shell(text: str) -> str | list[str]:
    """Left to itself, a shell reports only how the last line has ended, and `npm test | tee log` always passes."""
    if sys.platform == "win32":  # cmd would run only the first line.
        return " && ".join(filter(str.strip, text.splitlines()))
    if bash := shutil.which("bash"):  # People write for it: Debian's `sh` does not know `source`.
        return [bash, "-e", "-o", "pipefail", "-c", text]
    return ["/bin/sh", "-e", "-c", text]


def _marked(mark: str) -> set[psutil.Process]:
    others = (each for each in psutil.process_iter(["environ"]) if each.pid != os.getpid())
    return {each for each in others if (each.info["environ"] or {}).get(MARK) == mark}


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _wait_for(processes: list[psutil.Process]) -> None:
    """`psutil.wait_procs` would wait for a zombie that nobody reaps, as in a container."""
    pause = 0.02
    for _look in range(int(_LEAVING_SECONDS / pause)):
        if not any(map(_is_alive, processes)):
            return
        time.sleep(pause)


def _as_a_byte(status: int | None) -> int:
    """Only a command that has ended with 0 gives 0."""
    if status is None or not 0 <= status <= 0xFF:
        return 1
    return status


if __name__ == "__main__":
    main()
