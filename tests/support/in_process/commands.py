"""A `rabisite` command, run by Click's test runner."""

import contextlib
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from click.testing import CliRunner

from rabisite import cli
from tests.support.in_process.folder import in_use, working_on


def call(folder, words, variables):
    with (
        contextlib.nullcontext() if in_use() == folder else working_on(folder, **variables),
        mock.patch.dict(os.environ),  # A flag is written to the environment.
        mock.patch.object(cli.startup, "set_up"),
        ThreadPoolExecutor(1) as thread,  # Playwright keeps an event loop on this one, which Django refuses.
    ):
        done = thread.submit(CliRunner().invoke, cli.main, words, catch_exceptions=False, prog_name="rabisite").result()
    return subprocess.CompletedProcess(words, done.exit_code, done.stdout, done.stderr)
