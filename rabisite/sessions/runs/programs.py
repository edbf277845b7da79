"""The agents that the site can run, and the settings that name their programs."""

import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rabisite.runtime import cleaning
from rabisite.runtime.options import Option
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks.kinds import CLAUDE, CODEX

_LIMIT = 4000
_NAME_LIMIT = 40
_NAMED = re.compile(r"(\w[\w.-]*(?: \w[\w.-]*)*) *(?:[:=]\s|[：＝])\s*(.+)")
_RESERVED = (CLAUDE.key, CLAUDE.name.lower(), CODEX.key, "dsh")


@dataclass(frozen=True)
class Program:
    key: str
    name: str
    words: tuple[str, ...]

    @property
    def executable(self) -> str | None:
        return shutil.which(os.path.expanduser(self.words[0]))  # noqa: PTH111 - Path raises for an unknown user.

    def command(self) -> list[str]:
        if not (executable := self.executable):
            raise AgentError(Fault.NO_PROGRAM, self.words[0])
        return [str(Path(executable).absolute()), *self.words[1:]]


def words_of(command: str) -> tuple[str, ...]:
    """No shell runs it. A backslash is no escape, because Windows' paths are full of them."""
    if Path(cleaning.path(command)).is_absolute() and shutil.which(cleaning.path(command)):
        return (cleaning.path(command),)  # A path alone needs no quotes around its spaces.
    splitter = shlex.shlex(command.translate(str.maketrans("\u3000“”", ' ""')), posix=True)
    splitter.whitespace_split, splitter.escape, splitter.commenters = True, "", ""
    try:
        words = tuple(splitter)
    except ValueError:
        raise ValidationError(gettext("A quotation mark in the command is not closed.")) from None
    if not (words and words[0]):
        raise ValidationError(gettext("Enter a command."))
    return words


def acp_programs(text: str) -> list[Program]:
    found: dict[str, Program] = {}
    for line in filter(None, map(cleaning.trimmed, cleaning.lines(text).split("\n"))):
        named = _NAMED.fullmatch(line)
        words = words_of(named[2] if named else line)
        name = (named[1] if named else PureWindowsPath(words[0]).stem)[:_NAME_LIMIT]
        if key_for(name) in _RESERVED:
            name += "-acp"
        if key_for(name) in found:
            raise ValidationError(gettext("Two agents are called “%(name)s”.") % {"name": name})
        found[key_for(name)] = Program(key_for(name), name, words)
    return list(found.values())


def key_for(name: str) -> str:
    return " ".join(cleaning.words_of(name))


def _checked(text: str) -> str:
    if len(text) > _LIMIT or "\0" in text:
        raise ValidationError(gettext("Enter a command of at most %(limit)s characters.") % {"limit": _LIMIT})
    return cleaning.trimmed(cleaning.lines(text))


def _command(text: str) -> str:
    words_of(text := _checked(text))
    return text


def _commands(text: str) -> str:
    acp_programs(text := _checked(text))
    return text


CLAUDE_COMMAND = Option("claude_command", "claude", _command, _("Claude Code's command"), owner_only=True)
CODEX_COMMAND = Option("codex_command", "codex", _command, _("Codex's command"), owner_only=True)
ACP_COMMANDS = Option(
    "acp_agents",
    "",
    _commands,
    _("Other agents"),
    _("Any that speaks the Agent Client Protocol, one to a line. For example: Gemini: gemini --acp"),
    owner_only=True,
    field="lines",
)


def every() -> list[Program]:
    return [
        Program(CLAUDE.key, CLAUDE.name, words_of(CLAUDE_COMMAND.get())),
        Program(CODEX.key, CODEX.name, words_of(CODEX_COMMAND.get())),
        *acp_programs(ACP_COMMANDS.get()),
    ]


def find(key: str) -> Program | None:
    return next((each for each in every() if each.key == key), None)
