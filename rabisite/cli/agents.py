"""`rabisite install-agent`."""

import click

from rabisite.sessions import connecting
from rabisite.sessions.connecting import remote_site
from rabisite.sessions.connecting.local_installer import LocalInstaller


def run(name: str, *, remove: bool, url: str | None, token: str | None) -> None:
    known = {key: each for key, each in connecting.every().items() if isinstance(each, LocalInstaller)}
    installer = known.get(name.strip().lower())
    if installer is None:
        raise click.BadParameter(f"{name!r} is not one of {', '.join(known)}.", param_hint="AGENT")
    if remove:
        said = installer.disconnect(installer.usual_home())
    else:
        said = installer.connect_to(installer.usual_home(), remote_site.checked(url, token))
    click.echo("\n".join(said))
