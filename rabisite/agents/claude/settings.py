"""What rabisite puts into Claude Code's settings."""

import os
from pathlib import Path

from django.utils.translation import gettext as _

from rabisite.agents.shared.hook_settings import BASIC_HOOKS, IN_BACKGROUND, Hook, HookSettings
from rabisite.agents.shared.settings_file import Table

_WEEKS = 20 * 24 * 3600
# Without the last two, the terminal and the model are told that a hook has failed.
_WAKING = {"asyncRewake": True, "rewakeMessage": "rabisite:", "rewakeSummary": "rabisite"}


class ClaudeSettings(HookSettings):
    key, variable = "claude", "CLAUDE_CONFIG_DIR"
    servers_name, server_options = "mcpServers", {"type": "stdio"}
    hooks = (
        *BASIC_HOOKS,
        Hook("StopFailure"),
        Hook("Notification", matcher="idle_prompt"),
        Hook("PreToolUse", matcher="mcp__rabisite__.*"),
        Hook("PermissionRequest", _WEEKS),
        Hook("PostToolUse", 10, options=IN_BACKGROUND),
        Hook("PostToolUseFailure", 10, options=IN_BACKGROUND),
        # Waking uses the hook up, and Esc may end it, so each of these starts one if none is left.
        Hook("SessionStart", _WEEKS, options=_WAKING, wakes=True),
        Hook("UserPromptSubmit", _WEEKS, options=_WAKING, wakes=True),
        Hook("Stop", _WEEKS, options=_WAKING, wakes=True),
        Hook("Notification", _WEEKS, "idle_prompt", _WAKING, wakes=True),
    )

    def files_of(self, home: Path) -> list[Path]:
        # It keeps its MCP servers in a file beside its folder, unless the variable names that folder.
        is_named = bool(os.environ.get(self.variable)) and home == self.usual_home()
        if home == _unnamed_home() and not is_named:
            return [home / "settings.json", Path.home() / ".claude.json"]
        return [home / "settings.json", home / ".claude.json"]

    def variables_for(self, home: Path) -> dict[str, str]:
        """Those with which it works in this folder as its terminal did."""
        if home == self.usual_home():
            return {}
        if home == _unnamed_home():  # Naming it would hide `~/.claude.json`, and so the user's account.
            return {self.variable: ""}
        return {self.variable: str(home)}

    def first_step(self) -> str:
        return _("Start a new session as usual.")

    def is_switched_off(self, hooks: Table, servers: Table) -> bool:
        return hooks.get("disableAllHooks") is True


def _unnamed_home() -> Path:
    return Path("~/.claude").expanduser().resolve()


SETTINGS = ClaudeSettings()
