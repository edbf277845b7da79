"""Our hooks and our MCP server, in the settings of an agent that has command hooks."""

import contextlib
import os
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from django.conf import settings

from rabisite.agents.shared.settings_file import SettingsFile, Table
from rabisite.clients import processes
from rabisite.manager import key_of
from rabisite.runtime import cleaning, files, own_program, paths
from rabisite.runtime.datadir import StartError
from rabisite.sessions.local.clients import TOOL_SERVER
from rabisite.sessions.local.installing import Copies, Installation, Installed

# With rabisite deleted, the shell's own failure would be a notice in the terminal at every hook.
# sh and PowerShell both understand these. cmd passes them on as arguments, which the hook ignores.
_QUIET = " ; exit 0"
_QUIET_UNLESS_WAKING = " ; test $? -ne 2 ; exit $(($? + $?))"  # It keeps the status 2, which wakes the terminal.


@dataclass(frozen=True)
class Hook:
    event: str
    seconds: int = 3
    matcher: str = ""
    options: Table = field(default_factory=dict)  # in the agent's own words
    wakes: bool = False


BASIC_HOOKS = (Hook("SessionStart", 10), Hook("UserPromptSubmit", 10), Hook("Stop", 15), Hook("SessionEnd"))
IN_BACKGROUND = {"async": True}  # It only reports, so the agent does not wait for it.


class HookSettings(Installation):
    """`files_of` gives the file with the hooks, and then the one with the MCP servers."""

    key: ClassVar[str]  # the agent's
    variable: ClassVar[str]  # that names its config folder
    hooks: ClassVar[tuple[Hook, ...]]
    servers_name: ClassVar[str]
    server_options: ClassVar[Table]

    def is_switched_off(self, hooks: Table, servers: Table) -> bool:
        """By all that the two files hold."""
        return False

    def usual_home(self) -> Path:
        named = cleaning.path(os.environ.get(self.variable, ""))
        return Path(named or f"~/.{self.key}").expanduser().resolve()

    def read(self, home: Path) -> Installed:
        hooks, servers = self._open(home)
        named = (_folder_in(each) for hook in self.hooks for each in _ours(hooks.table, hook.event))
        site_folder = next(filter(None, named), None)
        folder = site_folder or settings.DATA_DIR
        server = servers.table.get(TOOL_SERVER)
        has_tools = isinstance(server, dict) and server | _server(folder) == server
        wanted = [[self._command(hook, folder)] for hook in self.hooks]
        present = [[each.get("command") for each in _handlers(hooks.table, hook)] for hook in self.hooks]
        return Installed(
            site_folder,
            has_tools,
            is_current=has_tools and present == wanted,
            edition=key_of(wanted, [hook.event for hook in self.hooks]),
            is_switched_off=self.is_switched_off(hooks.root, servers.root),
        )

    def install(self, home: Path, site_folder: Path) -> Copies:
        """What is there already keeps its place, since an agent may ask for trust again in a hook that has moved."""
        hooks, servers = self._open(home)
        for hook in self.hooks:
            command = self._command(hook, site_folder)
            if present := _handlers(hooks.table, hook):
                present[0]["command"] = command
            else:
                hooks.table.setdefault(hook.event, []).append(_group(hook, command))
        if isinstance(servers.table.get(TOOL_SERVER), dict):
            servers.table[TOOL_SERVER].update(_server(site_folder))
        else:
            servers.table[TOOL_SERVER] = _server(site_folder) | self.server_options
        return _save(hooks, servers)

    def remove(self, home: Path) -> tuple[bool, Copies]:
        hooks, servers = self._open(home)
        events = {hook.event for hook in self.hooks if _ours(hooks.table, hook.event)}
        for event in events:
            groups = hooks.table[event]
            for group in [each for each in groups if any(map(_is_ours, each.get("hooks", ())))]:
                group["hooks"] = [each for each in group["hooks"] if not _is_ours(each)]
                if not group["hooks"]:
                    groups.remove(group)
            if not groups:
                del hooks.table[event]
        had_server = servers.table.pop(TOOL_SERVER, None) is not None
        return had_server or bool(events), _save(hooks, servers)

    def trusted_folders(self, name: str, yes: object) -> set[str]:
        """Those of its projects whose setting `name` is `yes`, in normal form."""
        try:
            projects = SettingsFile(self.files_of(self.usual_home())[1], "projects").table
        except StartError:
            return set()
        trusted = (path for path, entry in projects.items() if isinstance(entry, dict) and entry.get(name) == yes)
        return set(filter(None, map(paths.workspace_identity, trusted)))

    def _open(self, home: Path) -> tuple[SettingsFile, SettingsFile]:
        hooks_file, servers_file = self.files_of(home)
        hooks = SettingsFile(hooks_file, "hooks")
        for hook in self.hooks:
            groups = hooks.table.get(hook.event, [])
            if not (isinstance(groups, list) and all(map(_is_group, groups))):
                raise hooks.mistake(f"has something else than a list of hook groups at hooks.{hook.event}")
        return hooks, SettingsFile(servers_file, self.servers_name)

    def _command(self, hook: Hook, site_folder: Path) -> str:
        words, ending = [*own_program.words(), "hook", "--agent", self.key], _QUIET
        if hook.wakes:
            words, ending = [*words, "--job", "wake"], _QUIET_UNLESS_WAKING
        words += ["--data-dir", str(site_folder)]
        # On Windows it may run in Git Bash, where a backslash would be an escape.
        return own_program.quoted(*(each.replace(os.sep, "/") for each in words)) + ending


def _server(site_folder: Path) -> Table:
    program, *arguments = own_program.words()
    return {"command": program, "args": [*arguments, "mcp", "--data-dir", str(site_folder)]}


def _save(*changed: SettingsFile) -> Copies:
    """Both new texts are checked before either is written."""
    contents = {file.path: content for file in changed if (content := file.content())}
    copies = {path: files.replace_keeping_a_copy(path, content) for path, content in contents.items()}
    return {path: copy for path, copy in copies.items() if copy}


def _group(hook: Hook, command: str) -> Table:
    group: Table = {"hooks": [{"type": "command", "command": command, "timeout": hook.seconds} | hook.options]}
    if hook.matcher:
        return {"matcher": hook.matcher} | group
    return group


def _handlers(hooks: Table, hook: Hook) -> list[Table]:
    return [each for each in _ours(hooks, hook.event) if (" --job wake " in each["command"]) == hook.wakes]


def _ours(hooks: Table, event: str) -> list[Table]:
    return [each for group in hooks.get(event, ()) for each in group.get("hooks", ()) if _is_ours(each)]


def _folder_in(handler: Table) -> Path | None:
    with contextlib.suppress(ValueError, IndexError):
        words = shlex.split(handler["command"])
        return Path(words[words.index("--data-dir") + 1])
    return None


def _is_group(group: Any) -> bool:
    return isinstance(group, dict) and isinstance(group.get("hooks", []), list)


def _is_ours(handler: Any) -> bool:
    match handler:
        case {"command": str(command)}:
            return bool(processes.OUR_HOOK.search(command))
    return False
