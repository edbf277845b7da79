"""What `rabisite install-agent` says."""

from pathlib import Path

import click

from rabisite.agents.dsh.install.remote_site import Site
from rabisite.sessions.hooks import setup
from rabisite.sessions.hooks.kinds import CODEX, Kind


def add(kind: Kind, site: Site | None) -> None:
    (hooks, servers), copies = setup.install(kind, kind.home(), site)
    click.echo(f"The hooks are in {hooks}, and the MCP server is in {servers}.")
    _name_copies(copies)
    if site and site.remark:
        click.echo(site.remark)
    if kind is CODEX:
        click.echo("Codex runs hooks only once you trust them: enter /hooks in it.")
    click.echo(f"Start a new {kind.name} session as usual. You can follow and answer it on the site's home page.")


def remove(kind: Kind, home: Path) -> None:
    was_there, copies = setup.remove(kind, home)
    click.echo(f"rabisite is removed from {kind.name}." if was_there else f"{kind.name} has nothing of rabisite.")
    _name_copies(copies)


def _name_copies(copies: dict[Path, Path]) -> None:
    for file, copy in copies.items():
        click.echo(f"{file.name} as it was is kept at {copy}.")
