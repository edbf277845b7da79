"""Who is told of what needs the user: the webhook, and each browser that has asked for push."""

import asyncio
import html
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import httpx
from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from plans.alerts import config
from plans.inbox import needs
from plans.models import Need
from rabisite.access import push
from rabisite.access.models import PushSubscription
from rabisite.manager import key_of
from rabisite.runtime import address, outbound, preferences

HEADINGS = {
    Need.STALLED: _("A plan has stalled"),
    Need.UNCERTAIN: _("A send is uncertain"),
}

_TITLE_LIMIT = 200


class WebhookReceiver:
    is_push = False
    is_owners = False  # Its service can read it, and so can a team's channel.

    def wants(self, item: needs.Item) -> bool:
        return True

    def key_for(self, source: str, item: needs.Item) -> str:
        return key_of(source, item.key, item.version)

    async def send(self, source: str, item: needs.Item) -> str:
        """Why it failed, without the address, which is a secret. Empty if the webhook took it."""
        heading, title, path = _words_for(item, config.LANGUAGE.get())
        url = (address.public() or address.own()) + path
        key = self.key_for(source, item)
        request = _webhook_request({"id": key, "kind": item.kind.value, "heading": heading, "title": title, "url": url})
        request["headers"] = {"Idempotency-Key": key, **request.get("headers", {})}
        try:
            async with (
                asyncio.timeout(config.TIMEOUT_SECONDS),
                await outbound.client_for(config.URL.get()) as client,
                client.stream("POST", config.URL.get(), **request) as response,
            ):
                return "" if response.is_success else f"HTTP {response.status_code}"
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL) as error:
            return type(error).__name__


@dataclass(frozen=True)
class PushReceiver:
    subscription: PushSubscription
    is_owners: bool
    is_push = True

    def wants(self, item: needs.Item) -> bool:
        """What was there before it asked is on the page in front of its user."""
        return item.since is None or item.since >= self.subscription.created_at

    def key_for(self, source: str, item: needs.Item) -> str:
        return key_of(source, item.key, item.version, self.subscription.pk)

    async def send(self, source: str, item: needs.Item) -> str:
        heading, title, path = _words_for(item, self.subscription.language)
        tag = item.key if item.plan_pk else item.key + item.version  # as an open page names it
        message = {"heading": heading, "title": title, "url": path, "tag": tag}
        return await push.send(self.subscription, message)


Receiver = WebhookReceiver | PushReceiver


def every() -> list[Receiver]:
    browsers = [PushReceiver(each, push.is_owners(each)) for each in push.subscriptions()]
    return [WebhookReceiver(), *browsers] if config.URL.get() else [*browsers]


def _words_for(item: needs.Item, language: str) -> tuple[str, str, str]:
    """A heading, a title, and the path of its page."""
    with translation.override(preferences.language_of(language)):
        heading = str(HEADINGS.get(item.kind) or item.heading)
    return heading, " ".join(item.title[:_TITLE_LIMIT].split()), f"{reverse(item.route)}?{urlencode(item.query)}"


def _webhook_request(message: dict[str, str]) -> dict[str, Any]:
    line, url = f"{message['heading']}: {message['title']}", message["url"]
    match config.FORMAT.get():
        case "ntfy":
            return {"content": f"{line}\n{url}".encode(), "headers": {"Title": "rabisite", "Click": url}}
        case "slack":  # Escaped, a title can neither ping a channel nor disguise a link.
            return {"json": {"text": f"<{html.escape(url, quote=False)}|{html.escape(line, quote=False)}>"}}
    return {"json": message}
