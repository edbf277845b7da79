"""The moment in which a hook waits for its answer, and so a message can be handed to its session."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from rabisite.runtime import tasks
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.hooks.kinds import HOOK_TEXT_LIMIT

_open: dict[str, "HookReply"] = {}


class HookReply:
    def __init__(self, measure: Callable[[str], int]) -> None:
        self.messages: dict[str, str] = {}  # texts by delivery id
        self._measure = measure
        self._arrived = asyncio.Event()

    async def admit(self, sending: Coroutine[Any, Any, Any]) -> bool:
        """Start a send, and wait until its message is in the answer or it has failed. It then awaits confirmation."""
        self._arrived.clear()
        await tasks.race(asyncio.shield(tasks.spawn(sending)), self._arrived.wait())
        return self._arrived.is_set()

    def text(self, *more: str) -> str:
        return "\n\n".join(filter(None, [*self.messages.values(), *more]))

    def has_room_for(self, text: str) -> bool:
        return self._measure(self.text(text)) <= HOOK_TEXT_LIMIT

    def put(self, delivery_id: str, text: str, *, has_another_way: bool) -> None:
        """A message goes in whole or not at all. One that does not fit beside the others waits for the next hook."""
        if not self.has_room_for(text):
            raise AgentError(Fault.ASLEEP if self.messages or has_another_way else Fault.TOO_LONG)
        self.messages[delivery_id] = text
        self._arrived.set()


@contextlib.contextmanager
def opened(session_id: str, measure: Callable[[str], int]) -> Iterator[HookReply]:
    reply = _open[session_id] = HookReply(measure)
    try:
        yield reply
    finally:
        if _open.get(session_id) is reply:
            del _open[session_id]


def of(session_id: str) -> HookReply | None:
    return _open.get(session_id)
