"""What `rabisite install-agent` says."""

import click

from rabisite.host.hooks import setup
from rabisite.host.hooks.kinds import CODEX, Kind
from rabisite.host.install.remote_site import Site


def add(kind: Kind, site: Site | None) -> None:
    hooks, servers = setup.install(kind, site)
    click.echo(f"The hooks are in {hooks}, and the MCP server is in {servers}.")
    if site and site.remark:
        click.echo(site.remark)
    if kind is CODEX:
        click.echo("Codex runs hooks only once you trust them: enter /hooks in it.")
    if not setup.has_mcp():
        click.echo(setup.how_to_get_mcp())
    click.echo(f'While the site is running, start a new {kind.name} session and ask it to "plan this".')


def remove(kind: Kind) -> None:
    was_there = setup.remove(kind)
    click.echo(f"rabisite is removed from {kind.name}." if was_there else f"{kind.name} has nothing of rabisite.")
