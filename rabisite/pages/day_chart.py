"""A small bar chart of what was used on each day. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta

from rabisite.sessions.usage.totals import Total

_HEIGHT, _LEAST_HEIGHT = 100, 3


@dataclass(frozen=True)
class DayBar:
    day: date
    total: Total
    height: int  # of 100


@dataclass(frozen=True)
class DayChart:
    bars: list[DayBar]
    is_in_money: bool

    @property
    def highest(self) -> DayBar:
        return max(self.bars, key=lambda each: each.height)


def of(days: Mapping[date, Total], last: date, count: int) -> DayChart:
    """It measures tokens where any lack a price, since a day of those would look like a day of rest."""
    shown = {day: days.get(day, Total()) for day in (last - timedelta(days=back) for back in reversed(range(count)))}
    is_in_money = not any(each.unpriced for each in shown.values())
    values = [each.known_cost if is_in_money else each.tokens for each in shown.values()]
    heights = [max(_LEAST_HEIGHT, round(_HEIGHT * each / max(values))) if each else 0 for each in values]
    return DayChart([DayBar(*each, height) for each, height in zip(shown.items(), heights, strict=True)], is_in_money)
