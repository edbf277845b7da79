"""Telling a command that works from one that hangs, by its processes. Most agents show its output only at its end."""

import contextlib
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import psutil

from rabisite.clients import processes
from rabisite.sessions import doing
from rabisite.sessions.doing import Doing, Effort

# The system's time for a process's start is only this exact.
SLACK = timedelta(seconds=2)

_BUSY_SHARE = 0.05  # of one core. A loop that sleeps and looks again takes less.


def start_of(process: psutil.Process) -> datetime:
    return datetime.fromtimestamp(process.create_time(), UTC)


def with_effort(seen: Doing, old: Doing, known: processes.Known, helpers: tuple[str, ...], now: datetime) -> Doing:
    """It is a sign of life if its calls have printed or computed since the last one."""
    began = min(filter(None, (each.since for each in seen.calls)), default=None)
    heard_at = doing.latest(seen.heard_at, old.heard_at)
    if not (known and began and heard_at):
        return seen
    before, quiet = old.effort, now - heard_at
    if quiet < doing.PRECISION:
        return replace(seen, effort=before)
    effort = _measure(known["pid"], helpers, began, time.monotonic() // doing.PRECISION.total_seconds())
    if before.since != began:
        # Every command does something as it starts, so the first measure is only for comparing. But after a
        # long pause of the site's, what it has done may be recent.
        if quiet < doing.SILENCE / 2:
            return replace(seen, effort=effort)
        before = Effort(since=began)
    if _has_worked(before, effort, quiet):
        return replace(seen, effort=effort, heard_at=now)
    return replace(seen, effort=before)


def _has_worked(before: Effort, after: Effort, between: timedelta) -> bool:
    has_computed = after.cpu_seconds - before.cpu_seconds > between.total_seconds() * _BUSY_SHARE
    # The sum falls when a process ends, which is a sign too.
    return has_computed or after.written_bytes != before.written_bytes


@lru_cache(maxsize=64)  # Finding a process's children means listing every process.
def _measure(pid: int, helpers: tuple[str, ...], began: datetime, _period: float) -> Effort:
    cpu_seconds, written_bytes = 0.0, 0
    for process in started_by(pid, helpers):
        with contextlib.suppress(*processes.UNSEEN):
            if start_of(process) < began - SLACK:  # It is a tool server, or a command in the background.
                continue
            times = process.cpu_times()
            cpu_seconds += times.user + times.system + times.children_user + times.children_system
            written_bytes += _written_by(process)
    return Effort(round(cpu_seconds, 2), written_bytes, began)


def started_by(pid: int, helpers: tuple[str, ...]) -> list[psutil.Process]:
    """At any depth. `helpers` is as in `LocalAgent`."""
    with contextlib.suppress(*processes.UNSEEN):
        return [each for each in psutil.Process(pid).children(recursive=True) if not _is_named(each, helpers)]
    return []


def _is_named(process: psutil.Process, beginnings: tuple[str, ...]) -> bool:
    with contextlib.suppress(*processes.UNSEEN):
        return process.name().startswith(beginnings)
    return False


def _written_by(process: psutil.Process) -> int:
    if not hasattr(process, "io_counters"):  # macOS does not count it.
        return 0
    counters = process.io_counters()
    return getattr(counters, "write_chars", counters.write_bytes)  # On Linux the latter leaves out pipes.
