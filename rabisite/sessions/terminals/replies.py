"""The moment in which a hook waits for its answer, and so a message can be handed to its session."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from rabisite.runtime import tasks
from rabisite.sessions.errors import AgentError, Fault

_open: dict[str, "HookReply"] = {}


class HookReply:
    def __init__(self, fits: Callable[[str], bool]) -> None:
        self.messages: dict[str, str] = {}  # texts by delivery id
        self._fits = fits
        self._arrived = asyncio.Event()

    async def admit(self, sending: Coroutine[Any, Any, Any]) -> bool:
        """Start a send, and wait until its message is in the answer or it has failed. It then awaits confirmation."""
        self._arrived.clear()
        await tasks.race(asyncio.shield(tasks.spawn(sending)), self._arrived.wait())
        return self._arrived.is_set()

    def text(self, *more: str) -> str:
        return "\n\n".join(filter(None, [*self.messages.values(), *more]))

    def has_room_for(self, text: str) -> bool:
        return self._fits(self.text(text))

    def put(self, delivery_id: str, text: str) -> None:
        """A message goes in whole or not at all. One that does not fit beside the others waits for the next hook."""
        if not self.has_room_for(text):
            if self.messages:
                raise AgentError(Fault.ASLEEP)
            raise AgentError(Fault.TOO_LONG)
        self.messages[delivery_id] = text
        self._arrived.set()


@contextlib.contextmanager
def opened(session_id: str, fits: Callable[[str], bool]) -> Iterator[HookReply]:
    reply = _open[session_id] = HookReply(fits)
    try:
        yield reply
    finally:
        if _open.get(session_id) is reply:
            del _open[session_id]


def of(session_id: str) -> HookReply | None:
    return _open.get(session_id)
