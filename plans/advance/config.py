from django.utils.translation import gettext_lazy as _

from rabisite.runtime import options
from rabisite.runtime.options import Between, Option

TURNS = Option("advance_max_turns", 3, Between(1, 100), _("Automatic turns at once"))
FAILURES = Option(
    "advance_max_failures",
    3,
    Between(1, 100),
    _("Failed turns in a row"),
    _("Then automation pauses until you resume it."),
)
STALL = Option(
    "advance_stall_sends",
    3,
    Between(1, 20),
    _("Sends without a change"),
    _("Then the plan gets no more until it changes, or you resume it."),
)

options.register(options.Section("advance", _("Rules"), [TURNS, FAILURES, STALL], order=15))
