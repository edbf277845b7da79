"""How much of its allowance and of its context a session has used, as its agent reports that. Pure."""

from dataclasses import dataclass
from datetime import datetime

# How a turn ends at a usage window that has a known reset. A plain 429 and spent credits are an `error`.
LIMITED = "limited"


@dataclass(frozen=True)
class Window:
    """An allowance of the agent's account. Its length and its scope together name it."""

    minutes: int
    used_percent: float | None  # None if that is unknown
    resets_at: datetime | None
    scope: str = ""  # the model that it is for, if it is not for all


@dataclass(frozen=True)
class Gauges:
    """What it leaves out is not known just now, so the last reading of that stands."""

    at: datetime  # when the agent learnt this
    windows: tuple[Window, ...] = ()
    context_percent: float | None = None  # of the model's whole window


@dataclass(frozen=True)
class Limit:
    """The window that ended a turn."""

    until: datetime
    goes_on_by_itself: bool = False  # The agent will continue after the reset, so the site must not.
    scope: str = ""  # as a `Window` has it
