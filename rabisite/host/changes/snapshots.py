"""Recording how a checkout's files stand, as a git tree."""

import contextlib
import logging
import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from rabisite.access.policy import MIB
from rabisite.host import repositories
from rabisite.host.changes import git
from rabisite.host.changes.git import NoChanges, Obstacle, Store

logger = logging.getLogger(__name__)

# Of a larger file, only the size and the time are recorded.
FILE_LIMIT = 5 * MIB

_NEW_FILES_LIMIT, _BYTES_LIMIT = 20_000, 500 * MIB
_LOCK_SECONDS = 120


def take(folder: str) -> str:
    """The tree of all that git does not ignore in the checkout whose top is `folder`."""
    store = Store(folder)
    store.require_folder()
    if not (store.folder / ".git").exists():
        raise NoChanges(Obstacle.NO_REPOSITORY)
    try:
        with FileLock(store.path.with_suffix(".lock"), _LOCK_SECONDS):
            if not store.exists:
                store.create()
            return _update(store)
    except OSError as error:
        logger.warning("A snapshot failed: %s", error)
        raise NoChanges(Obstacle.FAILED) from None


def drop_old(before: datetime, folders_in_use: set[str]) -> None:
    """A store goes whole when no turn needs it. One that is in use loses what only expired turns needed."""
    in_use = {Store(each).path for each in folders_in_use}
    for path in git.stores_folder().glob("*/"):
        with FileLock(path.with_suffix(".lock")):
            if path not in in_use and path.stat().st_mtime < before.timestamp():
                shutil.rmtree(path)
    for store in map(Store, folders_in_use):
        with contextlib.suppress(NoChanges), FileLock(store.path.with_suffix(".lock")):
            if store.exists:
                store.run("prune", f"--expire={before:%Y-%m-%d %H:%M:%S %z}")


def _update(store: Store) -> str:
    latest = store.path / "latest-tree"
    (store.path / "index.lock").unlink(missing_ok=True)  # Only a git that was killed can have left it.
    with ThreadPoolExecutor(1) as beside:  # Each of the two walks the whole checkout.
        listing = beside.submit(_new_files, store)
        changed, removed = _changed_files(store)
        new = listing.result()
    if not (changed or removed or new) and latest.is_file():
        return latest.read_text(encoding="utf-8")
    if len(new) > _NEW_FILES_LIMIT:
        raise NoChanges(Obstacle.TOO_MANY)
    latest.unlink(missing_ok=True)
    _record(store, [*changed, *new], removed)
    tree = store.run("write-tree", "--missing-ok").decode().strip()
    latest.write_text(tree, encoding="utf-8")
    return tree


def _changed_files(store: Store) -> tuple[set[bytes], set[bytes]]:
    """Those that may have changed, and those that are gone. Looking into a submodule would use its configuration."""
    fields = store.run("diff-files", "-z", "--name-status", "--ignore-submodules=all").split(b"\0")
    statuses = list(zip(fields[::2], fields[1::2], strict=False))
    removed = {path for status, path in statuses if status == b"D"}
    return {path for _, path in statuses} - removed, removed


def _new_files(store: Store) -> list[bytes]:
    _own, shared = repositories.git_folders(store.folder)
    options = [f"--exclude-from={file}" for file in shared.glob("info/exclude")]
    if (data := Path(settings.DATA_DIR).resolve()).is_relative_to(store.folder.resolve()):
        options.append(f"--exclude=/{data.relative_to(store.folder.resolve()).as_posix()}/")
    listed = store.run("ls-files", "-z", "--others", "--exclude-standard", *options).split(b"\0")
    return [each for each in listed if each and not each.endswith(b"/")]  # A folder here is another repository.


def _record(store: Store, paths: list[bytes], removed: set[bytes]) -> None:
    small, entries, size = [], [], 0
    for path in paths:
        try:
            status = (store.folder / os.fsdecode(path)).lstat()
        except (FileNotFoundError, NotADirectoryError):
            removed.add(path)
            continue
        if _can_be_copied(store.folder / os.fsdecode(path), status):
            small.append(path + b"\0")
            size += status.st_size
        else:
            # The zero byte makes git call it binary.
            stand_in = f"\0{status.st_size} {status.st_mtime_ns}".encode()
            blob = store.run("hash-object", "-w", "--stdin", given=stand_in).strip()
            entries.append(b"100644 " + blob + b"\t" + path + b"\0")
    if size > _BYTES_LIMIT:
        raise NoChanges(Obstacle.TOO_MANY)
    if removed:
        store.run("update-index", "-z", "--force-remove", "--stdin", given=b"\0".join(removed) + b"\0")
    if entries:
        store.run("update-index", "-z", "--index-info", given=b"".join(entries))
    if small:
        store.run("update-index", "-z", "--add", "--remove", "--replace", "--stdin", given=b"".join(small))


def _can_be_copied(file: Path, status: os.stat_result) -> bool:
    if stat.S_ISLNK(status.st_mode):
        return True
    return stat.S_ISREG(status.st_mode) and status.st_size <= FILE_LIMIT and os.access(file, os.R_OK)
