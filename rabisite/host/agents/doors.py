"""The moment in which a hook waits for its answer, and so a prompt can be handed to its session."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterator
from typing import Any

from rabisite.host.errors import Fault, HostError
from rabisite.runtime import tasks

_open: dict[str, "Door"] = {}


class Door:
    def __init__(self) -> None:
        self.prompts: dict[str, str] = {}  # texts by id
        self._arrived = asyncio.Event()

    async def admit(self, sending: Coroutine[Any, Any, Any]) -> bool:
        """Start a send, and wait until its prompt is in or it has ended without. It goes on to await the receipt."""
        self._arrived.clear()
        await tasks.race(asyncio.shield(tasks.spawn(sending)), self._arrived.wait())
        return self._arrived.is_set()

    def put(self, prompt_id: str, text: str) -> None:
        self.prompts[prompt_id] = text
        self._arrived.set()


@contextlib.contextmanager
def opened(session_id: str) -> Iterator[Door]:
    door = _open[session_id] = Door()
    try:
        yield door
    finally:
        if _open.get(session_id) is door:
            del _open[session_id]


def of(session_id: str) -> Door:
    if session_id not in _open:
        raise HostError(Fault.ASLEEP)
    return _open[session_id]
