"""The command that starts an agent, as a person types it into Settings."""

import os
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from rabisite.runtime import cleaning
from rabisite.sessions.errors import AgentError, Fault

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class CommandSetting:
    name: str
    default: str
    label: "StrOrPromise"
    help: "StrOrPromise" = ""
    has_lines: bool = False


@dataclass(frozen=True)
class Command:
    key: str  # by which a task names it
    name: str
    words: tuple[str, ...]
    is_offered: bool = True  # for new tasks
    needs_trust: bool = False  # in every repository, whatever the agent's own settings say

    @classmethod
    def parse(cls, key: str, name: str, typed: str) -> "Command":
        return cls(key, name, words_of(typed))

    @property
    def executable(self) -> str | None:
        return shutil.which(os.path.expanduser(self.words[0]))  # noqa: PTH111 - Path raises for an unknown user.

    def to_run(self) -> list[str]:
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
        raise ValidationError(_("A quotation mark in the command is not closed.")) from None
    if not (words and words[0]):
        raise ValidationError(_("Enter a command."))
    return words


def key_for(name: str) -> str:
    return " ".join(cleaning.words_of(name))
