"""A real terminal, on a tmux server of its own."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support.waiting import until


class Terminal:
    def __init__(self, command, cwd, env):
        if not shutil.which("tmux"):
            pytest.skip("tmux is not installed.")
        self._folder = Path(tempfile.mkdtemp(prefix="tmux-"))  # A socket's path must be short.
        self._env = env | {"LANG": "C.UTF-8"}
        self._tmux("new-session", "-d", "-x", "160", "-y", "70", "-c", cwd, *command)
        self.process = psutil.Process(int(self._tmux("display-message", "-p", "#{pane_pid}")))

    def _tmux(self, *arguments):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self._folder / "socket", *arguments]
        return subprocess.run(command, env=self._env, capture_output=True, encoding="utf-8", timeout=30).stdout

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-J")

    def wait_for(self, text, *, is_shown=True):
        try:
            until(lambda: (text in self.screen) == is_shown)
        except AssertionError:
            pytest.fail(f"Waited in vain for {text!r} on:\n{self.screen}")

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def type(self, text):
        self._tmux("send-keys", "-l", text)
        self.wait_for(text)

    def enter(self, text):
        self.type(text)
        self.press("End")  # Without another key, an Enter right after fast typing counts as part of a paste.
        self.press("Enter")

    def kill(self):
        self.process.send_signal(signal.SIGKILL)

    def close(self):
        self._tmux("kill-server")
        shutil.rmtree(self._folder, ignore_errors=True)
