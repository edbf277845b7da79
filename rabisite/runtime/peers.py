"""The site's processes among themselves, over the channel layer: notices for all, and questions to one.

Each process is the layer's one member, since a channel for each page would make every broadcast quadratic.
"""

import asyncio
import contextlib
import itertools
import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec
from channels.layers import channel_layers

from rabisite.runtime import leases, live, tasks, versions
from rabisite.runtime.offloading import in_thread

Handler = Callable[[Any], Awaitable[Any]]

logger = logging.getLogger(__name__)

_GROUP = "rabisite"
_PULSE_SECONDS, _SILENCE_SECONDS, _RETRY_SECONDS = 2, 10, 1

_handlers: dict[str, Handler] = {}
_awaited: dict[str, asyncio.Future[Any]] = {}
_answering: dict[str, asyncio.Task[None]] = {}
_numbers = itertools.count()
_layer: Any = None


class PeerUnreachable(Exception):
    """The question was not sent."""


def answer(name: str, handler: Handler) -> None:
    _handlers[name] = handler


async def ask(process: str, name: str, data: object, seconds: float) -> Any:
    """What that process's handler returns. After a `TimeoutError`, it may or may not have run."""
    if _layer is None:
        raise PeerUnreachable
    key = uuid.uuid4().hex
    reply = _awaited[key] = asyncio.get_running_loop().create_future()
    try:
        async with asyncio.timeout(seconds):
            await _send(process, type="question", key=key, name=name, data=data, until=time.time() + seconds)
            return await reply
    finally:
        del _awaited[key]
        if reply.cancelled():
            tasks.spawn(_send(process, type="withdrawal", key=key))


async def relay_notices() -> None:
    """Carry notices between processes. While Redis is down each works alone, and all catch up afterwards."""
    global _layer
    was_lost = False
    while True:
        layer: Any = channel_layers.make_backend("default")
        try:
            await layer.group_add(_GROUP, _channel(leases.PROCESS))
            _layer = layer
            if was_lost:
                live.catch_up()
            was_lost = False
            await tasks.race(_announce(layer), _listen(layer))
        except Exception as error:  # Redis's client has errors of its own, and may not be installed.
            if not was_lost:
                logger.warning("Redis cannot be reached (%s). Pages may lag until it is back.", type(error).__name__)
            was_lost = True
        finally:
            _layer = None
            with contextlib.suppress(Exception):
                await layer.close_pools()
        await asyncio.sleep(_RETRY_SECONDS)


async def _announce(layer: Any) -> None:
    """Send numbered notices, empty ones too, so that other processes can detect a gap."""
    joined_at = time.monotonic()
    while True:
        topics = await live.outbox().take(_PULSE_SECONDS)
        if topics and leases.is_alone():
            versions.settle()
        elif topics:  # Another process must find the versions gone when it hears of these.
            await in_thread(versions.settle)
        message = {"type": "notices", "from": leases.PROCESS, "number": next(_numbers), "topics": topics}
        if time.monotonic() - joined_at >= _PULSE_SECONDS:  # A Redis that has restarted has forgotten its groups.
            await layer.group_add(_GROUP, _channel(leases.PROCESS))
            joined_at = time.monotonic()
        await layer.group_send(_GROUP, {"body": msgspec.json.encode(message)})


async def _listen(layer: Any) -> None:
    last_numbers: dict[str, int] = {}
    while True:
        async with asyncio.timeout(None if leases.is_alone() else _SILENCE_SECONDS):
            message = msgspec.json.decode((await layer.receive(_channel(leases.PROCESS)))["body"])
        sender, key = message["from"], message.get("key", "")
        match message["type"]:
            case "notices" if sender != leases.PROCESS:
                if message["number"] != last_numbers.get(sender, -1) + 1:
                    live.catch_up()
                last_numbers[sender] = message["number"]
                live.fan_out(message["topics"])
            case "question" if time.time() < message["until"]:
                _answering[key] = tasks.spawn(_reply(sender, key, _handlers[message["name"]](message["data"])))
            case "reply" if key in _awaited and not _awaited[key].done():
                _awaited[key].set_result(message["data"])
            case "withdrawal" if key in _answering:
                _answering[key].cancel()


async def _reply(process: str, key: str, work: Awaitable[Any]) -> None:
    try:
        await _send(process, type="reply", key=key, data=await work)
    finally:
        del _answering[key]


async def _send(process: str, **message: Any) -> None:
    """A send that fails may still have arrived, so the caller waits for its timeout."""
    with contextlib.suppress(Exception):
        await _layer.send(_channel(process), {"body": msgspec.json.encode(message | {"from": leases.PROCESS})})


def _channel(process: str) -> str:
    return f"process.{process}"
