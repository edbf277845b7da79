from django.utils.translation import gettext_lazy as _

from rabisite.runtime import cleaning, options
from rabisite.runtime.options import Between, OneOf, Option


def _address(text: str) -> str:
    text = cleaning.address(text)
    scheme, _separator, rest = text.partition("://") if "://" in text else ("https", "", text)
    authority, slash, path = rest.partition("/")
    return text and cleaning.origin(f"{scheme}://{authority}") + slash + path


URL = Option(
    "webhook_url",
    "",
    _address,
    _("Webhook address"),
    _("It hears of what needs you, and of tasks and long turns that have ended, with a title and a link."),
    owner_only=True,
    field="secret",
)
FORMAT = Option(
    "webhook_format", "json", OneOf({"ntfy": "ntfy", "slack": "Slack", "json": "JSON"}), _("Format"), owner_only=True
)
LANGUAGE = Option(
    "webhook_language", "en", OneOf({"en": "English", "zh": "简体中文"}), _("Written in"), owner_only=True
)
TIMEOUT_SECONDS = 10  # for one attempt

LONG_TURN = Option(
    "long_turn_seconds",
    180,
    Between(1, 86_400),
    _("A long turn lasts at least (seconds)"),
    _("You are told when such a turn ends, unless you are looking at its session."),
)
ABSENCE = Option(
    "absence_minutes",
    5,
    Between(1, 1440),
    _("An absence lasts at least (minutes)"),
    _("When you come back after that, the home page says what has ended meanwhile."),
)

options.register(options.Section("notifications", _("Notifications"), [LONG_TURN, ABSENCE], 15))
options.register(options.Section("webhook", _("Webhook"), [URL, FORMAT, LANGUAGE], 15, lead="plans/webhook.html"))
