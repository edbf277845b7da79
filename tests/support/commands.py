"""The `rabisite` command: as a process, where that is the point, and otherwise in this one."""

import subprocess
import sys

from django.apps import apps

from tests.support import databases
from tests.support.environment import environment


def run_command(folder, *arguments, seconds=120, **variables):
    command = [sys.executable, "-m", "rabisite", *map(str, arguments)]
    env = environment(folder, **variables)
    return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=seconds)


def call_command(folder, *arguments, typed="", **variables):
    """Like `run_command`, but it spares the second that Django takes to load."""
    # A benchmark has not loaded Django, a new folder has no tables, and a team's is on another kind of database.
    if not apps.ready or not folder.exists() or bool(databases.url_of(folder)) != databases.ON_POSTGRES:
        return run_command(folder, *arguments, **variables)
    from tests.support.in_process import commands

    return commands.call(folder, list(map(str, arguments)), typed, variables)
