"""Who is sent the news: the webhook, and each browser that has asked for push."""

import asyncio
import html
from dataclasses import dataclass
from typing import Any

import httpx

from plans.alerts import attention, config
from plans.alerts.news import News
from plans.alerts.wording import Line, Notification
from plans.inbox import needs
from rabisite.access import push
from rabisite.access.models import PushSubscription
from rabisite.manager import key_of
from rabisite.runtime import address, outbound


class WebhookReceiver:
    name = "webhook"
    person = attention.OWNER
    is_push = False
    is_owners = False  # Its service can read it, and so can a team's channel.

    @property
    def language(self) -> str:
        return config.LANGUAGE.get()

    def wants(self, news: News) -> bool:
        return True

    def key_for(self, source: str, news: News) -> str:
        return key_of(source, *news.identity)

    async def send(self, source: str, key: str, notification: Notification) -> str:
        """Why it failed, without the address, which is a secret. Empty if the webhook took it."""
        items = [_fields(self.key_for(source, each.news), each.news.kind, each) for each in notification.lines]
        request = _webhook_request(_fields(key, items[0]["kind"], notification) | {"items": items})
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
    person: str
    is_owners: bool
    is_push = True

    @property
    def name(self) -> str:
        return f"push {self.subscription.pk}"

    @property
    def language(self) -> str:
        return self.subscription.language

    def wants(self, news: News) -> bool:
        """A need that was there before it asked is on the page in front of its user."""
        if isinstance(news.about, needs.Item) and news.about.since:
            return news.about.since >= self.subscription.created_at
        return True

    def key_for(self, source: str, news: News) -> str:
        return key_of(source, *news.identity, self.subscription.pk)

    async def send(self, source: str, key: str, notification: Notification) -> str:
        return await push.send(self.subscription, notification.for_a_browser)


Receiver = WebhookReceiver | PushReceiver


def every() -> list[Receiver]:
    found: list[Receiver] = []
    if config.URL.get():
        found.append(WebhookReceiver())
    for subscription in push.subscriptions():
        if user := push.user_of(subscription):
            person = attention.person_named(user.get_username(), is_owner=user.is_superuser)
            found.append(PushReceiver(subscription, person, user.is_superuser))
    return found


def _fields(key: str, kind: str, words: Line | Notification) -> dict[str, Any]:
    url = (address.public() or address.own()) + words.path
    return {"id": key, "kind": kind, "heading": words.heading, "title": words.title, "url": url}


def _webhook_request(message: dict[str, Any]) -> dict[str, Any]:
    line, url = f"{message['heading']}: {message['title']}", message["url"]
    match config.FORMAT.get():
        case "ntfy":
            return {"content": f"{line}\n{url}".encode(), "headers": {"Title": "rabisite", "Click": url}}
        case "slack":  # Escaped, a title can neither ping a channel nor disguise a link.
            return {"json": {"text": f"<{html.escape(url, quote=False)}|{html.escape(line, quote=False)}>"}}
    return {"json": message}
