"""The usage windows in what Claude Code says of its account. Pure."""

from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta

from rabisite import manager
from rabisite.agents.shared.records import object_at, text_at
from rabisite.manager import wire
from rabisite.sessions.gauges import Limit, Window
from rabisite.sessions.values import moment

ERROR = "rate_limit"  # how it names any 429

_WEEK = 7 * 24 * 60
# The minutes and the scope of each. Credits ("overage") and a gateway's "spend_limit" are no windows.
KINDS = {
    "five_hour": (5 * 60, ""),
    "seven_day": (_WEEK, ""),
    "seven_day_opus": (_WEEK, "opus"),
    "seven_day_sonnet": (_WEEK, "sonnet"),
    "seven_day_overage_included": (_WEEK, "fable"),
}


class _Figures(wire.Wire, frozen=True):
    utilization: Annotated[float, Meta(ge=0, le=1000)] | None = None
    resets_at: Annotated[float, Meta(ge=0, le=32e9)] = 0

    @property
    def reset(self) -> datetime | None:
        return moment(self.resets_at * 1000)


def windows_in(info: Any) -> tuple[Window, ...]:
    """`info` is a frame's `rate_limit_info`, or a transcript's `quotaLimits`."""
    found = {}
    kind = text_at(info, "rateLimitType")
    if kind in KINDS and "utilization" in info:  # Near a limit, it gives that one's figure apart.
        found[kind] = _window(kind, info)
    for name, figures in object_at(info, "unifiedWindows").items():
        if name in KINDS:
            found[name] = _window(name, figures)
    if limit := limit_in(info):
        minutes, scope = KINDS[kind]
        found[kind] = Window(minutes, 100, limit.until, scope)
    return tuple(found.values())


def limit_in(info: Any) -> Limit | None:
    """None unless a window is used up, and it says until when."""
    kind = text_at(info, "rateLimitType")
    if text_at(info, "status") != "rejected" or kind not in KINDS:
        return None
    if until := _figures_in(info).reset:
        return Limit(until, scope=KINDS[kind][1])
    return None


def _window(kind: str, given: Any) -> Window:
    figures, percent = _figures_in(given), None
    if figures.utilization is not None:
        percent = figures.utilization * 100
    minutes, scope = KINDS[kind]
    return Window(minutes, percent, figures.reset, scope)


def _figures_in(given: Any) -> _Figures:
    return manager.salvage(given, _Figures) or _Figures()
