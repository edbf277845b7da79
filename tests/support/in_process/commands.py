"""A `rabisite` command, run by Click's test runner."""

import contextlib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from click.testing import CliRunner
from django.db import connections

from rabisite import cli
from tests.support.environment import environment
from tests.support.in_process.folder import in_use, working_on


def call(folder, words, typed, variables):
    with (
        contextlib.nullcontext() if in_use() == folder else working_on(folder),
        mock.patch.dict(os.environ, environment(folder, **variables)),  # A flag is written there too.
        mock.patch.object(cli.startup, "set_up"),
        ThreadPoolExecutor(1) as thread,  # Playwright keeps an event loop on this one, which Django refuses.
    ):
        done = thread.submit(CliRunner(catch_exceptions=False).invoke, cli.main, words, typed).result()
        thread.submit(connections.close_all).result()  # psycopg warns if the garbage collector finds one open.
    return subprocess.CompletedProcess(words, done.exit_code, done.stdout, done.stderr)
