"""Drawing a live region once for all the pages that show the same, until something that it watches changes."""

import asyncio
import contextlib
import html
import json
import re
import secrets
import zlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple, ParamSpec, TypeVar

from rabisite.runtime import leases, live, tasks, versions
from rabisite.runtime.offloading import in_thread

P = ParamSpec("P")
T = TypeVar("T")

# Some of a page changes by the clock alone, or by a command that sends no notice.
KEPT_SECONDS = 15

_SIZE_LIMIT = 256 * 1024
_WATCHING = re.compile(r'<[a-z][^<>]* data-watch="([^"<>]*)"')


class Drawing(NamedTuple):
    text: str
    nonce: str  # The key in its forms. Each page gets another in its place.
    may_be_kept: bool = True


class _Kept(NamedTuple):
    topics: list[live.Topic]
    versions: tuple[str, ...] | None
    nonce: str = ""
    packed: bytes = b""


_drawings: tasks.Shared[Drawing] = tasks.Shared()


async def get(
    view: tuple[object, ...], catch_up: Callable[[], Awaitable[None]], draw: Callable[[], Awaitable[Drawing]]
) -> bytes:
    """`view` holds all that tells one reader's drawing from another's. `catch_up` reads what is known to be behind."""
    key = versions.key_of(view)
    kept, current = await _off_the_loop(_look_up, key)
    if not (kept.packed and current == kept.versions):
        await catch_up()
        kept, current = await _off_the_loop(_look_up, key)
    if kept.packed and current == kept.versions:
        return _with_its_own_nonce(zlib.decompress(kept.packed), kept.nonce)
    if current is None:
        drawing = await _draw_and_keep(key, kept.topics, current, draw)
    else:  # A drawing that began at the same versions is as fresh as a new one.
        shared = _drawings.run((key, current), lambda: _draw_and_keep(key, kept.topics, current, draw))
        drawing = await asyncio.shield(shared)
    return _with_its_own_nonce(drawing.text.encode(), drawing.nonce)


async def _draw_and_keep(
    key: str, expected: list[live.Topic], current: tuple[str, ...] | None, draw: Callable[[], Awaitable[Drawing]]
) -> Drawing:
    """Versions must be read before a drawing, which then names its topics. So it is kept only if those were known."""
    drawing = await draw()
    topics = _topics_in(drawing.text)
    kept = _Kept(topics, None)
    if current and topics == expected and drawing.may_be_kept and len(drawing.text) <= _SIZE_LIMIT:
        kept = _Kept(topics, current, drawing.nonce, zlib.compress(drawing.text.encode(), 1))
    await _off_the_loop(_store, key, kept, are_topics_new=topics != expected)
    return drawing


def _look_up(key: str) -> tuple[_Kept, tuple[str, ...] | None]:
    with contextlib.suppress(Exception):  # While Redis is away, each page gets a drawing of its own.
        kept = versions.store("default").get(key) or _Kept(versions.store().get(key, []), None)
        current = versions.of(kept.topics) if kept.topics else None
        if current:
            return kept, current
    return _Kept([], None), None


def _store(key: str, kept: _Kept, *, are_topics_new: bool) -> None:
    with contextlib.suppress(Exception):
        if are_topics_new:
            versions.store().set(key, kept.topics)
        versions.store("default").set(key, kept, KEPT_SECONDS)


def _topics_in(text: str) -> list[live.Topic]:
    named = (tuple(topic) for each in _WATCHING.findall(text) for topic in json.loads(html.unescape(each)))
    return sorted({*named, *live.stand_ins()})


def _with_its_own_nonce(body: bytes, nonce: str) -> bytes:
    return body.replace(nonce.encode(), secrets.token_hex(len(nonce) // 2).encode())


async def _off_the_loop(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Only Redis is worth the way to a thread."""
    return work(*args, **kwargs) if leases.is_alone() else await in_thread(work, *args, **kwargs)
