"""`rabisite uninstall`."""

from collections.abc import Callable
from functools import partial

import click
from django.conf import settings

from rabisite.agents.dsh import install
from rabisite.cli import agents, autostarting, bridge
from rabisite.runtime.datadir import StartError
from rabisite.sessions import connecting
from rabisite.sessions.hooks.kinds import KINDS


def run() -> bool:
    """Returns whether all is out. One agent with broken settings does not keep rabisite in the others."""
    steps: list[Callable[[], None]] = []
    for kind in KINDS.values():
        steps += [partial(agents.remove, kind, home) for home in connecting.homes_of(kind.key)]
    for home in connecting.homes_of(connecting.DSH):
        steps.append(partial(bridge.remove, home))
        steps += [partial(bridge.switch_command, home, name, on=False) for name in install.profiles_with_command(home)]
    results = [_try(step) for step in (*steps, autostarting.remove)]
    click.echo(f"Your data stays in {settings.DATA_DIR}. Tasks' worktrees there may hold work that is not merged.")
    return all(results)


def _try(step: Callable[[], None]) -> bool:
    try:
        step()
    except StartError as error:
        click.echo(f"Error: {error}", err=True)
        return False
    return True
