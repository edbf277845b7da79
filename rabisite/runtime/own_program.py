"""Commands that run this installation of rabisite, for other programs' settings and for people."""

import os
import re
import shlex
import sys
from pathlib import Path

from django.conf import settings

from rabisite.runtime import datadir


def words() -> list[str]:
    """This installation's `rabisite`, whatever folder it is run in."""
    script = Path(sys.executable).with_name("rabisite.exe" if os.name == "nt" else "rabisite")
    if script.exists():
        return [str(script)]
    return [sys.executable, "-P", "-m", "rabisite"]


def typed(*arguments: str) -> str:
    """A command on this data folder, as a person would type it."""
    if datadir.usual() != settings.DATA_DIR:
        arguments += ("--data-dir", str(settings.DATA_DIR))
    return quoted(*words(), *arguments)


def quoted(*command: str) -> str:
    """A command that sh, cmd and PowerShell all run. The first word is a full path."""
    program, *arguments = command
    if _is_plain(program):
        return " ".join([program, *map(_quoted_word, arguments)])
    # PowerShell takes a command that begins with a quote for a text, so the path's root stays outside.
    root = re.match(r"(?:[A-Za-z]:)?[\\/]*", program)
    start = root.end() if root else 0
    return " ".join([program[:start] + _quoted_word(program[start:]), *map(_quoted_word, arguments)])


def _is_plain(word: str) -> bool:
    return bool(re.fullmatch(r"[\w:./-]+", word.replace(os.sep, "/"), re.ASCII))


def _quoted_word(word: str) -> str:
    if _is_plain(word):
        return word
    # Only double quotes work in cmd, but inside them the other two would expand these.
    if re.search(r'[$`"!\\]', word.replace(os.sep, "/")):
        return shlex.quote(word)
    return f'"{word}"'
