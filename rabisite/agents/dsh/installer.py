"""Connecting DSH from a page, and keeping its bridge up to date."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from django.utils.translation import gettext as _

from rabisite.agents.dsh import checkup, install
from rabisite.agents.dsh.install import profile
from rabisite.agents.dsh.models import KEY
from rabisite.manager import Finding
from rabisite.sessions.connecting.installers import FoundAgent, Installer, Standing
from rabisite.sessions.models import Host


class BridgeInstaller(Installer):
    def usual_home(self) -> Path:
        return profile.locate()

    def describe(self, home: Path, host: Host | None) -> FoundAgent | None:
        if not (host or home.is_dir() or shutil.which(KEY)):
            return None
        standing: Standing = "connected"
        if host is None:
            standing = "not_connected"
        elif checkup.fault_of_bridge(host) or not install.is_current(home):
            standing = "broken"
        files = [install.copies(home)[0], install.record_file(home), home / "profiles" / "web"]
        warning = _("Sessions in the Rabi modes need it. Disconnect?")
        return FoundAgent(KEY, "DSH", home, files, standing, _("Start DSH, or reload its page."), warning)

    def connect(self, home: Path) -> None:
        """It switches none of DSH's other plugins off, since it cannot ask."""
        install.add_bridge(home, autostart=install.has_autostart(home), may_disable=lambda name: False)

    def disconnect(self, home: Path) -> list[str]:
        said = install.remove_bridge(home)
        for name in install.profiles_with_command(home):
            said += install.switch_command(home, name, on=False)
        return said

    def bring_up_to_date(self, host: Host) -> str:
        home = Path(host.home)
        if fault := checkup.fault_of_bridge(host):
            return fault
        if install.is_current(home):
            return ""
        self.connect(home)
        for name in install.profiles_with_command(home):
            install.switch_command(home, name, on=True)
        return f"The bridge is now up to date in {home}. If DSH is running, restart it and reload its page."

    def findings(self) -> Iterable[Finding]:
        return checkup.findings()
