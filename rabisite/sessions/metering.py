"""Storing what agents report of their usage windows and context, and saying who is at a limit."""

from datetime import datetime

from rabisite.sessions.gauges import Gauges


def record(session_id: str, gauges: Gauges) -> None:
    pass


def limited_until(agent_key: str, model: str, now: datetime) -> datetime | None:
    """When the agent that a task names can work again. None if nothing says that it cannot now."""
    return None
