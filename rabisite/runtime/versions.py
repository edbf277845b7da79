"""A version for each topic, so that what was worked out once can be kept until its topics change.

A version is a random text in Django's cache, and a notice deletes it. Read versions before the database:
a result that is kept under them is then never older than they say.
"""

import contextlib
import functools
import hashlib
import secrets
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar, cast

from django.core.cache import caches
from django.core.cache.backends.base import BaseCache

T = TypeVar("T")
Topic = tuple[str, ...]
Versions = tuple[str, ...]

_VERSION_SECONDS, _RESULT_SECONDS = 3600, 60

_changed: set[Topic] = set()
_noting, _deleting = threading.Lock(), threading.Lock()
_is_following = False


def follow() -> None:
    """Only a process that serves the site hears of changes, so any other keeps nothing."""
    global _is_following
    _is_following = True


def note_changes(topics: Iterable[Topic]) -> None:
    """It does no I/O, so it is safe on the event loop. `settle` does the rest."""
    with _noting:
        _changed.update(key for topic in topics for key in (topic, topic[:1]))


def settle() -> None:
    """Call it before other processes are told. What fails stays owed."""
    with _deleting:
        with _noting:
            owed = list(_changed)
            _changed.clear()
        try:
            if owed:
                store().delete_many([key_of(each) for each in owed])
        except Exception:
            note_changes(owed)
            raise


def of(topics: Sequence[Topic]) -> Versions | None:
    """None if nothing may be kept now."""
    if not _is_following:
        return None
    with contextlib.suppress(Exception):  # Redis's client has errors of its own, and may not be installed.
        settle()
        keys = [key_of(each) for each in topics]
        found = store().get_many(keys)
        return tuple(found.get(key) or _begin(key) for key in keys)
    return None


def remembered(name: tuple[object, ...], topics: Sequence[Topic], work: Callable[[], T], also: object = None) -> T:
    """What `work` returns, worked out again only after a notice of one of these topics, or when `also` differs."""
    current = of(topics)
    match recall(name, current):
        case (kept_also, result) if kept_also == also:
            return cast(T, result)
    result = work()
    keep(name, current, (also, result))
    return result


def keep(name: tuple[object, ...], read_at: Versions | None, result: object) -> None:
    if read_at is not None:
        with contextlib.suppress(Exception):
            store("default").set(key_of(("result", *name)), (read_at, result), _RESULT_SECONDS)


def recall(name: tuple[object, ...], current: Versions | None) -> object:
    """None unless it was kept at these versions."""
    if current is not None:
        with contextlib.suppress(Exception):
            read_at, result = store("default").get(key_of(("result", *name)), (None, None))
            if read_at == current:
                return result
    return None


@functools.cache
def store(name: str = "versions") -> BaseCache:
    """One for the process. Django would make another for each request, with its own connection to Redis."""
    return caches.create_connection(name)


def key_of(parts: tuple[object, ...]) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def _begin(key: str) -> str:
    return str(store().get_or_set(key, secrets.token_hex(6), _VERSION_SECONDS))
