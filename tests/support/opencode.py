"""The real OpenCode from `PATH`, on a scripted model and with nothing else in reach."""

import contextlib
import json
import os
import shlex
import shutil
import subprocess
import sys

import psutil
import pytest

from tests.support.model import Model
from tests.support.paths import ROOT
from tests.support.terminal import Terminal
from tests.support.wire_server import Response, WireServer

VERSION = "1.19.5"  # `.ci/run` installs the same.
_OFFLINE = {
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
    # It installs a package for plugins at its start, and would wait 70 s for that.
    "npm_config_offline": "true",
}


class OpenCode:
    name = "opencode"
    ready = "ctrl+p commands"

    def __init__(self, home):
        self.executable = shutil.which("opencode")
        if not self.executable:
            pytest.skip(f"OpenCode is not on PATH: npm install -g opencode-ai@{VERSION}")
        self.home = home
        self.workspace = home / "orchard"
        self.workspace.mkdir(parents=True)
        self.folder = home / ".config" / "opencode"
        self.model = Model()
        self._terminals = []
        # Whatever else it would call goes to a proxy that refuses.
        self._proxy = WireServer(lambda request: Response({}, 404))
        self.env = _OFFLINE | {
            "HOME": str(home),
            "PATH": os.environ["PATH"],
            "PYTHONPATH": str(ROOT),
            "HTTP_PROXY": self._proxy.origin,
            "HTTPS_PROXY": self._proxy.origin,
            "NO_PROXY": "127.0.0.1",
        }
        self._write_settings()

    def _write_settings(self):
        model = {"modalities": {"input": ["text", "image"], "output": ["text"]}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.origin}/v1"},
            "models": {"m": model, "other": model},
        }
        settings = {
            "provider": {"scripted": provider},
            "model": "scripted/m",
            "permission": {"bash": "ask"},
            "command": {"prune": {"template": "Cut back $ARGUMENTS.", "model": "scripted/m"}},
        }
        self.folder.mkdir(parents=True)
        file = self.folder / "opencode.json"
        file.write_text(json.dumps(settings), encoding="utf-8")

    @property
    def folders(self):
        """The variables by which a site finds this home's files."""
        return {"XDG_CONFIG_HOME": str(self.folder.parent), "XDG_DATA_HOME": str(self.home / ".local" / "share")}

    @property
    def command(self):
        """For a site's settings."""
        variables = (f"{name}={value}" for name, value in self.env.items())
        return shlex.join(["env", *variables, self.executable])

    @property
    def requests(self):
        return self.model.requests

    @property
    def context(self):
        """All that the model was last shown."""
        return json.dumps(self.requests[-1].body, ensure_ascii=False)

    def play(self, *answers):
        self.model.play(*answers)

    def connect(self, data):
        """Run `install-agent` in this home, for the site with this data folder."""
        command = [sys.executable, "-m", "rabisite", "install-agent", self.name]
        command += ["--data-dir", data]
        subprocess.run(command, env=self.env, check=True, capture_output=True)

    def open(self, *flags):
        """A terminal with OpenCode in it, ready for a prompt."""
        terminal = Terminal([self.executable, *flags], self.workspace, self.env)
        self._terminals.append(terminal)
        terminal.wait_for(self.ready)
        return terminal

    def run(self, *arguments):
        """One headless turn."""
        done = subprocess.run(
            [self.executable, "run", *arguments],
            cwd=self.workspace,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert done.returncode == 0, done
        return done

    def processes(self):
        """OpenCode's own, and all that it has started."""
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("HOME") == str(self.home)
        ]

    def stop(self):
        for terminal in self._terminals:
            terminal.close()
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.model.stop()
        self._proxy.stop()
