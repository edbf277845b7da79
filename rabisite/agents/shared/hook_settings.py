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


@dataclass(frozen=True)
class Hook:
    event: str
    seconds: int = 3
    matcher: str = ""
    options: Table = field(default_factory=dict)  # in the agent's own words


@dataclass(frozen=True)
class Switch:
    """One of the agent's own settings, with the value that switches it on."""

    file: int  # of `files_of`
    table: str
    name: str
    value: Any


BASIC_HOOKS = (Hook("SessionStart", 10), Hook("UserPromptSubmit", 10), Hook("Stop", 15), Hook("SessionEnd"))
IN_BACKGROUND = {"async": True}  # It only reports, so the agent does not wait for it.


class HookSettings(Installation):
    """`files_of` gives the file with the hooks, and then the one with the MCP servers."""

    key: ClassVar[str]  # the agent's
    variable: ClassVar[str]  # that names its config folder
    hooks: ClassVar[tuple[Hook, ...]]
    servers_name: ClassVar[str]
    server_options: ClassVar[Table]
    todo_switch: ClassVar[Switch | None] = None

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
        wanted = [[self._command(folder)] for _hook in self.hooks]
        present = [[each.get("command") for each in _ours(hooks.table, hook.event)] for hook in self.hooks]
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
        command = self._command(site_folder)
        for hook in self.hooks:
            if present := _ours(hooks.table, hook.event):
                present[0]["command"] = command
                _take_out(hooks.table, hook.event, present[1:])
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
            _take_out(hooks.table, event, _ours(hooks.table, event))
        had_server = servers.table.pop(TOOL_SERVER, None) is not None
        return had_server or bool(events), _save(hooks, servers)

    def lacks_todos(self, home: Path) -> bool:
        switch = self.todo_switch
        if switch is None:
            return False
        return switch.name not in SettingsFile(self.files_of(home)[switch.file], switch.table).table

    def switch_todos_on(self, home: Path) -> None:
        if switch := self.todo_switch:
            file = SettingsFile(self.files_of(home)[switch.file], switch.table)
            file.table[switch.name] = switch.value
            _save(file)

    def trusted_folders(self, name: str, yes: object) -> set[str]:
        """Those of its projects whose setting `name` is `yes`, in normal form."""
        try:
            projects = SettingsFile(self.files_of(self.usual_home())[1], "projects").table
        except StartError:
            return set()
        trusted = (path for path, entry in projects.items() if isinstance(entry, dict) and entry.get(name) == yes)
        return set(filter(None, map(paths.workspace_identity, trusted)))

    def _open(self, home: Path) -> tuple[SettingsFile, SettingsFile]:
        hooks_file, servers_file, *_others = self.files_of(home)
        hooks = SettingsFile(hooks_file, "hooks")
        for hook in self.hooks:
            groups = hooks.table.get(hook.event, [])
            if not (isinstance(groups, list) and all(map(_is_group, groups))):
                raise hooks.mistake(f"has something else than a list of hook groups at hooks.{hook.event}")
        return hooks, SettingsFile(servers_file, self.servers_name)

    def _command(self, site_folder: Path) -> str:
        words = [*own_program.words(), "hook", "--agent", self.key, "--data-dir", str(site_folder)]
        # On Windows it may run in Git Bash, where a backslash would be an escape.
        return own_program.quoted(*(each.replace(os.sep, "/") for each in words)) + _QUIET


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


def _take_out(hooks: Table, event: str, handlers: list[Table]) -> None:
    """A group or an event that this leaves empty goes too."""
    unwanted = set(map(id, handlers))
    kept = []
    for group in hooks[event]:
        before = group.get("hooks", [])
        rest = [each for each in before if id(each) not in unwanted]
        if rest == before:
            kept.append(group)
        elif rest:
            kept.append(group | {"hooks": rest})
    hooks[event] = kept
    if not kept:
        del hooks[event]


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
