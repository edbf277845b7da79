"""What differs between the agents."""

import os
from dataclasses import dataclass
from pathlib import Path

from rabisite.runtime import typed

GENERIC = "mcp"  # any other MCP client

_COMMON = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")


@dataclass(frozen=True)
class Kind:
    key: str
    name: str
    variable: str  # names its folder
    events: tuple[str, ...]
    resume: tuple[str, ...]

    def home(self) -> Path:
        return Path(typed.path(os.environ.get(self.variable, "")) or f"~/.{self.key}").expanduser().resolve()


CLAUDE = Kind(
    "claude",
    "Claude Code",
    "CLAUDE_CONFIG_DIR",
    (*_COMMON, "StopFailure", "Notification", "PreToolUse"),
    ("claude", "--resume"),
)
CODEX = Kind("codex", "Codex", "CODEX_HOME", (*_COMMON, "Interrupt"), ("codex", "resume"))
KINDS = {each.key: each for each in (CLAUDE, CODEX)}
