"""The agents that are on this machine: connecting them, checking them, and keeping them up to date."""

import contextlib
from pathlib import Path

from django.db import Error
from django.utils.translation import gettext as _

from rabisite.manager import Finding
from rabisite.runtime.datadir import StartError
from rabisite.sessions import agents, hosts
from rabisite.sessions.connecting.installers import FoundAgent, Installer
from rabisite.sessions.connecting.local_installer import LocalInstaller
from rabisite.sessions.local.agent import LocalAgent


def every() -> dict[str, Installer]:
    """By the agent's key."""
    found: dict[str, Installer] = {}
    for agent in agents.every():
        if isinstance(agent, Installer):
            found[agent.key] = agent
        elif isinstance(agent, LocalAgent) and agent.installation:
            found[agent.key] = LocalInstaller(agent, agent.installation)
    return found


def found() -> list[FoundAgent]:
    """Each folder that is connected. An agent that has none is offered in its usual one."""
    rows = []
    for key, installer in every().items():
        connected = hosts.installed().filter(agent_type=key)
        rows += [installer.describe(Path(host.home), host) for host in connected]
        if not connected:
            rows.append(installer.describe(installer.usual_home(), None))
    return [each for each in rows if each]


def homes_of(key: str) -> list[Path]:
    """The folders that are connected, and then the one that the agent would use now."""
    homes = []
    with contextlib.suppress(Error):  # `rabisite uninstall` also runs on a broken database.
        homes += [Path(host.home) for host in hosts.installed().filter(agent_type=key)]
    return list(dict.fromkeys([*homes, every()[key].usual_home()]))


def change(key: str, home: str, action: str, *, with_todos: bool = False) -> None:
    """Connect, repair or disconnect a row of `found`, or switch its to-dos on. A `StartError` says why not."""
    homes = [each for each in homes_of(key) if home in ("", str(each))] if key in every() else []
    if not homes:
        raise StartError(_("No agent was found on this machine."))
    if action == "disconnect":
        every()[key].disconnect(homes[0])
    elif action != "todos":
        every()[key].connect(homes[0])
    if action == "todos" or with_todos:
        every()[key].switch_todos_on(homes[0])


def bring_up_to_date() -> list[str]:
    """When the site starts. Returns what its user must know."""
    lines = []
    for host in hosts.installed():
        try:
            said = every()[host.agent_type].bring_up_to_date(host)
        except StartError as error:
            said = str(error)
        if said:
            lines.append(f"{host.agent_name}: {said}")
    return lines


def findings() -> list[Finding]:
    found = [finding for installer in every().values() for finding in installer.findings()]
    return found or [Finding("warning", _("No agent is connected yet. Connect one on the first page, or in Settings."))]
