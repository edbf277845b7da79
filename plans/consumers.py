"""The WebSocket of pages. A page says what it shows, and is told when to fetch it again."""

import asyncio
from contextlib import nullcontext
from typing import Any

import msgspec
from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer

from plans import config, topics
from plans.cache import attention
from rabisite.runtime import live

HEARTBEAT_SECONDS = 15

_MESSAGE_LIMIT = 16_384
_BAD_MESSAGE = 4400


class Watch(msgspec.Struct, frozen=True):
    watch: tuple[live.Topic, ...]
    # A hidden tab that only keeps its title current. It hears of changes, and causes no polling.
    passive: bool = False


class PageConsumer(AsyncWebsocketConsumer):
    # No channel of its own: the process is the one member of the layer, and fans out (`runtime.live`).
    channel_layer_alias = "none"
    _relay: asyncio.Task[None] | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._stop()

    async def dispatch(self, message: Any) -> None:
        # Channels would first wait for the one thread that all consumers share; this one has no queries.
        await getattr(self, message["type"].replace(".", "_"))(message)

    async def websocket_disconnect(self, message: Any) -> None:
        raise StopConsumer

    async def connect(self) -> None:
        await self.accept()
        self._watch(Watch((topics.ANY_PLAN, topics.ANY_SESSION)), announce=False)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            wish = msgspec.json.decode((text_data or "")[:_MESSAGE_LIMIT], type=Watch)
        except msgspec.DecodeError:
            await self.close(_BAD_MESSAGE, 'Expected {"watch": [[...], ...]} of at most 16 KiB.')
        else:
            self._watch(wish, announce=True)

    def _watch(self, wish: Watch, *, announce: bool) -> None:
        self._stop()
        self._relay = asyncio.create_task(self._pass_on(wish, announce))

    def _stop(self) -> None:
        if self._relay:
            self._relay.cancel()

    async def _pass_on(self, wish: Watch, announce: bool) -> None:
        plans = [(topic[1], topic[2]) for topic in wish.watch if len(topic) == 3 and topic[0] == "detail"]
        looking = nullcontext() if wish.passive else attention.looking(plans, at_list=topics.LISTING in wish.watch)
        with live.Subscription(topics.STATE, *wish.watch) as changes, looking:
            if announce:  # Whatever changed between drawing the page and now was not heard.
                await self.send('{"type":"watching"}')
            while True:
                changed = await changes.take(HEARTBEAT_SECONDS)
                await self.send('{"type":"changed"}' if changed else '{"type":"alive"}')
                await asyncio.sleep(config.seconds(config.EVENT_DELAY))
