"""What differs between the agents."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rabisite.runtime import cleaning

GENERIC = "mcp"  # any other MCP client
HOOK_TEXT_LIMIT = 9800  # Both agents cut at about 10,000.

_COMMON = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")


@dataclass(frozen=True)
class Kind:
    key: str
    name: str
    variable: str  # names its folder
    events: tuple[str, ...]
    resume: tuple[str, ...]
    measure: Callable[[str], int]  # the length of a hook's text, as the agent counts it to cut it

    def home(self) -> Path:
        return Path(cleaning.path(os.environ.get(self.variable, "")) or f"~/.{self.key}").expanduser().resolve()


CLAUDE = Kind(
    "claude",
    "Claude Code",
    "CLAUDE_CONFIG_DIR",
    (*_COMMON, "StopFailure", "Notification", "PreToolUse"),
    ("claude", "--resume"),
    lambda text: len(text.encode("utf-16-le")) // 2,
)
CODEX = Kind(
    "codex", "Codex", "CODEX_HOME", (*_COMMON, "Interrupt"), ("codex", "resume"), lambda text: len(text.encode())
)
KINDS = {each.key: each for each in (CLAUDE, CODEX)}
