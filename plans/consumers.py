"""The WebSocket of pages. A page says what it shows, and is told when to fetch it again."""

import asyncio
import time
from contextlib import nullcontext

import msgspec

from plans import config, topics
from plans.cache import polling
from rabisite.access import callers
from rabisite.runtime import health, live
from rabisite.runtime.sockets import LeanConsumer

HEARTBEAT_SECONDS = 15

_MESSAGE_LIMIT = 16_384
_BAD_MESSAGE = 4400
_AT_ONCE = 2
_FOR_EVERY_PAGE = (topics.STATE, topics.HOSTS, health.CHANGED)


class Watch(msgspec.Struct, frozen=True):
    watch: tuple[live.Topic, ...]
    # A hidden tab that only keeps its title current. It hears of changes, and causes no polling.
    passive: bool = False
    # A page with several regions is told which topics changed, and fetches only the regions that show them.
    named: bool = False


class PageConsumer(LeanConsumer):
    _relay: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        # A browser that has named a protocol hangs up unless it is confirmed.
        await self.accept(callers.SOCKET_PROTOCOL if self.scope.get("subprotocols") else None)
        self._watch(Watch((topics.ANY_PLAN, topics.ANY_SESSION)), announce=False)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        try:
            request = msgspec.json.decode((text_data or "")[:_MESSAGE_LIMIT], type=Watch)
        except msgspec.DecodeError:
            await self.close(_BAD_MESSAGE, 'Expected {"watch": [[...], ...]} of at most 16 KiB.')
        else:
            self._watch(request, announce=True)

    def _watch(self, request: Watch, *, announce: bool) -> None:
        self.ended()
        self._relay = asyncio.create_task(self._pass_on(request, announce))

    def ended(self) -> None:
        if self._relay:
            self._relay.cancel()

    async def _pass_on(self, request: Watch, announce: bool) -> None:
        plans = [(topic[1], topic[2]) for topic in request.watch if len(topic) == 3 and topic[0] == "detail"]
        looking = nullcontext() if request.passive else polling.looking(plans, at_list=topics.LISTING in request.watch)
        with live.Subscription(*_FOR_EVERY_PAGE, *request.watch) as changes, looking:
            # The page missed any change between being drawn and connecting, so have it fetch again.
            if announce:
                await self.send('{"type":"watching"}')
            paced_until = 0.0
            while True:
                changed = await changes.take(HEARTBEAT_SECONDS)
                await self.send(_message_for(changed, request))
                # One write makes a few notices in a row. Those pass at once, and only a longer run is slowed down.
                delay, now = config.seconds(config.EVENT_DELAY), time.monotonic()
                paced_until = max(paced_until, now) + delay
                await asyncio.sleep(max(0, paced_until - now - _AT_ONCE * delay))


def _message_for(changed: list[live.Topic], request: Watch) -> str:
    if not changed:
        return '{"type":"alive"}'
    if not request.named or not set(changed).isdisjoint(_FOR_EVERY_PAGE):
        return '{"type":"changed"}'
    # Only the page's own words go back, so it learns no id that it did not name.
    covering = {key for topic in changed for key in (topic, topic[:1])}
    topics_hit = [each for each in request.watch if each in covering]
    return msgspec.json.encode({"type": "changed", "topics": topics_hit}).decode()
