"""Starting programs, and finding those that work in a folder."""

import contextlib
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import psutil

from rabisite.clients import keeper

# How the names of variables begin that a user's program must not inherit.
# The site's own settings hold secrets, and Django's would break the user's own project.
WITHHELD = ("RABISITE_", "DJANGO_SETTINGS_MODULE")


def start(command: Sequence[str], variables: Mapping[str, str], **streams: Any) -> "subprocess.Popen[bytes]":
    """It has no terminal. So it cannot ask for a password there, and Ctrl+C on the site does not cut it off."""
    return subprocess.Popen(command, env=variables, start_new_session=True, creationflags=keeper.NO_WINDOW, **streams)


def kill(pid: int) -> None:
    """With all that it has started."""
    with contextlib.suppress(psutil.NoSuchProcess):
        keeper.kill_tree(psutil.Process(pid))


def working_in(folder: Path) -> list[psutil.Process]:
    """Each has its `name` and `create_time` in `info`."""
    folder = folder.resolve()
    found = []
    for process in psutil.process_iter(["cwd", "name", "create_time"]):
        if process.info["cwd"] and Path(process.info["cwd"]).is_relative_to(folder):
            found.append(process)
    return found
