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

options.register(
    options.Section(
        "cache", _("Plan cache"), [CACHE_AGE, SCAN_BUDGET, PAGE_BUDGET, EVENT_DELAY, POLL_INTERVAL], order=30
    )
)


def seconds(option: Option[int]) -> float:
    return option.get() / 1000
