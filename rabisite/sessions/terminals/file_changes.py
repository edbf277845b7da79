"""Learning that files have changed, without reading them again and again.

A file counts as changed when `stat` says so. The system's file events only say when to
ask. So a lost event delays a change, and without events it is found by asking often.
"""

import asyncio
import contextlib
import logging
import stat
import threading
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import watchfiles

from rabisite.runtime import tasks
from rabisite.runtime.offloading import in_thread

logger = logging.getLogger(__name__)

_Mark = tuple[object, ...]  # It differs once a file has changed, and is empty for a missing one.
_Folders = dict[Path, int]  # Each has its inode, since events follow a folder that is moved away.

_WITH_EVENTS_SECONDS, _WITHOUT_EVENTS_SECONDS = 10, 1
_RETRY_SECONDS = 60
_STEP_MILLISECONDS = 50  # how often watchfiles takes what the system has reported
_QUIET_MILLISECONDS = 1000  # after which it says that there was nothing


class FileChanges:
    """A path may be missing, and so may its folder. A folder changes with the files directly in it."""

    def __init__(self, on_change: Callable[[set[Path]], None]) -> None:
        self._on_change = on_change
        self._paths: frozenset[Path] = frozenset()
        self._marks: dict[Path, _Mark] = {}
        self._names: set[str] = set()
        self._must_ask = asyncio.Event()
        self._events: _Events | None = None

    async def watch(self, paths: Iterable[Path]) -> None:
        """These replace the earlier ones. Any change to them after it returns is reported."""
        self._paths = frozenset(paths)
        if new := self._paths - self._marks.keys():
            self._names.update(_names_in(new))
            self._marks = await in_thread(_marks_of, new) | self._marks
            self._must_ask.set()

    async def run(self) -> None:
        try:
            while True:
                self._must_ask.clear()
                await self._ask()
                seconds = _WITH_EVENTS_SECONDS
                if self._events and not self._events.are_coming:
                    seconds = _WITHOUT_EVENTS_SECONDS
                await tasks.wait_for_event(self._must_ask, seconds)
        finally:
            if self._events:
                self._events.stop()
                self._events.join()

    async def _ask(self) -> None:
        if dropped := self._marks.keys() - self._paths:
            self._marks = {path: mark for path, mark in self._marks.items() if path not in dropped}
            self._names = _names_in(self._paths)
        if not (self._marks or self._events):
            return
        marks, folders = await in_thread(_survey, list(self._marks))
        changed = {path for path, mark in marks.items() if mark != self._marks[path]}
        self._marks |= marks
        self._listen_to(folders)
        if changed:
            self._on_change(changed)

    def _listen_to(self, folders: _Folders) -> None:
        if self._events and self._events.will_do_for(folders):
            return
        if self._events:
            self._events.stop()
        self._events = None
        if folders:
            self._events = _Events(folders, self._is_wanted, self._must_ask.set)
            self._events.start()

    def _is_wanted(self, path: Path) -> bool:
        """By name, because a system may report the path with its links resolved."""
        if path.name.lower() in self._names:
            return True
        return any(each.name == path.parent.name for each in self._paths)


class _Events(threading.Thread):
    """The events of some folders. It also wakes its owner when they begin to come, and when they cease."""

    def __init__(self, folders: _Folders, is_wanted: Callable[[Path], bool], wake: Callable[[], None]) -> None:
        super().__init__(name="file events", daemon=True)
        self.are_coming = False
        self._folders = folders
        self._is_wanted = is_wanted
        self._wake = wake
        self._loop = asyncio.get_running_loop()
        self._stopping = threading.Event()
        self._good_until = float("inf")

    def will_do_for(self, folders: _Folders) -> bool:
        return folders == self._folders and time.monotonic() < self._good_until

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        try:
            self._listen()
            self._good_until = 0
        except FileNotFoundError:  # A folder was removed just now.
            self._good_until = time.monotonic() + _WITHOUT_EVENTS_SECONDS
        except (OSError, RuntimeError, ValueError) as error:  # Other programs may have used up inotify's watches.
            logger.info("There are no file events, so files are checked every second: %s", error)
            self._good_until = time.monotonic() + _RETRY_SECONDS
        finally:
            self.are_coming = False
            self._wake_the_owner()

    def _listen(self) -> None:
        batches = watchfiles.watch(
            *self._folders,
            watch_filter=None,
            recursive=False,
            force_polling=False,  # It would poll under WSL, where Linux's own disks do report.
            step=_STEP_MILLISECONDS,
            debounce=_STEP_MILLISECONDS,
            stop_event=self._stopping,
            rust_timeout=_QUIET_MILLISECONDS,
            yield_on_timeout=True,  # Nothing else says that the watches are in place.
        )
        names = {each.name for each in self._folders}
        with contextlib.closing(batches):
            for batch in batches:
                changes = [(kind, Path(path)) for kind, path in batch]
                # A folder that is made again can get the same inode, and has no watch.
                if any(kind == watchfiles.Change.deleted and path.name in names for kind, path in changes):
                    return
                if not self.are_coming or any(self._is_wanted(path) for _, path in changes):
                    self.are_coming = True
                    self._wake_the_owner()

    def _wake_the_owner(self) -> None:
        if not self._stopping.is_set():
            self._loop.call_soon_threadsafe(self._wake)


def _names_in(paths: Iterable[Path]) -> set[str]:
    return {name.lower() for each in paths for name in each.parts}


def _marks_of(paths: Iterable[Path]) -> dict[Path, _Mark]:
    return _survey(paths)[0]


def _survey(paths: Iterable[Path]) -> tuple[dict[Path, _Mark], _Folders]:
    """Each path's mark, and the folders whose events tell of a change to any."""
    marks: dict[Path, _Mark] = {}
    folders: _Folders = {}
    nearest = cache(_nearest_folder)
    for path in paths:
        marks[path] = _mark_of(path)
        folder = path.parent
        if marks[path][:1] == (stat.S_IFDIR,):
            folder = path
            with contextlib.suppress(OSError):
                marks[path] += tuple((each.name, _mark_of(each)) for each in path.iterdir())
        folders |= nearest(folder)
    return marks, folders


def _mark_of(path: Path) -> _Mark:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return ()
    return stat.S_IFMT(status.st_mode), status.st_ino, status.st_size, status.st_mtime_ns


def _nearest_folder(path: Path) -> _Folders:
    """Itself, or else the one in which it will appear."""
    for each in (path, *path.parents):
        with contextlib.suppress(OSError, ValueError):
            status = each.stat()
            if stat.S_ISDIR(status.st_mode):
                return {each: status.st_ino}
    return {}
