"""Why a terminal of Claude Code's lacks rabisite's mod, in words for its user."""

import contextlib
import subprocess
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil
from django.utils.translation import gettext as _

from rabisite.agents.claude import terminals
from rabisite.agents.claude.terminals import Terminal
from rabisite.agents.shared.settings_file import SettingsFile
from rabisite.clients import keeper, processes
from rabisite.runtime.datadir import StartError

_FIRST_VERSION = (2, 1, 287)  # that loads mods
_LOADING_SECONDS = 5
_VERSION_SECONDS = 5


def of_session(home: Path, session_id: str) -> str:
    own = (each for each in terminals.listed_in(home) if each.session_id == session_id)
    return next(map(_of_terminal, own), "")


def of_installation(home: Path, program: Sequence[str]) -> Iterator[str]:
    """Some are empty."""
    yield _why_too_old(_version_of(program))
    if _is_switched_off(home):
        yield _("Its settings switch rabisite's mod off. Switch it on in /plugin.")
    yield from map(_of_terminal, terminals.listed_in(home))


def _of_terminal(terminal: Terminal) -> str:
    if terminal.entrypoint != "cli":  # An editor or a script never loads it.
        return ""
    if too_old := _why_too_old(terminal.version):
        return too_old
    if time.time() - terminal.started_at / 1000 < _LOADING_SECONDS or _has_listener(terminal):
        return ""
    return _(
        "The terminal has not loaded rabisite's mod, so it cannot be woken or stopped from here. "
        "Type /reload-plugins in it. If that does not help, mods are switched off."
    )


def _why_too_old(version: str) -> str:
    numbers = version.split(".")
    if not all(map(str.isdecimal, numbers)) or tuple(map(int, numbers)) >= _FIRST_VERSION:
        return ""
    text = _("Version %(version)s is too old to be woken or stopped from here. Update it to %(first)s or later.")
    return text % {"version": version, "first": ".".join(map(str, _FIRST_VERSION))}


def _has_listener(terminal: Terminal) -> bool:
    with contextlib.suppress(*processes.UNSEEN):
        for child in psutil.Process(terminal.pid).children():
            with contextlib.suppress(*processes.UNSEEN):
                if {"listen", terminal.session_id} <= set(child.cmdline()):
                    return True
    return False


def _is_switched_off(home: Path) -> bool:
    with contextlib.suppress(StartError):  # Another finding names that.
        plugins = SettingsFile(home / "settings.json", "enabledPlugins").table
        return any(name.startswith("rabisite@") and not is_on for name, is_on in plugins.items())
    return False


def _version_of(program: Sequence[str]) -> str:
    """Empty if it is not installed, or does not say."""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        if program:
            done = subprocess.run(
                [*program, "--version"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_VERSION_SECONDS,
                creationflags=keeper.NO_WINDOW,
            )
            return done.stdout.decode(errors="replace").partition(" ")[0]
    return ""
