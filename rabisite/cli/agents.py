"""`rabisite install-agent`."""

import click

from rabisite.sessions import connecting
from rabisite.sessions.connecting import remote_site
from rabisite.sessions.connecting.local_installer import LocalInstaller


def run(name: str, *, remove: bool, todos: bool, url: str | None, token: str | None) -> None:
    known = {key: each for key, each in connecting.every().items() if isinstance(each, LocalInstaller)}
    installer = known.get(name.strip().lower())
    if installer is None:
        raise click.BadParameter(f"{name!r} is not one of {', '.join(known)}.", param_hint="AGENT")
    if remove:
        said = installer.disconnect(installer.usual_home())
    else:
        said = installer.connect_to(installer.usual_home(), remote_site.checked(url, token))
        said += _about_todos(installer, is_wanted=todos)
    click.echo("\n".join(said))


def _about_todos(installer: LocalInstaller, *, is_wanted: bool) -> list[str]:
    home = installer.usual_home()
    if is_wanted:
        installer.switch_todos_on(home)
        return ["Its to-dos are on."]
    if installer.installation.lacks_todos(home):
        return ["By default it keeps no to-do list. Run this again with --todos to switch that on."]
    return []
