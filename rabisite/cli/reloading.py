"""`rabisite serve --reload`: run the site in a child process, and restart it when one of its files changes."""

import os
from pathlib import Path

import click
import watchfiles
from django.conf import settings

from rabisite.cli import startup

_FOLDERS = ("rabisite", "plans", "speech", "recap", "templates", "static")


def run(host: str, port: int) -> None:
    os.environ["RABISITE_RELOAD"] = "True"  # The child's settings then keep browsers from caching static files.
    root: Path = settings.PACKAGE_DIR.parent
    folders = [root / name for name in _FOLDERS if (root / name).is_dir()]
    watchfiles.run_process(*folders, target=_serve, args=(host, port), callback=lambda _: click.echo("Restarting."))


def _serve(host: str, port: int) -> None:
    startup.set_up()
    from rabisite.cli import server

    server.run(host, port, open_browser=False)
