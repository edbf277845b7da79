"""A circuit breaker, so that a session does not wait at every step for a Manager that has stopped answering it."""

import asyncio
import contextlib

from rabisite import manager
from rabisite.manager import ManagerError
from rabisite.runtime import tasks

_FIRST_PAUSE, _LONGEST_PAUSE = 2, 60

_probes: tasks.Shared[None] = tasks.Shared()
_tripped: dict[str, set[str]] = {}  # For each Manager, who has waited for it in vain.
# It grows while the Manager answers probes and then hangs again.
_pause: float = _FIRST_PAUSE


def is_tripped(caller: str) -> bool:
    """The caller is a session, or for skills a folder. One caller's timeout says nothing about the others."""
    return caller in _tripped.get(manager.config.target().key, ())


def trip(caller: str) -> None:
    target = manager.config.target().key
    _tripped.setdefault(target, set()).add(caller)
    _probes.run(target, lambda: _probe(target))


def note_answer() -> None:
    global _pause
    _pause = _FIRST_PAUSE


async def _probe(target: str) -> None:
    global _pause
    pause, _pause = _pause, min(2 * _pause, _LONGEST_PAUSE)
    try:
        while manager.config.target().key == target:
            await asyncio.sleep(pause)
            with contextlib.suppress(ManagerError):
                await manager.open_api()
                return
    finally:
        _tripped.pop(target, None)
