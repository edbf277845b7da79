"""A command that the owner typed, while it runs. It is the only thing that the site gives to a shell."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path

import click

from rabisite.machine import command_keeper, git, processes

OUTPUT_LIMIT = 32_000  # bytes, from its end

_WITHHELD = (*processes.WITHHELD, *git.PLACES)
_OWN = {"NO_COLOR": "1", "PYTHONUNBUFFERED": "1", "GIT_TERMINAL_PROMPT": "0"}
_OVERWRITTEN = re.compile(r"^.*\r(?=.)", re.MULTILINE)  # A progress bar draws each line many times.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f]")


class RunningCommand:
    def __init__(self, line: str, folder: Path, mark: str, variables: Mapping[str, str]) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_WITHHELD)}
        for_the_keeper = {command_keeper.LINE: line, command_keeper.MARK: mark}
        self._mark = mark
        self._keeper = processes.start(
            [sys.executable, "-P", command_keeper.__file__],
            inherited | _OWN | dict(variables) | for_the_keeper,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._end, self._is_cut = b"", False
        self._reading = threading.Thread(target=self._read, daemon=True)
        self._reading.start()

    @property
    def output(self) -> str:
        """The end of what it has printed, as a terminal would leave it."""
        text = click.unstyle(self._end.decode(errors="replace")).replace("\r\n", "\n")
        text = _CONTROLS.sub("", _OVERWRITTEN.sub("", text)).rstrip()
        if self._is_cut:
            return f"…{text}"
        return text

    def wait(self, seconds: float) -> int | None:
        """Its exit status, once nothing of it is left. None while it runs."""
        try:
            status = self._keeper.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        self.stop()
        if status:  # The keeper itself may have been killed.
            end_leftovers(self._mark)
        self._reading.join(1)
        return status

    def stop(self) -> None:
        assert self._keeper.stdin
        self._keeper.stdin.close()

    def _read(self) -> None:
        assert self._keeper.stdout
        with self._keeper.stdout as pipe:
            while part := os.read(pipe.fileno(), OUTPUT_LIMIT):
                whole = self._end + part
                self._is_cut |= len(whole) > OUTPUT_LIMIT
                self._end = whole[-OUTPUT_LIMIT:]


def end_leftovers(mark: str) -> None:
    """Of a command whose keeper was killed."""
    command_keeper.end_all(mark, set())
