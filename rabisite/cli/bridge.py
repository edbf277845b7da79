"""What `rabisite install-bridge` asks and says."""

import sys
from pathlib import Path

import click

from rabisite.agents.dsh import install
from rabisite.agents.dsh.install.remote_site import Site
from rabisite.cli import recaps
from rabisite.sessions import checkup
from rabisite.tools import dsh_config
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

    done = install.install(home, autostart=autostart, may_disable=may_disable, site=site)
    click.echo(f"The bridge is installed in {home}.")
    _name_copy(done.old_profile)
    if site and site.remark:
        click.echo(site.remark)
    for name in done.disabled:
        click.echo(f"{name} is switched off. `rabisite install-bridge --remove` switches it on again.")
    if install.RECAP_PLUGIN in done.disabled and importing.usual_folder(home).is_dir():
        recaps.take_over(importing.usual_folder(home))
    for name in done.kept:
        click.echo(f"{name} stays on, beside the bridge. --disable-reference switches it off.")
    if install.AGENT_PLUGIN in done.kept:
        click.echo("So that nothing runs twice, the bridge adds no tools, modes, hooks or skills while that is on.")
    if install.RECAP_PLUGIN in done.kept:
        click.echo("The host shows that plugin's recaps. So that none is written twice, turn ours off in the settings.")
    if done.needs_restart:
        click.echo("If DSH is running, restart it and reload its page.")
    else:
        click.echo("If DSH is running, it loads the bridge by itself: reload its page.")
    if not site:
        click.echo("DSH starts rabisite." if autostart else "Keep `rabisite serve` running beside DSH.")
    for finding in checkup.build_findings():
        click.echo(finding.text)


def remove(home: Path) -> None:
    done = install.remove(home)
    if done is None:
        click.echo(f"There is no bridge in {home}.")
        return
    click.echo(f"The bridge is removed from {home}.")
    _name_copy(done.old_profile)
    click.echo(
        f"Warning: sessions in the modes {' and '.join(dsh_config.MODES)} need it, and cannot be resumed without it."
    )
    for name in done.restored:
        click.echo(f"{name} is switched on again.")


def switch_command(home: Path, profile: str, *, on: bool) -> None:
    old_profile = install.switch_command(install.other_profile(home, profile), on=on)
    click.echo(f"/recap is {'installed in' if on else 'removed from'} the profile {profile}. Restart that DSH.")
    _name_copy(old_profile)


def _name_copy(copy: Path | None) -> None:
    if copy:
        click.echo(f"The profile's package.json as it was is kept at {copy}.")
