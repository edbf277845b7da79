from typing import Any

from channels.exceptions import StopConsumer
from channels.generic.websocket import AsyncWebsocketConsumer


class LeanConsumer(AsyncWebsocketConsumer):
    """A WebSocket consumer that needs no shared thread, and whose `ended` runs however the socket closes."""

    # No channel of its own: the process is the one member of the layer, and fans out (`live`).
    channel_layer_alias = "none"

    def ended(self) -> None:
        raise NotImplementedError

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self.ended()

    async def dispatch(self, message: Any) -> None:
        # Channels would first wait for the one thread that all consumers share; queries here go through `db`.
        await getattr(self, message["type"].replace(".", "_"))(message)

    async def websocket_disconnect(self, message: Any) -> None:
        raise StopConsumer
