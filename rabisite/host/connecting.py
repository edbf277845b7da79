"""The agents that are on this machine, and connecting one from a page."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from django.utils.translation import gettext as _

from rabisite.host import install
from rabisite.host.dsh import hosts
from rabisite.host.hooks import setup
from rabisite.host.hooks.kinds import KINDS
from rabisite.host.install import profile
from rabisite.host.models import Host
from rabisite.host.runs import programs
from rabisite.runtime.datadir import StartError

_DSH = "dsh"


@dataclass(frozen=True)
class FoundAgent:
    key: str
    name: str
    files: list[Path]  # that connecting it changes
    is_connected: bool
    first_step: str


def found() -> list[FoundAgent]:
    """An agent that only an editor runs has a folder, but no program on the path."""
    connected = set(Host.objects.filter(agent_type__in=KINDS).exclude(home="").values_list("agent_type", flat=True))
    agents = []
    for kind in KINDS.values():
        program = programs.find(kind.key)
        if kind.home().is_dir() or (program and program.executable):
            files = list(setup.files_of(kind, kind.home()))
            agents.append(FoundAgent(kind.key, kind.name, files, kind.key in connected, setup.first_step_in(kind)))
    home = _dsh_home()
    if home and (home.is_dir() or shutil.which(_DSH)):
        files = [install.copies(home)[0], install.record_file(home), home / "profiles" / "web"]
        is_connected = hosts.bridges().filter(home=str(home)).exists()
        agents.append(FoundAgent(_DSH, "DSH", files, is_connected, _("Start DSH, or reload its page.")))
    return agents


def connect(key: str) -> None:
    """A `StartError` says why not. It switches none of DSH's other plugins off, since it cannot ask."""
    if key in KINDS:
        setup.install(KINDS[key], None)
    elif key == _DSH:
        install.install(profile.locate(""), autostart=False, may_disable=lambda name: False)
    else:
        raise StartError(_("No agent was found on this machine."))


def _dsh_home() -> Path | None:
    try:
        return profile.locate("")
    except StartError:
        return None
