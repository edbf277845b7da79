"""What rabisite puts into Codex's settings."""

from pathlib import Path

from django.utils.translation import gettext as _

from rabisite.agents.shared.hook_settings import BASIC_HOOKS, IN_BACKGROUND, Hook, HookSettings, Switch
from rabisite.agents.shared.records import object_at
from rabisite.agents.shared.settings_file import Table

QUESTION_TOOL = "request_user_input"


class CodexSettings(HookSettings):
    key, variable = "codex", "CODEX_HOME"
    servers_name = "mcp_servers"
    server_options = {"tool_timeout_sec": 660}  # above the longest wait for a decision; the default is 60
    todo_switch = Switch(1, "tools", "update_plan", {"enabled": True})
    hooks = (
        *BASIC_HOOKS,
        Hook("Interrupt"),  # Codex allows this and SessionEnd no more than the usual 3 seconds.
        # Codex shows no dialog while this hook runs, so it never waits for an answer.
        Hook("PermissionRequest", 10, options=IN_BACKGROUND),
        Hook("PreToolUse", 10, QUESTION_TOOL, IN_BACKGROUND),
        Hook("PostToolUse", 10, options=IN_BACKGROUND),
    )

    def files_of(self, home: Path) -> list[Path]:
        return [home / "hooks.json", home / "config.toml"]

    def first_step(self) -> str:
        return _("Start a new session, and trust the hooks when Codex asks, or in /hooks.")

    def is_switched_off(self, hooks: Table, servers: Table) -> bool:
        features = object_at(servers, "features")
        return False in (features.get("hooks"), features.get("codex_hooks"))


SETTINGS = CodexSettings()
