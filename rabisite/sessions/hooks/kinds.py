"""What differs between the agents."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rabisite.runtime import cleaning

GENERIC = "mcp"  # any other MCP client
HOOK_TEXT_LIMIT = 9800  # Both agents cut at about 10,000.
TOOL_SECONDS = 660  # above the longest wait for a decision; Codex's default is 60
# They change only the session's own plan, and cannot approve it, so Claude Code need not ask about each.
PLAN_TOOLS = tuple(
    f"mcp__rabisite__{name}"
    for name in ("read_plan", "create_plan", "update_step", "ask_approval", "wait_for_decision")
)

_DAYS = 24 * 3600


@dataclass(frozen=True)
class Hook:
    event: str
    seconds: int = 3  # Codex allows no more for some events.
    matcher: str = ""
    is_async: bool = False  # It only reports, so the agent does not wait for it.
    wakes: bool = False
    is_in_format_1: bool = False


_FIRST_RELEASED = (
    Hook("SessionStart", 10, is_in_format_1=True),
    Hook("UserPromptSubmit", 10, is_in_format_1=True),
    Hook("Stop", 15, is_in_format_1=True),
    Hook("SessionEnd", is_in_format_1=True),
)


@dataclass(frozen=True)
class Kind:
    key: str
    name: str
    variable: str  # names its folder
    hooks: tuple[Hook, ...]
    resume: tuple[str, ...]
    measure: Callable[[str], int]  # the length of a hook's text, as the agent counts it to cut it

    @property
    def events(self) -> list[str]:
        return list(dict.fromkeys(each.event for each in self.hooks))

    def home(self) -> Path:
        return Path(cleaning.path(os.environ.get(self.variable, "")) or f"~/.{self.key}").expanduser().resolve()


CLAUDE = Kind(
    "claude",
    "Claude Code",
    "CLAUDE_CONFIG_DIR",
    (
        *_FIRST_RELEASED,
        Hook("StopFailure", is_in_format_1=True),
        Hook("Notification", matcher="idle_prompt", is_in_format_1=True),
        Hook("PreToolUse", matcher="mcp__rabisite__.*", is_in_format_1=True),
        Hook("PermissionRequest", 20 * _DAYS),
        Hook("PostToolUse", 10, is_async=True),
        Hook("PostToolUseFailure", 10, is_async=True),
        # Waking uses the hook up, and Esc may end it, so each of these starts one if none is left.
        *(Hook(event, 20 * _DAYS, wakes=True) for event in ("SessionStart", "UserPromptSubmit", "Stop")),
        Hook("Notification", 20 * _DAYS, matcher="idle_prompt", wakes=True),
    ),
    ("claude", "--resume"),
    lambda text: len(text.encode("utf-16-le")) // 2,
)
CODEX = Kind(
    "codex",
    "Codex",
    "CODEX_HOME",
    (
        *_FIRST_RELEASED,
        Hook("Interrupt", is_in_format_1=True),
        # Codex shows no dialog while this hook runs, so it never waits for an answer.
        Hook("PermissionRequest", 10, is_async=True),
        Hook("PreToolUse", 10, matcher="request_user_input", is_async=True),
        Hook("PostToolUse", 10, is_async=True),
    ),
    ("codex", "resume"),
    lambda text: len(text.encode()),
)
KINDS = {each.key: each for each in (CLAUDE, CODEX)}
