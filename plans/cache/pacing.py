"""When to act on events, and when to try again. Pure: every method is given the time, in seconds."""

from dataclasses import dataclass

FIRST_PATIENCE, LONGEST_PATIENCE = 2.0, 30.0
ECHO_WINDOW, LONGEST_HOLD = 1.0, 15.0


@dataclass
class Pacer:
    """Gathers events until they pause, and slows down for a Manager that answers reads with events.

    A flood that never pauses is acted on after `patience`, which doubles for as long as it lasts.
    """

    delay: float
    first: float | None = None
    last: float = 0
    patience: float = FIRST_PATIENCE
    idle_rounds: int = 0
    rested_at: float = float("-inf")

    def note(self, now: float) -> None:
        if self.first is None:
            self.first = now
            if now - self.rested_at > ECHO_WINDOW:
                self.idle_rounds = 0
        self.last = now

    @property
    def due(self) -> float | None:
        if self.first is None:
            return None
        # One round that finds nothing is ordinary: a write can cause several events.
        hold = min(LONGEST_HOLD, 0.25 * 2 ** min(self.idle_rounds, 10)) if self.idle_rounds > 1 else 0
        return max(min(self.last + self.delay, self.first + self.patience), self.rested_at + hold)

    def begin(self, now: float) -> None:
        flooding = now - self.last < self.delay
        self.patience = min(LONGEST_PATIENCE, self.patience * 2) if flooding else FIRST_PATIENCE
        self.first = None
        self.rested_at = float("inf")  # Events that arrive during the round may be caused by its reads.

    @property
    def in_round(self) -> bool:
        return self.rested_at == float("inf")

    def end(self, now: float, *, found_changes: bool) -> None:
        self.idle_rounds = 0 if found_changes else self.idle_rounds + 1
        self.rested_at = now


@dataclass
class Backoff:
    longest: float
    failures: int = 0
    failed_at: float = 0

    def fail(self, now: float) -> None:
        self.failures += 1
        self.failed_at = now

    def reset(self) -> None:
        self.failures = 0

    def due(self, at_most: float = float("inf")) -> float | None:
        if not self.failures:
            return None
        return self.failed_at + min(0.5 * 2 ** min(self.failures, 20), self.longest, at_most)
