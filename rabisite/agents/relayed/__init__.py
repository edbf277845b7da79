"""Sessions that only an external Manager can reach. Other rooms use this name and no module behind it."""

from rabisite.agents.relayed.threads import list_if_due

__all__ = ["list_if_due"]
