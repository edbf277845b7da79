"""DeepSeek Harness, reached through the plugin in `bridge/` over one WebSocket.

Other rooms use these names and no module behind them.
"""

from rabisite.agents.dsh.checkup import build_findings
from rabisite.agents.dsh.consumer import BridgeConsumer
from rabisite.agents.dsh.frames import share_secret
from rabisite.agents.dsh.hosts import forget_lost_connections, forget_progress, has_bridges
from rabisite.agents.dsh.install import AGENT_PLUGIN, RECAP_PLUGIN, add_bridge, remove_bridge, switch_command
from rabisite.agents.dsh.install.package import NAME as PACKAGE_NAME
from rabisite.agents.dsh.install.package import Row
from rabisite.agents.dsh.install.package import extend as extend_package
from rabisite.agents.dsh.install.profile import locate as locate_home
from rabisite.agents.dsh.link import FRAME_LIMIT, BridgeLink, on_call, on_event, run_while_connected
from rabisite.agents.dsh.requests import QUESTION_TOOL
from rabisite.agents.dsh.routing import Caller as BridgeCaller
from rabisite.agents.dsh.routing import bridge_of, bridge_with_models, create_session

__all__ = [
    "AGENT_PLUGIN", "FRAME_LIMIT", "PACKAGE_NAME", "QUESTION_TOOL",
    "RECAP_PLUGIN", "BridgeCaller", "BridgeConsumer", "BridgeLink", "Row",
    "add_bridge", "bridge_of", "bridge_with_models", "build_findings", "create_session", "extend_package",
    "forget_lost_connections", "forget_progress", "has_bridges", "locate_home", "on_call", "on_event", "remove_bridge",
    "run_while_connected", "share_secret", "switch_command",
]  # fmt: skip
