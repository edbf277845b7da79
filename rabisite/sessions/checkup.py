"""The state of every bridge and installed agent, for `rabisite doctor` and the settings page."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from django.utils.translation import gettext as _

from rabisite.agents.dsh import hosts, install
from rabisite.agents.dsh.install import package
from rabisite.agents.dsh.install.profile import Profile
from rabisite.manager import Finding
from rabisite.runtime.datadir import StartError
from rabisite.sessions.hooks import setup
from rabisite.sessions.models import Host

REPAIR = Path(install.__file__).with_name("repair-0.2.1rc2.yml")

_BROKEN_BUILD = "deepseek_harness_runtime_bin-0.2.1rc2.dist-info"


def findings() -> list[Finding]:
    bridges = list(hosts.bridges())
    found = [finding for host in bridges for finding in _of_bridge(host)] + setup.findings()
    if not found:
        found.append(Finding("warning", _("No agent is connected yet. Connect one on the first page, or in Settings.")))
    if bridges:  # Whoever has not connected DSH needs no advice on starting it.
        found += build_findings(*(host.executable for host in bridges))
    return found


def build_findings(*executables: str) -> list[Finding]:
    """Recognises the build by its package, beside a bridged host's program, `dsh` on PATH, or rabisite."""
    programs = [*executables, shutil.which("dsh"), str(Path(sys.prefix, "bin"))]
    if not any(map(_is_broken_build, filter(None, programs))):
        return []
    text = _("DSH's PyPI build 0.2.1rc2 shows only “Failed to load plugins” unless it is started so: %(command)s")
    return [Finding("warning", text % {"command": package.quoted("dsh", "--profile", "web", "--patch", str(REPAIR))})]


def fault_of_bridge(host: Host) -> str:
    """What is wrong with the files of a bridge on this machine."""
    home = Path(host.home)
    try:
        bundles = Profile.read(home).bundles
    except (StartError, OSError) as error:
        return str(error)
    if package.NAME not in bundles or not (install.copies(home)[1] / "package.json").exists():
        return _("The bridge is missing or switched off. Run `rabisite install-bridge`.")
    if hosts.with_token(install.read_record(home).token) != host:
        return _("The bridge's token is not this site's. Run `rabisite install-bridge`.")
    return ""


def _is_broken_build(program: str) -> bool:
    places = ("", "lib/*/site-packages/", "Lib/site-packages/")
    return any(any(folder.glob(place + _BROKEN_BUILD)) for folder in Path(program).parents[:3] for place in places)


def _connected(host: Host) -> str:
    values = {"origin": host.origins.partition(" ")[0], "sessions": host.sessions.count()}
    return _("Connected to DSH at %(origin)s. Sessions: %(sessions)s.") % values


def _of_bridge(host: Host) -> Iterator[Finding]:
    def finding(state: str, text: object) -> Finding:
        return Finding(state, f"{host.home}: {text}")

    if host.is_elsewhere:
        yield finding("ok", _connected(host)) if host.is_connected else finding("warning", _("It is not connected."))
        return
    if fault := fault_of_bridge(host):
        yield finding("failed", fault)
    elif host.is_connected:
        yield finding("ok", _connected(host))
    elif not host.objection:
        yield finding("warning", _("The bridge is installed, but not connected. Are DSH and rabisite both running?"))
    if host.objection:
        yield finding("warning" if host.is_connected else "failed", Host.Objection(host.objection).label)
    elif host.is_connected and host.bridge_version != package.version():
        yield finding("warning", Host.Objection.PROTOCOL.label)
    bundles = [] if fault else Profile.read(Path(host.home)).bundles
    for name in (each for each in install.REFERENCES if each in bundles):
        text = _("The plugin %(name)s is on as well. `rabisite install-bridge` offers to switch it off.")
        yield finding("warning", text % {"name": name})
