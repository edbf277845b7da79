from django.apps import AppConfig
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

AGENTS = [
    "rabisite.agents.mcp.agent.McpClient",
    "rabisite.agents.claude.agent.ClaudeCode",
    "rabisite.agents.codex.agent.Codex",
    "rabisite.agents.opencode.agent.OpenCode",
    "rabisite.agents.dsh.agent.Dsh",
    "rabisite.agents.acp.agent.Acp",
    "rabisite.agents.relayed.agent.Relayed",
]


class AgentsConfig(AppConfig):
    name = "rabisite.agents"
    verbose_name = _("Agent hosts")

    def ready(self) -> None:
        from rabisite.sessions import agents

        for path in AGENTS:
            agent = import_string(path)()
            agents.register(agent)
            agent.ready()
