"""Each agent's usage windows, as the header and the Usage page show them."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.utils.translation import gettext as _

from rabisite.runtime import paths
from rabisite.sessions import limit_words, metering
from rabisite.sessions.allowances import Allowance, Reading, Refusal
from rabisite.sessions.models import Host

_NEARLY_FULL = 80  # percent


@dataclass(frozen=True)
class Meter:
    window: str
    percent: int | None  # None if that is unknown
    resets_at: datetime | None
    at: datetime  # of its report
    is_limited: bool = False

    @property
    def tone(self) -> str:
        if self.is_limited:
            return "bad"
        if self.percent is not None and self.percent >= _NEARLY_FULL:
            return "warn"
        return ""


@dataclass(frozen=True)
class AgentMeters:
    name: str
    meters: list[Meter]

    @property
    def fullest(self) -> Meter | None:
        """Of two limits, the one that lasts longer. None if nothing is known now."""
        if limited := [each for each in self.meters if each.is_limited]:
            return max(limited, key=lambda each: each.resets_at or each.at)
        known = [each for each in self.meters if each.percent is not None]
        return max(known, key=lambda each: each.percent or 0, default=None)


def every(now: datetime) -> list[AgentMeters]:
    """Those that are at a limit come first, since a narrow header drops the last."""
    measured = [(host, meters) for host in metering.measured_hosts() if (meters := _meters_of(host.allowance, now))]
    namesakes = Counter(_name_of(host) for host, _meters in measured)
    found = []
    for host, meters in measured:
        name = _name_of(host)
        if namesakes[name] > 1 and host.home:
            name += f" ({paths.workspace_name(host.home)})"
        found.append(AgentMeters(name, meters))
    return sorted(found, key=lambda each: (not any(meter.is_limited for meter in each.meters), each.name))


def _name_of(host: Host) -> str:
    if host.is_here:
        return host.agent_name
    return f"{host.agent_name} @{host.machine}"


def _meters_of(allowance: Allowance, now: datetime) -> list[Meter]:
    refusals = [each for each in allowance.refusals if each.until > now]
    meters = []
    for reading in allowance.readings:
        if refusal := next((each for each in refusals if _is_about(each, reading)), None):
            refusals.remove(refusal)
            meters.append(Meter(_window_of(reading), 100, refusal.until, refusal.at, is_limited=True))
        else:
            resets_at = reading.resets_at if now < reading.lapses_at else None
            meters.append(Meter(_window_of(reading), reading.percent_at(now), resets_at, reading.at))
    # An agent may give the time of a limit, and not say which window it is.
    unnamed = [Meter(each.scope or _("limit"), 100, each.until, each.at, is_limited=True) for each in refusals]
    return meters + unnamed


def _is_about(refusal: Refusal, reading: Reading) -> bool:
    return refusal.scope == reading.scope and reading.resets_about(refusal.until)


def _window_of(reading: Reading) -> str:
    return f"{reading.scope} {limit_words.length_of(reading.minutes)}".strip()
