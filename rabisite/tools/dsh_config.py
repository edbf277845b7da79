"""All that the bridge is given as data: at install, so that it holds while the site is down, and while connected."""

import contextlib
from collections.abc import Set
from importlib import resources
from typing import Any

from plans import topics
from plans.archive import config as archive
from rabisite import manager
from rabisite.agents.dsh import PACKAGE_NAME, BridgeLink, Row
from rabisite.manager import Feature, ManagerError
from rabisite.runtime import live, options
from rabisite.tools import config, context, hooks, schemas

_RABI_TOOLS = [schemas.THREADS, schemas.SEND, schemas.API, schemas.RESOURCES]
_SUBAGENT_TOOLS = ["subagent", "list_agents", "send_message", "interrupt_agent"]
MODES = {
    "message-processing": _RABI_TOOLS,
    "rabi-assistant": [*_RABI_TOOLS, "web_search", "web_fetch", *_SUBAGENT_TOOLS],
}

_RETRY_SECONDS = 30
_MARGIN_MS = 1000  # The bridge waits this much longer than the site, so that the site's own answer comes first.
_SHELL_RULE = {
    "tools": ["bash", "pwsh", "powershell", "terminal", "terminal_open", "terminal_send"],
    "phrases": ["/api/agent/threads", "/api/agent/send", "session.prompt", "/api/session/prompt"],
    "reason": f"Use {schemas.THREADS} or {schemas.SEND} to reach sessions and channels, not the shell.",
}
# Each paragraph of guidance is given only when the connected Manager has what it describes.
_GUIDANCE = {
    "basics": None,
    "plans": Feature.FREE_PLANS,
    "plans-0.2.0": Feature.STEP_STATUSES,
    "etags": Feature.ETAGS,
    "help": Feature.HELP,
    "discovery": Feature.DISCOVERY,
    "send": Feature.SEND,
    "send-capabilities": Feature.SEND_CAPABILITIES,
    "formal-replies": Feature.FORMAL_REPLIES,
    "memories": Feature.MEMORIES,
    "devices": Feature.DEVICES,
    "pet": Feature.PET,
}


def guidance(features: Set[Feature]) -> str:
    return "\n\n".join(_text(name) for name, needed in _GUIDANCE.items() if needed is None or needed in features)


def at_install() -> tuple[Row, list[Row]]:
    skill = {"name": "rabisite-tools", "description": _text("skill-summary"), "content": _text("skill")}
    policy = {"guidance": guidance(frozenset()), "shellRule": _SHELL_RULE, "hooks": [], "cleared": ""}
    # DSH gives each session a `subagent` of its own, and refuses that name in a list of tools to show.
    shown = {mode: [each for each in tools if each != "subagent"] for mode, tools in MODES.items()}
    agent = {"tools": schemas.TOOLS, "modes": shown, "skill": skill, "policy": policy}
    compaction = ("compaction-basic", "command-compact", "compaction-tool-result-pruner")
    group = {"id": "compaction", "name": "cordis:group", "group": True, "config": list(map(_dsh_plugin, compaction))}
    group["isolate"] = {"compaction": True, "toolResultPruner": True}
    web = _dsh_plugin("tool-web") | {"config": {"fetch": True}}
    # The assistant has no shell or files, so its subagents work in the standard mode.
    worker = {"provider": "spawn", "toolName": "subagent", "agentPreset": "standard"}
    control = map(_dsh_plugin, ("tool-subagent-control", "tool-subagent-control/list-agents"))
    delegation = [*control, _dsh_plugin("tool-subagent") | {"config": worker}]
    return {"agent": agent}, [
        _mode("message-processing", "Message processing · 消息处理", 50),
        _mode("rabi-assistant", "Rabi assistant · Rabi 助手", 51, web, group, *delegation),
    ]


async def post(bridge: BridgeLink) -> None:
    features: Set[Feature] | None = None
    with live.Subscription(options.CHANGED, topics.READY, topics.STATE) as changes:
        received = [options.CHANGED]
        while True:
            if options.CHANGED in received:
                features = None
            await bridge.post("agent", {"policy": _policy(features)})
            if features is None or topics.READY in received:
                with contextlib.suppress(ManagerError):
                    features = (await manager.open_api()).connection.features
                await bridge.post("agent", {"policy": _policy(features)})
            received = await changes.take(_RETRY_SECONDS if features is None else None)


def _policy(features: Set[Feature] | None) -> dict[str, Any]:
    policy: dict[str, Any] = {
        "guidance": guidance(features or frozenset()),
        "hookMs": config.HOOK_DEADLINE.get() + _MARGIN_MS,
        "toolMs": manager.config.OPERATION.get() + 5 * _MARGIN_MS,
        "hasGate": archive.ENABLED.get() and archive.NEEDS_STEP.get(),
    }
    policy |= {"shellRule": None, "hooks": [], "skillMs": 0, "cleared": ""}  # Each of these can be switched off.
    if config.ENFORCE.get():
        policy["shellRule"] = _SHELL_RULE
    if config.HOOKS.get() and manager.config.target().has_agent_hooks:
        policy["hooks"] = hooks.STAGES
    elif config.HOOKS.get():  # The built-in Manager acts only on a session's start.
        policy["hooks"] = hooks.STAGES[:1]
    if config.SKILLS.get():
        policy["skillMs"] = config.SKILL_CACHE.get()
    if config.CONTEXT.get():
        policy["cleared"] = context.CLEARED
    return policy


def _mode(mode: str, name: str, order: int, *more: Row) -> Row:
    persona = _dsh_plugin("persona") | {"config": {"prefix": f"{_text(mode)}\n\n{_text('delegation')}"}}
    guard = {"id": "rabisite-mode", "name": f"{PACKAGE_NAME}/mode", "config": {"allow": MODES[mode]}}
    preset = {"id": mode, "name": name, "order": order, "plugins": [persona, guard, *more]}
    return {"id": f"rabisite-{mode}", "name": "@deepseek-ai/dsh-agent-preset", "config": preset}


def _dsh_plugin(name: str) -> Row:
    return {"id": name.replace("/", "-"), "name": f"@deepseek-ai/dsh-{name}"}


def _text(name: str) -> str:
    return resources.files(__package__).joinpath("texts", f"{name}.md").read_text(encoding="utf-8").strip()
