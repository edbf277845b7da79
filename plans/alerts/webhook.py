"""One message to the webhook."""

import asyncio
import html
from dataclasses import dataclass
from typing import Any

import httpx
import msgspec

from plans.alerts import config
from rabisite.runtime import outbound


@dataclass(frozen=True)
class WebhookMessage:
    id: str
    kind: str
    heading: str
    title: str
    url: str


async def send(message: WebhookMessage) -> str:
    """Why it failed, without the address, which is a secret. Empty if the webhook took it."""
    try:
        async with asyncio.timeout(config.TIMEOUT_SECONDS), await outbound.client_for(config.URL.get()) as client:
            request = _request(message, config.FORMAT.get())
            request["headers"] = {"Idempotency-Key": message.id, **request.get("headers", {})}
            async with client.stream("POST", config.URL.get(), **request) as response:
                return "" if response.is_success else f"HTTP {response.status_code}"
    except (TimeoutError, httpx.HTTPError, httpx.InvalidURL) as error:
        return type(error).__name__


def _request(message: WebhookMessage, kind: str) -> dict[str, Any]:
    line = f"{message.heading}: {message.title}"
    if kind == "ntfy":
        return {"content": f"{line}\n{message.url}".encode(), "headers": {"Title": "rabisite", "Click": message.url}}
    if kind == "slack":  # Escaped, a title can neither ping a channel nor disguise a link.
        return {"json": {"text": f"<{html.escape(message.url, quote=False)}|{html.escape(line, quote=False)}>"}}
    return {"json": msgspec.to_builtins(message)}
