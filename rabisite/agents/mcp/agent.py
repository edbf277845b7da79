from rabisite.sessions.local.agent import LocalAgent


class McpClient(LocalAgent):
    key, name = "mcp", "MCP"
    reports_state = False

    def is_its_tool_call(self, client: str) -> bool:
        return True
