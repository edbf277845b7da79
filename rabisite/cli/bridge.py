"""What `rabisite install-bridge` asks and says."""

import sys
from pathlib import Path

import click

from rabisite.agents import dsh
from rabisite.cli import recaps
from rabisite.sessions.connecting.remote_site import Site
from recap import importing


def add(home: Path, *, autostart: bool, disable_reference: bool, site: Site | None) -> None:
    def may_disable(name: str) -> bool:
        try:
            return disable_reference or click.confirm(
                f"The plugin {name} does what rabisite does. Switch it off?", default=True
            )
        except click.Abort:
            if sys.stdin.isatty():
                raise
            click.echo("no (nobody is there to ask)")
            return False

    done = dsh.add_bridge(home, autostart=autostart, may_disable=may_disable, site=site)
    click.echo(f"The bridge is installed in {home}.")
    for remark in done.remarks:
        click.echo(remark)
    if site and site.remark:
        click.echo(site.remark)
    for name in done.disabled:
        click.echo(f"{name} is switched off. `rabisite install-bridge --remove` switches it on again.")
    if dsh.RECAP_PLUGIN in done.disabled and importing.usual_folder(home).is_dir():
        recaps.take_over(importing.usual_folder(home))
    for name in done.kept:
        click.echo(f"{name} stays on, beside the bridge. --disable-reference switches it off.")
    if dsh.AGENT_PLUGIN in done.kept:
        click.echo("So that nothing runs twice, the bridge adds no tools, modes, hooks or skills while that is on.")
    if dsh.RECAP_PLUGIN in done.kept:
        click.echo("The host shows that plugin's recaps. So that none is written twice, turn ours off in the settings.")
    if done.needs_restart:
        click.echo("If DSH is running, restart it and reload its page.")
    else:
        click.echo("If DSH is running, it loads the bridge by itself: reload its page.")
    if not site:
        click.echo("DSH starts rabisite." if autostart else "Keep `rabisite serve` running beside DSH.")
    for finding in dsh.build_findings(home):
        click.echo(finding.text)
