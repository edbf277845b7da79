"""What `rabisite autostart` says."""

import os
import sys

import click
from django.conf import settings

from rabisite.cli import at_login, login_environment
from rabisite.runtime import address, cleaning, options

_WAYS_TO_ADD = {
    "linux": "`systemctl --user edit rabisite`",
    "darwin": "`launchctl setenv`",
    "win32": "Windows' own environment variables",
}


def add(host: str, port: int) -> None:
    flags = ["--data-dir", str(settings.DATA_DIR), "--host", cleaning.narrow(host), "--port", str(port)]
    if address.public():
        flags += ["--public-url", address.public()]
    environment = login_environment.of(os.environ, options.registered())
    click.echo(f"rabisite starts when you log in. That is written in {at_login.add(flags, environment.kept)}.")
    click.echo(f"It keeps these variables: {', '.join(environment.kept)}.")
    if environment.without_password:
        click.echo(f"These are kept without their passwords: {', '.join(environment.without_password)}.")
    if environment.left_out:
        click.echo(f"These are left out, since they may be secret: {', '.join(environment.left_out)}.")
    if environment.without_password or environment.left_out:
        way = _WAYS_TO_ADD.get(sys.platform, _WAYS_TO_ADD["linux"])
        click.echo(f"Put what is needed into the agent's own settings or ~/.pgpass, or add it with {way}.")
    if sys.platform != "win32":
        click.echo("It starts now, or as soon as a site that is running on this data ends.")
    click.echo("`rabisite serve` opens it, signed in.")


def remove() -> None:
    click.echo("rabisite no longer starts at log-in." if at_login.remove() else "rabisite did not start at log-in.")
