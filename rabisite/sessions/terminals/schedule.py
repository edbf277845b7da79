"""When each terminal is next looked at. Times are seconds on any steady clock. Pure."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from rabisite.sessions import states

_GAP_SECONDS = 0.2  # between two looks at one session, however fast its files change
_FOLLOW_UP_SECONDS = 0.5
_POLL_SECONDS = 1
# A hook is believed over a sighting for a while, so only a look after that settles a change.
_SETTLING_SECONDS = states.GRACE.total_seconds()


@dataclass
class _Entry:
    due_at: float = math.inf
    looked_at: float = -math.inf
    settles_at: float = -math.inf
    is_urgent: bool = False  # until its next look


class Schedule:
    """It holds only the sessions that will be looked at again."""

    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}

    @property
    def next_at(self) -> float:
        return min((each.due_at for each in self._entries.values()), default=math.inf)

    def due(self, now: float) -> set[str]:
        return {key for key, each in self._entries.items() if each.due_at <= now}

    def note_change(self, session_id: str, now: float, *, is_urgent: bool = False) -> None:
        entry = self._entries.setdefault(session_id, _Entry())
        entry.settles_at = now + _SETTLING_SECONDS
        entry.is_urgent |= is_urgent
        if is_urgent:
            due_at = max(now, entry.looked_at + _GAP_SECONDS)
        else:
            due_at = _next_beat(now + _GAP_SECONDS, _FOLLOW_UP_SECONDS)
        entry.due_at = min(entry.due_at, due_at)

    def note_look(self, session_id: str, now: float) -> None:
        """Before the look begins, so that a change during it leads to another."""
        entry = self._entries.get(session_id)
        if entry is None:
            return
        if now >= entry.settles_at:
            del self._entries[session_id]
            return
        entry.looked_at, entry.due_at = now, now + _GAP_SECONDS
        # An agent writes its files one after another, so an urgent look is soon repeated.
        if not entry.is_urgent:
            entry.due_at = _next_beat(entry.due_at, _FOLLOW_UP_SECONDS)
        entry.is_urgent = False

    def poll(self, session_ids: Collection[str], now: float) -> None:
        for session_id in session_ids:
            entry = self._entries.setdefault(session_id, _Entry())
            entry.due_at = min(entry.due_at, _next_beat(now, _POLL_SECONDS))


def _next_beat(after: float, period: float) -> float:
    """Sessions that are due on the same beat share one look."""
    return (after // period + 1) * period
