"""Where Claude Code has run a hook, and whether its terminal shows a dialog."""

import os

from rabisite.clients import site_access


def surface() -> str:
    """Empty in an editor, and under any other agent."""
    entry = os.environ.get("CLAUDE_CODE_ENTRYPOINT", "")
    if entry.startswith("sdk") or os.environ.get("CLAUDE_CODE_SESSION_ATTENDED") == "0":
        return site_access.HEADLESS
    if entry != "cli":
        return ""
    if _is_asking():
        return site_access.DIALOG
    return site_access.TERMINAL


def shows_beside_a_hook(where: str, *, is_a_subagents: bool) -> bool:
    """Only then may a hook wait. A subagent's dialog comes after the hooks of the settings."""
    if is_a_subagents:
        return where == site_access.PLUGIN
    return where in (site_access.TERMINAL, site_access.DIALOG)


def has_closed() -> bool:
    """Claude Code leaves a hook running when the terminal answers first, or is killed."""
    from rabisite.clients import processes

    return _is_asking() is False or processes.agent_above(os.getpid()) is None


def _is_asking() -> bool | None:
    """None if it does not say. Every hook asks this, so it loads no JSON parser."""
    home = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    try:
        with open(os.path.join(home, "sessions", f"{os.environ['CLAUDE_PID']}.json"), "rb") as file:
            content = file.read()
    except (OSError, KeyError):
        return None
    if b'"status":' not in content:  # It is being written.
        return None
    return b'"status":"waiting"' in content and b'"waitingFor":"dialog open"' not in content
