"""What rabisite puts into Claude Code's settings."""

import os
from dataclasses import replace
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from rabisite.agents.claude import mod
from rabisite.agents.shared.hook_settings import BASIC_HOOKS, IN_BACKGROUND, Hook, HookSettings, Switch
from rabisite.agents.shared.settings_file import Table
from rabisite.manager import key_of
from rabisite.sessions.local.installing import Copies, Installed

_WEEKS = 20 * 24 * 3600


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
    )
    todo_switch = Switch(0, "env", "CLAUDE_CODE_ENABLE_TODO_TOOLS", "1")

    def read(self, home: Path) -> Installed:
        found = super().read(home)
        folder = found.site_folder or settings.DATA_DIR
        sources = [each.decode() for each in mod.files_for(folder).values()]
        is_current = found.is_current and mod.is_current(home, folder)
        return replace(found, is_current=is_current, edition=key_of(found.edition, sources))

    def install(self, home: Path, site_folder: Path) -> Copies:
        mod.check_room(home)
        copies = super().install(home, site_folder)
        mod.install(home, site_folder)
        return copies

    def remove(self, home: Path) -> tuple[bool, Copies]:
        had_hooks, copies = super().remove(home)
        return mod.remove(home) or had_hooks, copies

    def files_of(self, home: Path) -> list[Path]:
        # It keeps its MCP servers in a file beside its folder, unless the variable names that folder.
        servers_file = home / ".claude.json"
        is_named = bool(os.environ.get(self.variable)) and home == self.usual_home()
        if home == _unnamed_home() and not is_named:
            servers_file = Path.home() / ".claude.json"
        return [home / "settings.json", servers_file, mod.folder_in(home)]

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
