"""Waiting, by the clock of the site in this process if there is one."""

import contextlib
import threading
import time
from concurrent.futures import Future

from tests.support import activity

_clocks = []


@contextlib.contextmanager
def on(clock):
    _clocks.append(clock)
    try:
        yield
    finally:
        _clocks.remove(clock)


def wait_for(event, seconds=60):
    return _clocks[0].wait_for(event, seconds) if _clocks else event.wait(seconds)


def let_pass(seconds):
    _clocks[0].advance(seconds) if _clocks else time.sleep(seconds)


def in_background(work, *arguments, **named):
    """Begin `work` on another thread. `result_of` waits for it."""
    outcome = Future()

    def run():
        try:
            outcome.set_result(work(*arguments, **named))
        except Exception as error:
            outcome.set_exception(error)

    activity.start(run)
    return outcome


def result_of(future):
    ended = threading.Event()
    future.add_done_callback(lambda _future: ended.set())
    wait_for(ended, 120)
    return future.result(0)


def together(work, items):
    """The result of `work` for each item, all begun at once."""
    return [result_of(each) for each in [in_background(work, item) for item in items]]


def until(probe, seconds=60):
    """The first true value of `probe`. The limit only ends a test that would hang; it measures nothing."""
    # A probe often draws a page, and takes the processor from what it waits for. A skipped pause costs nothing.
    deadline, pause, longest = time.monotonic() + seconds, *((0.3, 1) if _clocks else (0.02, 0.25))
    while not (value := probe()):
        assert time.monotonic() < deadline, f"Still {value!r} after {seconds} s."
        let_pass(pause)
        pause = min(pause * 1.5, longest)
    return value


def quiet(count, seconds=0.8):
    """Wait until `count()` has stopped changing, and return it."""

    def settled():
        before = count()
        let_pass(seconds)
        return before == count() and [before]

    return until(settled, 120)[0]
