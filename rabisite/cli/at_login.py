"""`rabisite autostart`: the site starts at log-in, by each system's own means.

The site's output is dropped, because it holds a sign-in link. Its log is in the data folder.
"""

import contextlib
import json
import os
import plistlib
import subprocess
import sys
from pathlib import Path

import platformdirs
from filelock import FileLock

from rabisite.clients.keeper import NO_WINDOW
from rabisite.runtime import datadir
from rabisite.runtime.datadir import StartError

NAME = "rabisite"

_UNIT = f"{NAME}.service"
_LABEL = "org.rabisite.serve"
_RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
_RUN_LIMIT = 260  # Windows ignores a longer command there.
_VARIABLES_FILE = "login-variables.json"  # in the data folder. A value of the Run key can set none.


def add(flags: list[str], variables: dict[str, str]) -> str:
    """Returns where it is written. Repeating it replaces that."""
    python = Path(sys.executable)
    if os.name == "nt":  # pythonw opens no console window.
        python = python.with_name("pythonw.exe")
    command = [str(python), "-P", "-m", "rabisite", "serve", "--at-login", *flags]
    if sys.platform == "win32":
        own = {name: value for name, value in variables.items() if name != "PATH"}  # Windows gives it that.
        _write(datadir.locate() / _VARIABLES_FILE, json.dumps(own).encode())
        return _add_run_entry(subprocess.list2cmdline(command))
    if sys.platform == "darwin":
        return _add_launch_agent(command, variables)
    return _add_unit(command, variables)


def prepare_start() -> None:
    """For `serve --at-login`. While another site has the data folder, it waits, and has not yet loaded Django."""
    folder = datadir.prepare()
    with contextlib.suppress(FileNotFoundError):
        os.environ.update(json.loads((folder / _VARIABLES_FILE).read_text(encoding="utf-8-sig")))
    with FileLock(folder / "serve.lock").acquire(poll_interval=1):
        pass


def remove() -> bool:
    """Returns whether it was there. On Linux and macOS this also stops the site that it started."""
    if sys.platform == "win32":
        return _remove_run_entry()
    file = _agent_file() if sys.platform == "darwin" else _unit_file()
    if not file.exists():
        return False
    with contextlib.suppress(StartError):  # Without its file it does not start again, whatever these say.
        if sys.platform == "darwin":
            _run("launchctl", "unload", str(file))
        else:
            _run("systemctl", "--user", "disable", "--now", _UNIT)
    file.unlink()
    return True


def unit_text(command: list[str], variables: dict[str, str]) -> str:
    lines = ["[Unit]", "Description=rabisite", "", "[Service]"]
    lines.append("ExecStart=" + " ".join(_quoted(each).replace("$", "$$") for each in command))
    lines += [f"Environment={_quoted(f'{name}={value}')}" for name, value in variables.items()]
    lines += ["StandardOutput=null", "StandardError=journal", "Restart=on-failure", "RestartSec=5"]
    lines.append("OOMPolicy=continue")  # Otherwise one task that runs out of memory stops the site and all others.
    return "\n".join([*lines, "", "[Install]", "WantedBy=default.target", ""])


def launch_agent(command: list[str], variables: dict[str, str]) -> bytes:
    job: dict[str, object] = {"Label": _LABEL, "ProgramArguments": command, "EnvironmentVariables": variables}
    job["ProcessType"] = "Interactive"  # launchd throttles any other kind, and the agents that it starts.
    return plistlib.dumps(job | {"RunAtLoad": True, "KeepAlive": {"SuccessfulExit": False}})


def _add_unit(command: list[str], variables: dict[str, str]) -> str:
    _run("systemctl", "--user", "daemon-reload")  # First, so that nothing is written where there is no systemd.
    _write(_unit_file(), unit_text(command, variables).encode())
    for action in (["daemon-reload"], ["enable", _UNIT], ["restart", _UNIT]):
        _run("systemctl", "--user", *action)
    return str(_unit_file())


def _add_launch_agent(command: list[str], variables: dict[str, str]) -> str:
    remove()
    _write(_agent_file(), launch_agent(command, variables))
    _run("launchctl", "load", "-w", str(_agent_file()))
    return str(_agent_file())


if sys.platform == "win32":
    import winreg

    def _add_run_entry(command: str) -> str:
        if len(command) > _RUN_LIMIT:
            raise StartError(f"Windows starts no command of over {_RUN_LIMIT} characters. Choose a shorter --data-dir.")
        with winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            winreg.SetValueEx(key, NAME, 0, winreg.REG_SZ, command)
        return rf"HKEY_CURRENT_USER\{_RUN_KEY}"

    def _remove_run_entry() -> bool:
        with contextlib.suppress(FileNotFoundError), winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN_KEY) as key:
            winreg.DeleteValue(key, NAME)
            return True
        return False


def _unit_file() -> Path:
    return platformdirs.user_config_path("systemd") / "user" / _UNIT


def _agent_file() -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{_LABEL}.plist"


def _quoted(word: str) -> str:
    """For systemd, which also gives % a meaning."""
    for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%")):
        word = word.replace(plain, escaped)
    return f'"{word}"'


def _write(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    except OSError as error:
        raise StartError(f"Cannot write {file} ({error.strerror}).") from None


def _run(*command: str) -> None:
    try:
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", errors="replace", timeout=60, creationflags=NO_WINDOW
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise StartError(f"Cannot run {command[0]} ({getattr(error, 'strerror', None) or 'no answer'}).") from None
    if done.returncode:
        raise StartError(f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}")
