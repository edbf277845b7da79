"""How the site learns that a file has changed or a process has ended, with the system's real events."""

import asyncio
import contextlib
import errno
import shutil
import subprocess
import sys

import pytest

from rabisite.sessions.terminals import exits, file_changes
from rabisite.sessions.terminals.schedule import Schedule


@contextlib.asynccontextmanager
async def running(watcher):
    task = asyncio.create_task(watcher.run())
    yield
    task.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await task


class Files:
    def __init__(self):
        self.reports = asyncio.Queue()
        self.changes = file_changes.FileChanges(self.reports.put_nowait)

    async def next_change(self):
        return await asyncio.wait_for(self.reports.get(), 30)

    async def settle(self):
        """Until the watches are in place, so that only an event can tell of what follows."""
        seen = None
        while not (seen and seen is self.changes._events and seen.are_coming):
            seen = self.changes._events
            await asyncio.sleep(0.1)
        await asyncio.sleep(0.1)
        while not self.reports.empty():
            self.reports.get_nowait()


@pytest.fixture
async def files(monkeypatch):
    monkeypatch.setattr(file_changes, "_WITH_EVENTS_SECONDS", 3600)
    monkeypatch.setattr(file_changes, "_WITHOUT_EVENTS_SECONDS", 0.05)
    monkeypatch.setattr(file_changes, "_QUIET_MILLISECONDS", 50)
    files = Files()
    async with running(files.changes):
        yield files


async def test_only_the_file_or_folder_that_changed_is_reported(files, tmp_path):
    file, other, folder = (tmp_path / name for name in ("file", "other", "folder"))
    folder.mkdir()
    for each in (file, other, folder / "item"):
        each.write_bytes(b"1")
    await files.changes.watch([file, other, folder])
    await files.settle()
    file.write_bytes(b"22")
    assert await files.next_change() == {file}
    await files.settle()
    (folder / "item").write_bytes(b"22")
    assert await files.next_change() == {folder}


async def test_a_folder_may_come_later_and_be_replaced(files, tmp_path):
    file = tmp_path / "a" / "b" / "file"

    def make(content):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)

    def delete_and_make(content):
        shutil.rmtree(tmp_path / "a")
        make(content)

    def move_and_make(content):
        file.parent.rename(tmp_path / "moved")
        make(content)

    await files.changes.watch([file])
    for size, change in enumerate([make, make, delete_and_make, make, move_and_make, make], 1):
        await files.settle()
        change(b"x" * size)
        assert await files.next_change() == {file}


async def test_without_watches_to_spare_a_change_is_still_found(files, tmp_path, monkeypatch):
    def refuse(*folders, **options):
        raise OSError(errno.ENOSPC, "OS file watch limit reached.")

    monkeypatch.setattr("watchfiles.watch", refuse)
    await files.changes.watch([tmp_path / "file"])
    for size in (1, 2):
        await asyncio.sleep(0.1)
        (tmp_path / "file").write_bytes(b"x" * size)
        assert await files.next_change() == {tmp_path / "file"}


@pytest.mark.parametrize("has_handles", [True, False])
async def test_an_exit_is_reported_once(monkeypatch, has_handles):
    monkeypatch.setattr(exits, "_ASK_SECONDS", 0.02)
    if not has_handles:
        monkeypatch.delattr("os.pidfd_open", raising=False)
    ended = asyncio.Queue()
    watcher = exits.Exits(ended.put_nowait)
    command = [sys.executable, "-c", "input()"]
    process = await asyncio.to_thread(subprocess.Popen, command, stdin=subprocess.PIPE)
    async with running(watcher):
        watcher.watch([process.pid])
        await asyncio.sleep(0.1)
        assert ended.empty()
        await asyncio.to_thread(process.communicate, b"\n")
        assert await asyncio.wait_for(ended.get(), 30) == process.pid
        watcher.watch([process.pid])
        await asyncio.sleep(0.1)
    assert ended.empty()


def looks_in(schedule):
    times = []
    while schedule.due(1000):
        times.append(schedule.next_at)
        schedule.note_look("s", times[-1])
    return times


def test_a_change_is_followed_up_until_no_hook_is_believed_over_it():
    schedule = Schedule()
    schedule.note_change("s", 10.2, is_urgent=True)
    assert looks_in(schedule) == pytest.approx([10.2, 10.4, 11, 11.5, 12, 12.5])


def test_a_flood_of_changes_makes_few_looks():
    schedule = Schedule()
    schedule.note_change("s", 9.5)
    schedule.note_look("s", 10)
    schedule.note_change("s", 10.01, is_urgent=True)
    assert schedule.next_at == pytest.approx(10.2)
