"""A command in colours, with each of its steps on a line. No character is added or lost. Pure."""

import re
import time
from collections.abc import Iterable
from typing import Any

from django.utils.safestring import SafeString
from pygments.token import Name, Text

from rabisite.pages.asking.shell_lexers import PosixLexer, PowerShellLexer, Reading, Separator
from rabisite.runtime import exact, highlighting
from rabisite.runtime.highlighting import Piece
from rabisite.sessions.asks import Shell

_SECONDS = 0.3
_PROGRAM = re.compile(r"[\w./-]+")


def draw(command: str, shell: Shell) -> list[SafeString]:
    """The steps, which joined are the command."""
    deadline = time.thread_time() + _SECONDS
    steps: list[list[Piece]] = [[]]
    has_ended, expects_program = False, True
    for _offset, kind, text in _tokens(command, shell):
        if time.thread_time() > deadline:
            return [exact.marked(command)]
        if "\n" in text and text.isspace():  # The command has a break of its own here.
            has_ended, expects_program = False, True
        if not text.strip():
            steps[-1].append((_class_of(kind), text))
            continue
        if has_ended:
            steps.append([])
        name = _class_of(kind)
        if expects_program and kind is Text and _PROGRAM.fullmatch(text):
            name = "title"
        steps[-1].append((name, text))
        has_ended = expects_program = kind is Separator
    if "".join(text for step in steps for _name, text in step) != command:
        return [exact.marked(command)]
    return [highlighting.coloured(each) for each in steps]


def _tokens(command: str, shell: Shell) -> Iterable[tuple[int, Any, str]]:
    if shell == "powershell":
        return PowerShellLexer().get_tokens_unprocessed(command)
    return PosixLexer().get_tokens_unprocessed(context=Reading(command))


def _class_of(kind: Any) -> str:
    if kind is Separator:
        return "keyword"
    if kind is Name.Variable:
        return "variable"
    return highlighting.class_of(kind)
