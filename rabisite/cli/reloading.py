"""`rabisite serve --reload`: run the site in a child process, and restart it when one of its files changes."""

import importlib.util
import os
from pathlib import Path

import click
from django.conf import settings

from rabisite.cli import startup
from rabisite.runtime import extras
from rabisite.runtime.datadir import StartError

_FOLDERS = ("rabisite", "plans", "speech", "recap", "templates", "static")


def run(host: str, port: int) -> None:
    if not importlib.util.find_spec("watchfiles"):
        raise StartError(f"--reload needs an extra. Run `{extras.command_for('test')}`.")
    import watchfiles

    os.environ["RABISITE_RELOAD"] = "True"  # The child's settings then keep browsers from caching static files.
    root: Path = settings.PACKAGE_DIR.parent
    folders = [root / name for name in _FOLDERS if (root / name).is_dir()]
    watchfiles.run_process(*folders, target=_serve, args=(host, port), callback=lambda _: click.echo("Restarting."))


def _serve(host: str, port: int) -> None:
    startup.set_up()
    from rabisite.cli import server

    server.run(host, port, open_browser=False)
