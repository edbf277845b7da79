"""Database work from async code."""

import contextvars
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import ParamSpec, TypeVar

from asgiref.sync import sync_to_async
from django.db import Error, OperationalError, connection

from rabisite.runtime import outages

P = ParamSpec("P")
T = TypeVar("T")

# Django's own bridge puts all background work on one thread, and opens a connection for each request.
# These threads keep theirs. Readers have their own, so that none waits behind a queue of writers.
_readers = ThreadPoolExecutor(3, thread_name_prefix="rabisite-read")
_writers = ThreadPoolExecutor(1, thread_name_prefix="rabisite-write")
_thread = threading.local()
_TRUSTED_SECONDS = 0.5
_QUEUE_SECONDS = 20
BATCH_SIZE = 400  # A query may have only so many parameters.


def batches(items: Sequence[T], size: int = BATCH_SIZE) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), size):
        yield items[start : start + size]


async def read(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await _run(_readers, lambda: work(*args, **kwargs))


async def write(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    return await _run(_writers, lambda: work(*args, **kwargs))


def write_and_wait(work: Callable[[], T]) -> T:
    """`write`, for a view on a thread. SQLite lets waiting writers in by chance, so some would wait in vain."""
    if threading.current_thread().name.startswith("rabisite-write"):
        return work()
    job = _writers.submit(contextvars.copy_context().run, _guarded, work)
    if not wait([job], _QUEUE_SECONDS).done and job.cancel():
        raise OperationalError("database is locked")
    return job.result()


async def _run(pool: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    return await sync_to_async(_guarded, thread_sensitive=False, executor=pool)(work)


def _guarded(work: Callable[[], T]) -> T:
    is_cold = time.monotonic() - getattr(_thread, "used_at", 0) > _TRUSTED_SECONDS
    if is_cold and connection.connection and not connection.is_usable():  # Its server has restarted.
        connection.close()
    try:
        return work()
    except Error as error:
        outages.note(error)
        connection.close()  # It may be broken; the next job opens another.
        raise
    finally:
        _thread.used_at = time.monotonic()
