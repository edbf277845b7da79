"""How long news waits for more, so that what happens together is told together. Pure."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

# It is told after a pause of the first length, and at the latest after the second.
# An agent stands still until its request is answered, while nothing waits for an ending to be told.
REQUEST = (timedelta(seconds=0.6), timedelta(seconds=2))
OTHER = (timedelta(seconds=5), timedelta(seconds=20))

Arrivals = dict[str, datetime]


def arrivals_of(keys: Collection[str], earlier: Mapping[str, datetime], now: datetime) -> Arrivals:
    """When each was first found. What is no longer among `keys` has stopped being true, and is forgotten."""
    return {key: min(earlier.get(key, now), now) for key in keys}  # The clock may have been set back.


def due_at(arrivals: Mapping[str, datetime], requests: Collection[str]) -> datetime | None:
    """When to tell them all. A request takes the others along."""
    if not arrivals:
        return None
    due = _after(arrivals.values(), *OTHER)
    if asked := [at for key, at in arrivals.items() if key in requests]:
        return min(due, _after(asked, *REQUEST))
    return due


def _after(times: Collection[datetime], pause: timedelta, longest: timedelta) -> datetime:
    return min(max(times) + pause, min(times) + longest)
