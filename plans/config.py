from django.utils.translation import gettext_lazy as _

from rabisite.runtime import options
from rabisite.runtime.options import Between, Option

CACHE_AGE = Option(
    "cache_age_ms",
    60_000,
    Between(1000, 3_600_000),
    _("Cache age (ms)"),
    _("When someone looks at a cache older than this, it is checked against the Manager."),
)
SCAN_BUDGET = Option(
    "scan_timeout_ms",
    120_000,
    Between(1000, 1_800_000),
    _("Scan budget (ms)"),
    _("The time for reading all the plans of one persona."),
)
PAGE_BUDGET = Option(
    "scan_max_pages",
    120,
    Between(1, 2000),
    _("Page budget"),
    _("Pages of 250 plans, for each persona."),
)
EVENT_DELAY = Option(
    "event_delay_ms",
    200,
    Between(10, 5000),
    _("Event delay (ms)"),
    _("Events that come closer together than this are handled as one."),
)
POLL_INTERVAL = Option(
    "poll_interval_ms",
    5000,
    Between(200, 600_000),
    _("Poll interval (ms)"),
    _("How often open pages ask for what sends no events, such as persona bindings."),
)
SNOOZE = Option("snooze_minutes", 240, Between(1, 20_160), _("Snooze (minutes)"))
PATIENCE = Option(
    "answer_patience_minutes",
    30,
    Between(1, 20_160),
    _("Wait for the agent (minutes)"),
    _("An answered request returns to the list if the agent has not reacted by then."),
)

_CACHE = [CACHE_AGE, SCAN_BUDGET, PAGE_BUDGET, EVENT_DELAY, POLL_INTERVAL]
options.register(options.Section("needs", _("What needs you"), [SNOOZE, PATIENCE], order=15))
options.register(options.Section("cache", _("Plan cache"), _CACHE, order=30, is_for_rabi_or_dsh=True))


def seconds(option: Option[int]) -> float:
    return option.get() / 1000
