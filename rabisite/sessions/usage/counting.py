"""Keeping up with the transcripts on this machine. Only what a file has gained is read."""

import asyncio
import contextlib
import multiprocessing
import os
import re
import stat
from collections import deque
from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import msgspec

from rabisite.access.policy import MIB
from rabisite.machine import repositories
from rabisite.runtime import db, live, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import hosts, local_agents, topics
from rabisite.sessions.local import scanning
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.scanning import FileRead, FileToRead
from rabisite.sessions.models import Bookmark, Whereabouts
from rabisite.sessions.usage import ledger, prices

_PAUSE_SECONDS, _SEARCH_SECONDS = 1, 30
_BATCH_BYTES, _BATCH_FILES = 16 * MIB, 200  # One batch holds the database's write lock for some milliseconds.
_BACKLOG = 64 * MIB  # More than this is read in other processes, where it cannot slow a page down.
_WORKERS = 2
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")  # in a file name that is not UTF-8

_backlog = {"bytes": 0}
_searching = asyncio.Lock()


async def run() -> None:
    await tasks.race(_search_regularly(), _follow_sessions())


async def count_all() -> None:
    async with _searching:
        for agent in local_agents.every():
            homes = await db.read(_homes, agent)
            await _count(agent, homes, await db.read(_transcripts_outside, agent, homes))


async def count(session_ids: Collection[str]) -> None:
    known = Whereabouts.objects.filter(session__session_id__in=session_ids).exclude(transcript="")
    found: list[tuple[str, str]] = await db.read(list, known.values_list("session__host__agent_type", "transcript"))
    for agent in local_agents.every():
        await _count(agent, [], [transcript for key, transcript in found if key == agent.key])


def is_catching_up() -> bool:
    """Whether this process is still reading a long history, so that the sums are too low."""
    return _backlog["bytes"] > 0


async def _search_regularly() -> None:
    while True:
        await count_all()
        await asyncio.sleep(_SEARCH_SECONDS)


async def _follow_sessions() -> None:
    with live.AfterPages(topics.ANY_TRANSCRIPT) as notices:
        while True:
            named = [each[1] for each in await notices.take() if len(each) > 1]
            await count(named[:_BATCH_FILES])  # The regular search finds any others.
            await asyncio.sleep(_PAUSE_SECONDS)


async def _count(agent: LocalAgent, homes: list[str], transcripts: list[str]) -> None:
    read = type(agent).read_tokens
    if not (read and (homes or transcripts)):
        return
    paths = await in_thread(_files_of, agent, homes, transcripts)
    bookmarks = await db.read(_bookmarks, paths)
    files = await in_thread(_grown, paths, bookmarks)
    size = sum(each.size for each in files)
    if size <= _BACKLOG:
        for batch in _batches(files):
            await _store(await in_thread(scanning.read_all, read, batch))
        return
    _backlog["bytes"] += size
    try:
        async with contextlib.aclosing(_read_in_other_processes(read, files)) as readings:
            async for packed in readings:
                await _store(packed)
    finally:
        _backlog["bytes"] -= size
        live.publish(topics.spending(""))


async def _read_in_other_processes(
    read: Callable[[FileToRead], FileRead], files: list[FileToRead]
) -> AsyncGenerator[bytes, None]:
    """In order, and only a few batches ahead of the database."""
    pool = ProcessPoolExecutor(_WORKERS, multiprocessing.get_context("spawn"), scanning.prepare_worker)
    started: deque[asyncio.Future[bytes]] = deque()
    try:
        for batch in _batches(files):
            started.append(asyncio.wrap_future(pool.submit(scanning.read_all, read, batch)))
            if len(started) > 8 * _WORKERS:
                yield await started.popleft()
        while started:
            yield await started.popleft()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


async def _store(packed: bytes) -> None:
    await db.write(ledger.store, *await in_thread(_unpacked, packed))


def _unpacked(packed: bytes) -> tuple[list[ledger.PricedReply], list[Bookmark], dict[str, str]]:
    files = msgspec.msgpack.decode(packed, type=list[FileRead])
    checkout_of = cache(repositories.of)
    folders = {session_id: cwd.replace("\0", "") for each in files for session_id, cwd in each.folders.items()}
    places = {session_id: checkout_of(folder).repository for session_id, folder in folders.items()}
    bookmarks = [Bookmark(each.path, each.version, each.position, each.state) for each in files]
    return ledger.priced(reply for each in files for reply in each.replies), bookmarks, places


def _homes(agent: LocalAgent) -> list[str]:
    return list(hosts.installed().filter(agent_type=agent.key).values_list("home", flat=True))


def _transcripts_outside(agent: LocalAgent, homes: list[str]) -> list[str]:
    rows = Whereabouts.objects.filter(session__host__agent_type=agent.key).exclude(transcript="")
    for home in homes:
        rows = rows.exclude(transcript__startswith=home + os.sep)
    return list(rows.values_list("transcript", flat=True))


def _bookmarks(paths: Collection[Path]) -> dict[str, tuple[str, int, str]]:
    rows = Bookmark.objects.all()
    if len(paths) <= _BATCH_FILES:
        rows = rows.filter(name__in=map(str, paths))
    return {each[0]: each[1:] for each in rows.values_list("name", "version", "position", "state")}


def _files_of(agent: LocalAgent, homes: list[str], transcripts: list[str]) -> list[Path]:
    found: set[Path] = set()
    for home in homes:
        found.update(agent.token_files_in(Path(home)))
    for transcript in transcripts:
        found.update(agent.token_files_of(Path(transcript)))
    return [each for each in found if not _UNSTORABLE.search(str(each))]


def _grown(paths: Iterable[Path], bookmarks: dict[str, tuple[str, int, str]]) -> list[FileToRead]:
    """Oldest first, so that a session is seen with its replies before a fork that has copied them."""
    found = []
    for path in paths:
        with contextlib.suppress(OSError, ValueError):
            status = path.stat()
            version = f"{prices.edition()} {status.st_size} {status.st_mtime_ns}"
            known, position, state = bookmarks.get(str(path), ("", 0, ""))
            if version == known or not stat.S_ISREG(status.st_mode):
                continue
            # A file that was rewritten is read again, and so is every file when the prices are new.
            if position >= status.st_size or not known.startswith(f"{prices.edition()} "):
                position, state = 0, ""
            found.append((status.st_mtime, FileToRead(str(path), version, status.st_size - position, position, state)))
    return [file for _, file in sorted(found, key=lambda each: each[0])]


def _batches(files: Iterable[FileToRead]) -> Iterator[list[FileToRead]]:
    batch: list[FileToRead] = []
    for file in files:
        batch.append(file)
        if len(batch) == _BATCH_FILES or sum(each.size for each in batch) >= _BATCH_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch
