"""Connecting the config folders of a `LocalAgent`, and keeping the record of them."""

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from django.conf import settings
from django.db import Error
from django.utils.translation import gettext as _

from rabisite.clients import site_access
from rabisite.manager import Finding, key_of
from rabisite.runtime import files, own_program
from rabisite.runtime.datadir import StartError
from rabisite.sessions import hosts, programs
from rabisite.sessions.connecting.installers import FoundAgent, Installer, Standing
from rabisite.sessions.connecting.remote_site import Site
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.installing import Copies, Installation, Installed
from rabisite.sessions.models import Host

# For a site on another machine, a folder with only its address and token stands in for the data folder.
_FOREIGN = "site-of-"


class LocalInstaller(Installer):
    def __init__(self, agent: LocalAgent, installation: Installation) -> None:
        self.agent, self.installation = agent, installation

    def usual_home(self) -> Path:
        return self.installation.usual_home()

    def describe(self, home: Path, host: Host | None) -> FoundAgent | None:
        # An agent that only an editor runs has a folder, but no program on the path.
        if not (host or home.is_dir() or any(each.executable for each in programs.of(self.agent))):
            return None
        changed, first_step = self.installation.files_of(home), self.installation.first_step()
        found = FoundAgent(self.agent.key, self.agent.name, home, changed, self._standing(home, host), first_step)
        with contextlib.suppress(StartError):  # Its standing says that.
            found = replace(found, lacks_todos=self.installation.lacks_todos(home))
        return found

    def switch_todos_on(self, home: Path) -> None:
        with files.plain_errors(home):
            self.installation.switch_todos_on(home)

    def connect(self, home: Path) -> None:
        """For the same site as before."""
        self._install(home, _own_folder(self.installation.read(home)) or settings.DATA_DIR)

    def connect_to(self, home: Path, site: Site | None) -> list[str]:
        """Without a `site`, to this one. Returns what was done, for a terminal."""
        before = self.installation.read(home)
        folder = Path(settings.DATA_DIR)
        if site:
            folder /= f"{_FOREIGN}{self.agent.key}-{key_of(str(home))[:8]}"
            with files.plain_errors(folder):
                folder.mkdir(exist_ok=True)
                files.replace_file(folder / site_access.ADDRESS_FILE, site.origin.encode(), 0o600)
                files.replace_file(folder / site_access.TOKEN_FILE, site.token.encode(), 0o600)
        copies = self._install(home, folder)
        if before.site_folder != folder:
            _drop_foreign_folder(before)
        changed = " and ".join(map(str, self.installation.files_of(home)))
        said = [f"rabisite is in {changed}.", *_about(copies)]
        if site and site.remark:
            said.append(site.remark)
        return [*said, f"{self.installation.first_step()} You can follow and answer it on the site's home page."]

    def disconnect(self, home: Path) -> list[str]:
        """Its sessions stay in the catalogue."""
        with files.plain_errors(home):
            before = self.installation.read(home)
            was_there, copies = self.installation.remove(home)
        _drop_foreign_folder(before)
        with contextlib.suppress(Error):  # The hooks are out, whatever has become of the database.
            hosts.installed().filter(agent_type=self.agent.key, home=str(home)).update(is_installed=False)
        if was_there:
            return [f"rabisite is removed from {self.agent.name}, in {home}.", *_about(copies)]
        return [f"{self.agent.name} has nothing of rabisite in {home}."]

    def bring_up_to_date(self, host: Host) -> str:
        """What the user has changed since this release installed it is left as it is."""
        home = Path(host.home)
        installed = self.installation.read(home)
        if installed.is_current and _own_folder(installed):
            Host.objects.filter(pk=host.pk).update(edition=installed.edition)
            return ""
        if host.edition == installed.edition or not _own_folder(installed):
            return f"What rabisite put into {home} is missing or was changed. {self._how_to_repair(home)}"
        self.connect(home)
        return f"rabisite is now up to date in {home}. {self.installation.first_step()}"

    def findings(self) -> Iterator[Finding]:
        installed = list(hosts.installed().filter(agent_type=self.agent.key))
        for host in installed:
            name = self.agent.name
            if len(installed) > 1:
                name += f" ({host.home})"
            yield from (Finding(state, f"{name}: {text}") for state, text in self._check(host))

    def _install(self, home: Path, site_folder: Path) -> Copies:
        with files.plain_errors(home):
            copies = self.installation.install(home, site_folder)
        host = hosts.of(self.agent, hosts.this_machine(), home)
        Host.objects.filter(pk=host.pk).update(is_installed=True, edition=self.installation.read(home).edition)
        return copies

    def _how_to_repair(self, home: Path) -> str:
        if home != self.usual_home():  # The command would install into another folder.
            return _("Press Repair in Settings.")
        command = own_program.typed("install-agent", self.agent.key)
        return _("Press Repair in Settings, or run: %(command)s") % {"command": command}

    def _standing(self, home: Path, host: Host | None) -> Standing:
        if host is None:
            return "not_connected"
        try:
            installed = self.installation.read(home)
        except StartError:
            return "broken"
        if not (installed.is_current and _own_folder(installed)):
            return "broken"
        if installed.is_switched_off:
            return "off"
        return "connected"

    def _obstacles(self, host: Host) -> Iterable[str]:
        installed = (each.to_run() for each in programs.of(self.agent) if each.executable)
        return self.agent.obstacles_in(Path(host.home), next(installed, []))

    def _check(self, host: Host) -> Iterator[tuple[str, str]]:
        try:
            installed = self.installation.read(Path(host.home))
        except StartError as error:
            yield "failed", str(error)
            return
        again = self._how_to_repair(Path(host.home))
        if not _own_folder(installed):
            yield "failed", " ".join([_("Its hooks are missing, or belong to another installation."), again])
        elif installed.is_switched_off:
            yield "failed", _("Its own settings switch all hooks off.")
        elif installed.has_tools and not installed.is_current:
            yield "warning", " ".join([_("What rabisite put into its settings is missing or out of date."), again])
        elif installed.site_folder != settings.DATA_DIR:
            yield "ok", _("Its hooks are installed, for a site on another machine.")
        elif sessions := host.sessions.filter(whereabouts__has_hooks=True).count():
            yield "ok", _("Its hooks are installed. Sessions: %(sessions)s.") % {"sessions": sessions}
        else:
            first_step = self.installation.first_step()
            yield "warning", " ".join([_("Its hooks are installed, but none has run yet."), first_step])
        yield from (("warning", each) for each in self._obstacles(host))
        if installed.has_tools:
            yield "ok", _("Its MCP server is installed.")
        else:
            yield "failed", " ".join([_("Its MCP server is missing, or belongs to another installation."), again])


def _own_folder(installed: Installed) -> Path | None:
    """The folder that its hooks name, unless that is another site's."""
    if installed.site_folder == settings.DATA_DIR or _is_foreign(installed.site_folder):
        return installed.site_folder
    return None


def _is_foreign(folder: Path | None) -> bool:
    if folder is None or folder.parent != settings.DATA_DIR:
        return False
    return folder.name.startswith(_FOREIGN) and folder.is_dir()


def _drop_foreign_folder(installed: Installed) -> None:
    if installed.site_folder and _is_foreign(installed.site_folder):
        shutil.rmtree(installed.site_folder, ignore_errors=True)


def _about(copies: Copies) -> Iterator[str]:
    return (f"{file.name} as it was is kept at {copy}." for file, copy in copies.items())
