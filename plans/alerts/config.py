from django.utils.translation import gettext_lazy as _

from rabisite.runtime import cleaning, options
from rabisite.runtime.options import OneOf, Option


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
    _("It hears of each request, stalled plan and uncertain send, with a title and a link."),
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

options.register(options.Section("webhook", _("Webhook"), [URL, FORMAT, LANGUAGE], 15, lead="plans/webhook.html"))
