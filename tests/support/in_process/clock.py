"""The site's time. It runs at its usual speed, and skips ahead while the test waits and nothing is at work.

A skip ends at the site's next timer. So background jobs take one step at a time, in their real order,
and each step has ended before the clock moves on.
"""

import asyncio
import contextlib
import math
import selectors
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from unittest import mock

import time_machine

from tests.support import activity

_LOOK_AGAIN_SECONDS = 0.002
_real_monotonic = time.monotonic


@dataclass
class _Wait:
    until: float
    is_over: Callable[[], bool]
    ended: threading.Event = field(default_factory=threading.Event)


class Clock:
    def __init__(self):
        self._skipped, self._wait, self._stack = 0.0, None, contextlib.ExitStack()
        self.has_waited = asyncio.Event()  # Whether the test has needed any time to pass yet.

    def __enter__(self):
        self._stack.enter_context(mock.patch("time.monotonic", self.now))
        self._calendar = self._stack.enter_context(time_machine.travel(datetime.now(UTC).timestamp(), tick=True))
        time.time()  # The calendar starts to tick at its first reading.
        activity.forget_threads()
        self._stack.enter_context(activity.watching_programs())
        self.loop = _Loop(self._select)
        self._thread = threading.Thread(target=self.loop.run_forever, name="site", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exc_info):
        self.run(self.loop.finish())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()
        self.loop.close()
        self._stack.close()

    def now(self):
        return _real_monotonic() + self._skipped

    def run(self, work):
        """The result of a coroutine on the site's loop."""
        outcome, ended = asyncio.run_coroutine_threadsafe(work, self.loop), threading.Event()
        outcome.add_done_callback(lambda _outcome: ended.set())
        self.wait_for(ended, None)
        return outcome.result()

    def wait_for(self, event, seconds):
        """Whether the event is set within that much of the site's time. Only the test's own thread moves the clock."""
        if threading.current_thread() is not threading.main_thread():
            with activity.resting(event.is_set):
                return event.wait(seconds)
        if not event.is_set():
            wait = self._wait = _Wait(math.inf if seconds is None else self.now() + seconds, event.is_set)
            self.loop.call_soon_threadsafe(lambda: None)  # It wakes the loop.
            wait.ended.wait()
        return event.is_set()

    def advance(self, seconds):
        """Let that much time pass, with every step that falls due in it."""
        has_passed = threading.Event()
        self.loop.call_soon_threadsafe(self.has_waited.set)
        self.loop.call_soon_threadsafe(self.loop.call_later, seconds, has_passed.set)
        self.wait_for(has_passed, seconds)

    def _select(self, select, to_next_timer):
        """What the loop does between two turns. It would otherwise sleep until its next timer."""
        wait = self._wait
        if wait is None or wait.ended.is_set():
            return select(to_next_timer)
        if wait.is_over() or self.now() >= wait.until:
            wait.ended.set()
            return select(to_next_timer)
        step = min(math.inf if to_next_timer is None else to_next_timer, max(0, wait.until - self.now()))
        if step in (0, math.inf) or self.loop.jobs_on_threads or activity.is_busy():
            return select(min(step, _LOOK_AGAIN_SECONDS))
        # Whoever has just finished may have left the site something to read, or ended the wait.
        if (events := select(0)) or wait.is_over():
            return events
        if self.has_waited.is_set():
            self._skipped += step
            self._calendar.shift(step)
        self.has_waited.set()
        return []


class _Selector(selectors.DefaultSelector):
    def __init__(self, between_turns):
        super().__init__()
        self._between_turns = between_turns

    def select(self, timeout=None):
        return self._between_turns(super().select, timeout)


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self, between_turns):
        super().__init__(_Selector(between_turns))
        self.jobs_on_threads = set()

    def run_in_executor(self, executor, func, *args):
        job = super().run_in_executor(executor, func, *args)
        self.jobs_on_threads.add(job)
        job.add_done_callback(self.jobs_on_threads.discard)
        return job

    async def finish(self):
        while left := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in left:
                task.cancel()
            await asyncio.wait(left, timeout=1)
        await self.shutdown_asyncgens()
        await self.shutdown_default_executor()
