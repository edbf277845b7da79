"""The variables with which the product runs in a test."""

import contextlib
import os
import shutil
from pathlib import Path

from tests.support.databases import url_of
from tests.support.paths import ROOT


def environment(folder, **variables):
    settings = {f"RABISITE_{name.upper()}": str(value) for name, value in variables.items()}
    # Without LOCALAPPDATA, a first start cannot find a Rabi that is installed on this machine.
    inherited = {name: value for name, value in os.environ.items() if name != "LOCALAPPDATA"}
    # Tests may be run from an agent's terminal, which their hooks must not take for their own.
    inherited = {name: value for name, value in inherited.items() if not name.startswith("CLAUDE_CODE_")}
    own = {"RABISITE_DATA_DIR": str(folder), "RABISITE_DATABASE_URL": url_of(folder), "PYTHONPATH": str(ROOT)}
    # No test may start the developer's own agents.
    absent = {f"RABISITE_{name}_COMMAND": f"no-{name.lower()}-in-tests" for name in ("CLAUDE", "CODEX", "OPENCODE")}
    return absent | inherited | own | {"PYTHONFAULTHANDLER": "1"} | settings  # A crash then shows in the log.


def path_without(programs, scratch):
    """PATH, where a folder that has one of these gives way to links to the rest of it."""
    folders = []
    for number, folder in enumerate(os.get_exec_path()):
        if not any(shutil.which(each, path=folder) for each in programs):
            folders.append(folder)
            continue
        links = scratch / str(number)
        links.mkdir()
        folders.append(str(links))
        for file in Path(folder).absolute().iterdir():
            if file.stem not in programs:
                with contextlib.suppress(OSError):  # Windows may allow no links. There it is npm's own folder.
                    (links / file.name).symlink_to(file)
    return os.pathsep.join(folders)
