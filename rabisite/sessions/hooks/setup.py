"""Our hooks and our MCP server in an agent's own settings: adding them, removing them, and checking them."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import Error
from django.utils.translation import gettext as _

from rabisite.agents.dsh.install import package, plain_errors
from rabisite.agents.dsh.install.profile import replace_file, replace_keeping_a_copy
from rabisite.agents.dsh.install.remote_site import Site
from rabisite.clients import processes, site_access
from rabisite.manager import Finding
from rabisite.runtime.datadir import StartError
from rabisite.sessions.hooks import reports
from rabisite.sessions.hooks.kinds import CLAUDE, KINDS, TOOL_SECONDS, Hook, Kind
from rabisite.sessions.hooks.settings_file import SettingsFile, Table
from rabisite.sessions.models import Host

SERVER = "rabisite"

_WAKE = ["--job", "wake"]
# With rabisite deleted, the shell's own failure would be a notice in the terminal at every hook.
# sh and PowerShell both understand these. cmd passes them on as arguments, which the hook ignores.
_QUIET = " ; exit 0"
_QUIET_UNLESS_WAKING = " ; test $? -ne 2 ; exit $(($? + $?))"  # It keeps the status 2, which wakes the terminal.


class Setup:
    def __init__(self, kind: Kind, home: Path) -> None:
        self.kind = kind
        # For a site on another machine, a folder with only its address and token stands in for the data folder.
        self.folder = _foreign(kind) if _foreign(kind).exists() else settings.DATA_DIR
        files = files_of(kind, home)
        servers_name = "mcpServers" if kind is CLAUDE else "mcp_servers"
        self.files = (SettingsFile(files[0], "hooks"), SettingsFile(files[1], servers_name))
        self.hooks, self.servers = self.files[0].table, self.files[1].table
        for event, groups in self.hooks.items():
            if event in kind.events and not (isinstance(groups, list) and all(map(_is_group, groups))):
                raise self.files[0].mistake(f"has something else than a list of hook groups at hooks.{event}")

    def words_of(self, hook: Hook) -> list[str]:
        command = self._command("hook", "--agent", self.kind.key, *(_WAKE if hook.wakes else []))
        # Claude Code runs it in Git Bash on Windows, where a backslash would be an escape.
        return [each.replace(os.sep, "/") for each in command]

    def command_of(self, hook: Hook) -> str:
        return package.quoted(*self.words_of(hook)) + (_QUIET_UNLESS_WAKING if hook.wakes else _QUIET)

    def has_hook(self, hook: Hook) -> bool:
        """However it is quoted and however it ends, since earlier releases wrote it in other ways."""
        words = self.words_of(hook)
        try:
            return [shlex.split(each["command"])[: len(words)] for each in self._handlers_of(hook)] == [words]
        except ValueError:
            return False

    def is_current(self, hook: Hook) -> bool:
        return [each.get("command") for each in self._handlers_of(hook)] == [self.command_of(hook)]

    def _handlers_of(self, hook: Hook) -> list[Table]:
        return [each for each in self.ours(hook.event) if bool(each.get("asyncRewake")) == hook.wakes]

    @property
    def server(self) -> dict[str, Any]:
        program, *arguments = self._command("mcp")
        return {"command": program, "args": arguments}

    @property
    def has_server(self) -> bool:
        found = self.servers.get(SERVER)
        return isinstance(found, dict) and all(found.get(name) == value for name, value in self.server.items())

    @property
    def needs_repair(self) -> bool:
        """Whether installing again would change anything."""
        return not (self.has_server and all(map(self.is_current, self.kind.hooks)))

    def _command(self, *arguments: str) -> list[str]:
        return [*package.program(), *arguments, "--data-dir", str(self.folder)]

    def ours(self, event: str) -> list[Table]:
        found = (each for group in self.hooks.get(event, ()) for each in group.get("hooks", ()))
        return [each for each in found if _is_ours(each)]

    def add(self) -> None:
        """What is there already keeps its place: Codex would ask for trust again in a hook that has moved."""
        for hook in self.kind.hooks:
            command = self.command_of(hook)
            if present := self._handlers_of(hook):
                present[0]["command"] = command
            else:
                self.hooks.setdefault(hook.event, []).append(_group(hook, command))
        own = {"type": "stdio"} if self.kind is CLAUDE else {"tool_timeout_sec": TOOL_SECONDS}
        if isinstance(self.servers.get(SERVER), dict):
            self.servers[SERVER].update(self.server)
        else:
            self.servers[SERVER] = self.server | own

    def remove(self) -> bool:
        had = [event for event in self.kind.events if self.ours(event)]
        for event in had:
            for group in [each for each in self.hooks[event] if any(map(_is_ours, each.get("hooks", ())))]:
                group["hooks"] = [each for each in group["hooks"] if not _is_ours(each)]
                if not group["hooks"]:
                    self.hooks[event].remove(group)
            if not self.hooks[event]:
                del self.hooks[event]
        return self.servers.pop(SERVER, None) is not None or bool(had)

    def save(self) -> dict[Path, Path]:
        """Both new texts are checked before either is written. Returns where each old file is kept."""
        changed = {file.path: content for file in self.files if (content := file.content())}
        copies = {path: replace_keeping_a_copy(path, content) for path, content in changed.items()}
        return {path: copy for path, copy in copies.items() if copy}

    @property
    def is_switched_off(self) -> bool:
        features = self.files[1].root.get("features")
        switches = [features.get(name) for name in ("hooks", "codex_hooks")] if isinstance(features, dict) else []
        return self.files[0].root.get("disableAllHooks") is True or False in switches


def install(kind: Kind, home: Path, site: Site | None) -> tuple[list[Path], dict[Path, Path]]:
    """Returns the two files, and where the old ones are kept."""
    with plain_errors(home):
        setup = Setup(kind, home)
        setup.folder = _point_at(kind, site)
        setup.add()
        copies = setup.save()
    Host.objects.filter(pk=reports.host_of(kind.key).pk).update(home=str(home))
    return [each.path for each in setup.files], copies


def remove(kind: Kind, home: Path) -> tuple[bool, dict[Path, Path]]:
    """Returns whether it was there, and where the old files are kept. Its sessions stay in the catalogue."""
    with plain_errors(home):
        setup = Setup(kind, home)
        was_there = setup.remove()
        copies = setup.save()
        _point_at(kind, None)
    with contextlib.suppress(Error):  # The hooks are out, whatever has become of the database.
        Host.objects.filter(agent_type=kind.key, home=str(home)).update(home="")
    return was_there, copies


def repair(kind: Kind, home: Path) -> None:
    """Install again, for the same site as before."""
    with plain_errors(home):
        setup = Setup(kind, home)
        setup.add()
        setup.save()


def first_step_in(kind: Kind) -> str:
    if kind is CLAUDE:
        return _("Start a new session as usual.")
    return _("Start a new session, and trust the hooks when Codex asks, or in /hooks.")


def files_of(kind: Kind, home: Path) -> tuple[Path, Path]:
    """The one with its hooks, and the one with its MCP servers."""
    if kind is not CLAUDE:
        return home / "hooks.json", home / "config.toml"
    # Claude Code keeps its MCP servers in a file beside its folder, unless CLAUDE_CONFIG_DIR is set.
    is_usual = home == Path("~/.claude").expanduser().resolve() and not os.environ.get(kind.variable)
    return home / "settings.json", (Path.home() if is_usual else home) / ".claude.json"


def findings() -> list[Finding]:
    installed = Host.objects.filter(agent_type__in=KINDS).exclude(home="")
    found = ((KINDS[host.agent_type].name, each) for host in installed for each in _findings(host))
    return [Finding(state, f"{name}: {text}") for name, (state, text) in found]


def _findings(host: Host) -> Iterator[tuple[str, str]]:
    kind = KINDS[host.agent_type]
    try:
        setup = Setup(kind, Path(host.home))
    except StartError as error:
        yield "failed", str(error)
        return
    again = _("Press Repair in Settings, or run `rabisite install-agent %(kind)s`.") % {"kind": kind.key}
    missing = [each for each in kind.hooks if not setup.has_hook(each)]
    if any(each.is_in_format_1 for each in missing):
        yield "failed", " ".join([_("Its hooks are missing, or belong to another installation."), again])
    elif setup.is_switched_off:
        yield "failed", _("Its own settings switch all hooks off.")
    elif setup.folder != settings.DATA_DIR:
        yield "ok", _("Its hooks are installed, for a site on another machine.")
    elif sessions := host.sessions.exclude(transcript="").count():
        yield "ok", _("Its hooks are installed. Sessions: %(sessions)s.") % {"sessions": sessions}
    else:
        yield "warning", " ".join([_("Its hooks are installed, but none has run yet."), first_step_in(kind)])
    if missing and not any(each.is_in_format_1 for each in missing):
        yield "warning", " ".join([_what_installing_adds(kind), again])
    elif not missing and not all(map(setup.is_current, kind.hooks)):
        yield (
            "warning",
            " ".join([_("Its hooks are an earlier release's, and would complain if rabisite were deleted."), again]),
        )
    if not setup.has_server:
        yield "failed", " ".join([_("Its MCP server is missing, or belongs to another installation."), again])
    else:
        yield "ok", _("Its MCP server is installed.")


def _what_installing_adds(kind: Kind) -> str:
    if kind is CLAUDE:
        return _("Installing again lets you answer its permissions, questions and plans here, and wake it when idle.")
    return _("Installing again shows its permissions, questions and to-dos here at once, however Codex was started.")


def _group(hook: Hook, command: str) -> Table:
    handler: Table = {"type": "command", "command": command, "timeout": hook.seconds}
    if hook.is_async:
        handler["async"] = True
    if hook.wakes:  # Without the last two, the terminal and the model are told that a hook has failed.
        handler |= {"asyncRewake": True, "rewakeMessage": "rabisite:", "rewakeSummary": "rabisite"}
    return {"matcher": hook.matcher, "hooks": [handler]} if hook.matcher else {"hooks": [handler]}


def _foreign(kind: Kind) -> Path:
    return Path(settings.DATA_DIR, f"site-of-{kind.key}")


def _point_at(kind: Kind, site: Site | None) -> Path:
    shutil.rmtree(_foreign(kind), ignore_errors=True)
    if site is None:
        return Path(settings.DATA_DIR)
    _foreign(kind).mkdir()
    for name, text in ((site_access.ADDRESS_FILE, site.origin), (site_access.TOKEN_FILE, site.token)):
        replace_file(_foreign(kind) / name, text.encode(), 0o600)
    return _foreign(kind)


def _is_group(group: Any) -> bool:
    return isinstance(group, dict) and isinstance(group.get("hooks", []), list)


def _is_ours(handler: Any) -> bool:
    return isinstance(handler, dict) and bool(processes.OUR_HOOK.search(str(handler.get("command"))))
