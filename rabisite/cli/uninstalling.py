"""`rabisite uninstall`."""

import click
from django.conf import settings

from rabisite.cli import autostarting
from rabisite.runtime.datadir import StartError
from rabisite.sessions import connecting


def run() -> bool:
    """Returns whether all is out. One agent with broken settings does not keep rabisite in the others."""
    errors = []
    for key, installer in connecting.every().items():
        for home in connecting.homes_of(key):
            try:
                click.echo("\n".join(installer.disconnect(home)))
            except StartError as error:
                errors.append(error)
    try:
        autostarting.remove()
    except StartError as error:
        errors.append(error)
    for each in errors:
        click.echo(f"Error: {each}", err=True)
    click.echo(f"Your data stays in {settings.DATA_DIR}. Tasks' worktrees there may hold work that is not merged.")
    return not errors
