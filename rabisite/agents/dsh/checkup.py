"""The state of every bridge, for `rabisite doctor` and the settings page."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from django.utils.translation import gettext as _

from rabisite.agents.dsh import hosts, install
from rabisite.agents.dsh.install import package
from rabisite.agents.dsh.install.profile import Profile
from rabisite.agents.dsh.models import Bridge
from rabisite.manager import Finding
from rabisite.runtime import own_program
from rabisite.runtime.datadir import StartError
from rabisite.sessions.models import Host

_REPAIR = "repair-0.2.1rc2.yml"  # It is installed with the bridge, where its path outlasts an upgrade.
_BROKEN_BUILD = "deepseek_harness_runtime_bin-0.2.1rc2.dist-info"


def findings() -> Iterator[Finding]:
    for bridge in Bridge.objects.all():
        yield from (Finding(state, f"{bridge.host}: {text}") for state, text in _of_bridge(bridge))
        if bridge.host.is_here:
            yield from build_findings(Path(bridge.host.home), bridge.executable)


def build_findings(home: Path, executable: str = "") -> list[Finding]:
    """Recognises the build by its package, beside a bridged host's program, `dsh` on PATH, or rabisite."""
    programs = [executable, shutil.which("dsh"), str(Path(sys.prefix, "bin"))]
    if not any(map(_is_broken_build, filter(None, programs))):
        return []
    text = _("DSH's PyPI build 0.2.1rc2 shows only “Failed to load plugins” unless it is started so: %(command)s")
    command = own_program.quoted("dsh", "--profile", "web", "--patch", str(install.copies(home)[0] / _REPAIR))
    return [Finding("warning", text % {"command": command})]


def fault_of_bridge(host: Host) -> str:
    """What is wrong with the files of a bridge on this machine."""
    home = Path(host.home)
    try:
        bundles = Profile.read(home).bundles
    except (StartError, OSError) as error:
        return str(error)
    if package.NAME not in bundles or not (install.copies(home)[1] / "package.json").exists():
        return _("The bridge is missing or switched off. Run `rabisite install-bridge`.")
    bridge = hosts.with_token(install.read_record(home).token)
    if bridge is None or bridge.pk != host.pk:
        return _("The bridge's token is not this site's. Run `rabisite install-bridge`.")
    return ""


def _is_broken_build(program: str) -> bool:
    places = ("", "lib/*/site-packages/", "Lib/site-packages/")
    return any(any(folder.glob(place + _BROKEN_BUILD)) for folder in Path(program).parents[:3] for place in places)


def _of_bridge(bridge: Bridge) -> Iterator[tuple[str, object]]:
    host, fault = bridge.host, ""
    if host.is_here:
        fault = fault_of_bridge(host)
    if fault:
        yield "failed", fault
    elif host.is_connected:
        values = {"origin": bridge.origins.partition(" ")[0], "sessions": host.sessions.count()}
        yield "ok", _("Connected to DSH at %(origin)s. Sessions: %(sessions)s.") % values
    elif not host.is_here:
        yield "warning", _("It is not connected.")
    elif not bridge.objection:
        yield "warning", _("The bridge is installed, but not connected. Are DSH and rabisite both running?")
    if bridge.objection:
        yield "warning" if host.is_connected else "failed", Bridge.Objection(bridge.objection).label
    elif host.is_connected and bridge.version != package.version():
        yield "warning", Bridge.Objection.PROTOCOL.label
    if host.is_here and not fault:
        for name in set(install.REFERENCES).intersection(Profile.read(Path(host.home)).bundles):
            text = _("The plugin %(name)s is on as well. `rabisite install-bridge` offers to switch it off.")
            yield "warning", text % {"name": name}
