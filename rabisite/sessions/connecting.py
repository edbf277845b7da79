"""The agents that are on this machine, and connecting, repairing or disconnecting one from a page."""

import contextlib
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from django.db import Error
from django.utils.translation import gettext as _

from rabisite.agents.dsh import install
from rabisite.agents.dsh.install import profile
from rabisite.runtime.datadir import StartError
from rabisite.sessions import checkup
from rabisite.sessions.hooks import setup
from rabisite.sessions.hooks.kinds import KINDS, Kind
from rabisite.sessions.models import Host
from rabisite.sessions.runs import programs

DSH = "dsh"

# "off" is an agent whose own settings switch all hooks off.
Standing = Literal["not_connected", "connected", "broken", "off"]


@dataclass(frozen=True)
class FoundAgent:
    key: str
    name: str
    files: list[Path]  # that connecting it changes
    standing: Standing  # by its files as they are now
    first_step: str


def found() -> list[FoundAgent]:
    agents = [*map(_with_hooks, KINDS.values()), _dsh()]
    return [each for each in agents if each]


def homes_of(key: str) -> list[Path]:
    """The folders into which it was connected, and then the one that the agent would use now."""
    homes = []
    with contextlib.suppress(Error):  # `rabisite uninstall` also runs on a broken database.
        homes += _connected_homes(key)
    with contextlib.suppress(StartError):
        homes.append(KINDS[key].home() if key in KINDS else profile.locate(""))
    return list(dict.fromkeys(homes))


def change(key: str, action: str) -> None:
    """A `StartError` says why not. It switches none of DSH's other plugins off, since it cannot ask."""
    homes = homes_of(key) if key in (*KINDS, DSH) else []
    if not homes:
        raise StartError(_("No agent was found on this machine."))
    home = homes[0]
    if key == DSH and action == "disconnect":
        install.remove(home)
    elif key == DSH:
        install.install(home, autostart=install.has_autostart(home), may_disable=lambda name: False)
    elif action == "disconnect":
        setup.remove(KINDS[key], home)
    elif action == "repair":
        setup.repair(KINDS[key], home)
    else:
        setup.install(KINDS[key], home, None)


def _connected_homes(key: str) -> list[Path]:
    hosts = Host.objects.filter(agent_type=key, target="").exclude(home="")
    return [Path(each.home) for each in hosts if not each.is_elsewhere]


def _with_hooks(kind: Kind) -> FoundAgent | None:
    """An agent that only an editor runs has a folder, but no program on the path."""
    home, program = homes_of(kind.key)[0], programs.find(kind.key)
    standing = _standing_in(kind, home) if _connected_homes(kind.key) else "not_connected"
    if standing == "not_connected" and not (home.is_dir() or (program and program.executable)):
        return None
    return FoundAgent(kind.key, kind.name, list(setup.files_of(kind, home)), standing, setup.first_step_in(kind))


def _standing_in(kind: Kind, home: Path) -> Standing:
    try:
        installed = setup.Setup(kind, home)
    except StartError:  # Its settings cannot be read.
        return "broken"
    if installed.needs_repair:
        return "broken"
    return "off" if installed.is_switched_off else "connected"


def _dsh() -> FoundAgent | None:
    home = next(iter(homes_of(DSH)), None)
    host = Host.objects.filter(agent_type=DSH, home=str(home)).first()
    if home is None or not (host or home.is_dir() or shutil.which(DSH)):
        return None
    standing: Standing = "not_connected"
    if host:
        standing = "broken" if checkup.fault_of_bridge(host) or not install.is_current(home) else "connected"
    files = [install.copies(home)[0], install.record_file(home), home / "profiles" / "web"]
    return FoundAgent(DSH, "DSH", files, standing, _("Start DSH, or reload its page."))
