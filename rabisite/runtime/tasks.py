"""Work that outlives a request: long-running tasks, writes that must finish, and shared reads."""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from functools import partial
from typing import Any, Generic, TypeVar

from django.db import Error
from django.utils import timezone

from rabisite.runtime import db, leases, live
from rabisite.runtime.racing import cancel_all
from rabisite.runtime.racing import race as race

T = TypeVar("T")
Job = Callable[[], Coroutine[Any, Any, None]]

logger = logging.getLogger(__name__)

_RESTART_SECONDS = 5
_GRACE_SECONDS = 5

_LEASE = "tasks"

_jobs: dict[str, Job] = {}
_leased: dict[str, Job] = {}
_interrupted = False
_running: set[asyncio.Task[Any]] = set()
_finishing: set[asyncio.Task[Any]] = set()


def register(name: str, job: Job, *, leased: bool = False) -> None:
    """Run `job` while the site serves: in every process, or when `leased` in the one that holds the lease."""
    (_leased if leased else _jobs)[name] = job


def start() -> None:
    live.start()
    for name, job in (_jobs | {"lease": _under_lease}).items():
        spawn(_supervise(name, job))


def was_interrupted() -> bool:
    """Whether a task that starts now takes over from one that failed or ran elsewhere."""
    return _interrupted


async def stop() -> None:
    """Give writes in flight a moment to finish, then cancel everything."""
    if _finishing:
        await asyncio.wait(_finishing, timeout=_GRACE_SECONDS)
    await cancel_all(list(_running))


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    # An empty context: the request's own holds an executor that quits with the response.
    task = asyncio.get_event_loop().create_task(work, context=contextvars.Context())
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


async def finish(work: Coroutine[Any, Any, T]) -> T:
    """Await `work`, which runs to its end even if the caller is cancelled because the browser left."""
    task = spawn(work)
    _finishing.add(task)
    task.add_done_callback(_finishing.discard)
    return await asyncio.shield(task)


async def wait_briefly(task: asyncio.Task[Any], seconds: float) -> None:
    """Wait for a shared task, without cancelling it when the time is up or the waiter leaves."""
    await asyncio.wait([task], timeout=seconds)


async def wait_for_event(event: asyncio.Event, seconds: float | None) -> None:
    """Until it is set, or the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class Shared(Generic[T]):
    """At most one running task for each key, however many callers ask for it."""

    def __init__(self) -> None:
        self._tasks: dict[Hashable, asyncio.Task[T]] = {}

    def run(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        if key not in self._tasks or self._tasks[key].done():
            self._tasks[key] = spawn(work())
            self._tasks[key].add_done_callback(partial(self._forget, key))
        return self._tasks[key]

    def _forget(self, key: Hashable, task: asyncio.Task[T]) -> None:
        if self._tasks.get(key) is task:
            del self._tasks[key]


async def _supervise(name: str, job: Job) -> None:
    global _interrupted
    while True:
        try:
            await job()
        except Exception:
            logger.exception("The background task %r failed and will start again.", name)
            _interrupted = True
        await asyncio.sleep(_RESTART_SECONDS)


async def _under_lease() -> None:
    global _interrupted

    async def held() -> bool:
        return await db.write(lambda: leases.hold(_LEASE, leases.PROCESS, timezone.now()))

    async def renew() -> None:
        while True:
            await asyncio.sleep(leases.PERIOD.total_seconds() / 3)
            if not await held():
                return

    await db.write(leases.release_leftovers)
    if await held():
        try:
            await race(*(_supervise(name, job) for name, job in _leased.items()), renew())
        finally:
            with contextlib.suppress(RuntimeError, Error):  # The threads are gone when the interpreter exits.
                await db.write(leases.release, _LEASE, leases.PROCESS)
    _interrupted = True


async def stoppable(work: Awaitable[T]) -> T:
    """Await `work`, which surely ends if the caller is cancelled. Django cancels a view only once."""
    task = asyncio.ensure_future(work)
    await race(task)
    return task.result()
