"""What is known of the usage windows of an agent's account, and how new reports change that. Pure."""

import math
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import msgspec

from rabisite.runtime.strings import Json
from rabisite.sessions.gauges import Gauges, Window

SCOPE_LIMIT = 100

_MOST_WINDOWS = 12
_LONGEST_MINUTES = 366 * 24 * 60
# Some agents give a reset as so many seconds from now, so its time wavers.
_SAME_RESET = timedelta(minutes=2)
# A reading that says nothing new is stored this seldom.
_FRESH_FOR = timedelta(minutes=5)


@dataclass(frozen=True)
class Reading:
    """The latest report of one window."""

    minutes: int
    scope: str
    percent: int | None
    resets_at: datetime | None
    at: datetime

    @property
    def lapses_at(self) -> datetime:
        return self.resets_at or self.at + timedelta(minutes=self.minutes)

    def percent_at(self, now: datetime) -> int | None:
        """After the reset, use elsewhere may have begun to fill the next window."""
        if now >= self.lapses_at:
            return None
        return self.percent

    def resets_about(self, moment: datetime | None) -> bool:
        if self.resets_at is None or moment is None:
            return self.resets_at == moment
        return abs(self.resets_at - moment) <= _SAME_RESET


@dataclass(frozen=True)
class Refusal:
    """A turn has ended at a limit, so others would too."""

    scope: str
    until: datetime
    at: datetime

    def covers(self, model: str) -> bool:
        """An agent may name the same model by its family and by its whole id."""
        scope, model = self.scope.casefold(), model.casefold()
        return scope in model or (bool(model) and model in scope)


@dataclass(frozen=True)
class Allowance:
    readings: tuple[Reading, ...] = ()
    refusals: tuple[Refusal, ...] = ()

    def limited_until(self, model: str, now: datetime) -> datetime | None:
        """Without a `model`, only a limit on all models counts."""
        return max((each.until for each in self.refusals if each.until > now and each.covers(model)), default=None)

    def changes_at(self, now: datetime) -> datetime | None:
        """When the clock alone next changes what is known."""
        moments = [each.lapses_at for each in self.readings] + [each.until for each in self.refusals]
        return min((each for each in moments if each > now), default=None)

    def with_gauges(self, gauges: Gauges, now: datetime) -> "Allowance":
        found = self
        for window in gauges.windows:
            if 0 < window.minutes <= _LONGEST_MINUTES:
                found = found._with_reading(_reading_of(window, min(gauges.at, now)), now)
        return found

    def with_refusal(self, new: Refusal) -> "Allowance":
        if any(each.scope == new.scope and each.at > new.at for each in self.refusals):
            return self
        others = [each for each in self.refusals if each.scope != new.scope and each.until > new.at]
        return replace(self, refusals=(*others, new)[-_MOST_WINDOWS:])

    def with_success(self, at: datetime) -> "Allowance":
        """A model has answered. Which one is not known, so a limit on one model stands."""
        return replace(self, refusals=tuple(each for each in self.refusals if each.scope or each.at >= at))

    def _with_reading(self, new: Reading, now: datetime) -> "Allowance":
        old = next((each for each in self.readings if (each.minutes, each.scope) == (new.minutes, new.scope)), None)
        refusals = self.refusals
        if old:
            if new.at < old.at <= now:  # One from the future was stored before the clock was set back.
                return self
            new = _completed(new, old)
            if _says_the_same(new, old) and abs(new.at - old.at) < _FRESH_FOR:
                return self
            refusals = tuple(each for each in refusals if not _is_lifted(each, old, new))
        readings = [each for each in self.readings if each is not old][-(_MOST_WINDOWS - 1) :]
        return Allowance(tuple(sorted([*readings, new], key=lambda each: (each.scope, each.minutes))), refusals)


def load(stored: Json) -> Allowance:
    return msgspec.convert(stored, Allowance)


def dump(allowance: Allowance) -> Json:
    stored: Json = msgspec.json.decode(msgspec.json.encode(allowance))
    return stored


def is_news(before: Allowance, after: Allowance) -> bool:
    """Whether a page would show other figures."""
    if len(before.readings) != len(after.readings):
        return True
    return not all(map(_says_the_same, before.readings, after.readings))


def whole_percent(percent: float | None) -> int | None:
    """Rounded down, so that only what is used up reads 100."""
    if percent is None or not math.isfinite(percent):
        return None
    return min(max(int(round(percent, 6)), 0), 100)  # 0.29 * 100 is a hair below 29.


def _reading_of(window: Window, at: datetime) -> Reading:
    return Reading(window.minutes, window.scope[:SCOPE_LIMIT], whole_percent(window.used_percent), window.resets_at, at)


def _completed(new: Reading, old: Reading) -> Reading:
    """What a report leaves out stands, for as long as the window is the same."""
    if new.resets_at is None and old.resets_at and old.resets_at > new.at:
        new = replace(new, resets_at=old.resets_at)
    if new.percent is None and new.resets_at and old.resets_about(new.resets_at):
        new = replace(new, percent=old.percent)
    return new


def _says_the_same(one: Reading, other: Reading) -> bool:
    is_same_window = (one.minutes, one.scope) == (other.minutes, other.scope)
    return is_same_window and one.percent == other.percent and one.resets_about(other.resets_at)


def _is_lifted(refusal: Refusal, old: Reading, new: Reading) -> bool:
    """A figure below 100 is not enough: beside a refusal, an agent may repeat the last one that it had."""
    is_its_window = old.scope == refusal.scope and old.resets_about(refusal.until)
    has_room = new.percent is not None and new.percent < 100
    has_begun_anew = old.percent == 100 or not new.resets_about(refusal.until)
    return is_its_window and new.at > refusal.at and has_room and has_begun_anew
