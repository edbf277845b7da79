"""What a tool call is about: its command or its file. Pure."""

import contextlib
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

_LINE_LIMIT = 200
_COMMANDS = ("command", "cmd")
# The argument that says most about a call, under the names that the agents' tools give it.
_NAMES = (*_COMMANDS, "file_path", "notebook_path", "pattern", "path", "url", "query", "description", "input")
_SHELLS = ("sh", "bash", "dash", "zsh", "fish", "cmd", "powershell", "pwsh")
_SCRIPT_FLAGS = ("-c", "-lc", "-command", "/c")
_SHELL_OPTIONS = ("-l", "--login", "-noprofile", "-nologo", "-noninteractive", "/d", "/s")
_WRAPPED = re.compile(r"""\S+(?: [-/][-\w]+)+ (?:'[^']*'|"(?:[^"\\]|\\.)*"|\\')++""", re.DOTALL)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


def of(arguments: Mapping[str, Any]) -> str:
    for name in (*_NAMES, *arguments):
        value = arguments.get(name)
        if name in _COMMANDS and isinstance(value, str | list):
            value = without_shell(value)
        elif isinstance(value, list):
            value = " ".join(map(str, value))
        if isinstance(value, str) and value:
            return value
    return ""


def has_command(arguments: Mapping[str, Any]) -> bool:
    return any(arguments.get(name) for name in _COMMANDS)


def without_shell(command: str | Sequence[Any]) -> str:
    """`bash -lc 'npm test'` is `npm test`, whether it comes as a line or as words."""
    if not isinstance(command, str):
        words = [str(each) for each in command]
        return _script_in(words) or shlex.join(words)
    if _WRAPPED.fullmatch(command):  # Anything after the quoted script would be lost.
        with contextlib.suppress(ValueError):
            return _script_in(shlex.split(command)) or command
    return command


def relative_to(folder: str, path: str) -> str:
    """A path that leaves the folder, or might, stays whole. The folder may be on a machine of another kind."""
    flavour = PureWindowsPath if PureWindowsPath(folder).drive else PurePosixPath
    whole = flavour(path)
    if not folder or ".." in whole.parts or flavour(folder) not in whole.parents:
        return path
    return str(whole.relative_to(folder))


def one_line(text: str, limit: int = _LINE_LIMIT) -> str:
    line = " ".join(_UNPRINTABLE.sub(" ", text).split())
    if len(line) <= limit:
        return line
    return line[: limit - 1] + "…"


def _script_in(words: list[str]) -> str:
    if len(words) < 3:
        return ""
    shell, *options, flag, script = words
    is_a_shell = PureWindowsPath(shell).name.lower().removesuffix(".exe") in _SHELLS
    if is_a_shell and flag.lower() in _SCRIPT_FLAGS and all(each.lower() in _SHELL_OPTIONS for each in options):
        return script
    return ""
