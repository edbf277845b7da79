"""The agents that need no line in Settings."""

import os
import shutil
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PureWindowsPath

from rabisite.sessions.local.commands import Command, key_for

_LOOK_SECONDS = 5


@dataclass(frozen=True)
class KnownCommand(Command):
    package: str = ""  # on npm, which a line may run with `npx`
    # None of them can ask over the protocol, and nobody chose to let the site run them.
    needs_trust: bool = True

    @property
    def executable(self) -> str | None:
        """Pages ask for each waiting task, and an absent program costs a search of all of PATH."""
        return _find(self.words[0], os.environ.get("PATH"), time.monotonic() // _LOOK_SECONDS)

    def is_replaced_by(self, line: Command) -> bool:
        has_its_name = line.key.replace("-", " ") == key_for(self.name)
        return has_its_name or self.is_run_by(line)

    def is_run_by(self, line: Command) -> bool:
        if PureWindowsPath(line.words[0]).stem.lower() == self.words[0]:
            return True
        return any(self.package in (word, word.rpartition("@")[0]) for word in line.words)


COPILOT = KnownCommand("copilot", "Copilot CLI", ("copilot", "--acp"), package="@github/copilot")
COMMANDS = (
    COPILOT,
    KnownCommand("gemini", "Gemini CLI", ("gemini", "--acp"), package="@google/gemini-cli"),
    KnownCommand("kimi", "Kimi", ("kimi", "acp"), package="@moonshot-ai/kimi-code"),
    KnownCommand("qwen", "Qwen Code", ("qwen", "--acp"), package="@qwen-code/qwen-code"),
)


def beside(lines: Sequence[Command]) -> list[Command]:
    """Absent ones too, so that their sessions keep a name."""
    taken = {line.key for line in lines}
    found: list[Command] = []
    for command in COMMANDS:
        if command.key in taken:
            continue
        if any(map(command.is_replaced_by, lines)):
            command = replace(command, is_offered=False)  # The sessions that it has started go on.
        found.append(command)
    return found


@lru_cache(maxsize=len(COMMANDS))
def _find(program: str, path: str | None, _period: float) -> str | None:
    return shutil.which(program, path=path)
