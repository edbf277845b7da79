"""Recording how a checkout's files stand, as a git tree."""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from rabisite.access.policy import MIB
from rabisite.machine import repositories
from rabisite.machine.git import GitError
from rabisite.sessions.changes.stores import NoChanges, Obstacle, Store, as_an_obstacle, stores_folder

# Of a larger file, only the size and the time are recorded.
FILE_LIMIT = 5 * MIB

_NEW_FILES_LIMIT, _BYTES_LIMIT = 20_000, 500 * MIB
_LOCK_SECONDS = 120


def take(folder: str) -> str:
    """The tree of all that git does not ignore in the checkout whose top is `folder`."""
    store = Store(folder)
    if not store.folder.is_dir():
        raise NoChanges(Obstacle.GONE)
    if not (store.folder / ".git").exists():
        raise NoChanges(Obstacle.NO_REPOSITORY)
    with as_an_obstacle(), FileLock(store.path.with_suffix(".lock"), _LOCK_SECONDS):
        if not store.exists:
            store.create()
        return _update(store)


def keep(folder: str, snapshots: Collection[str], beside: str) -> None:
    """Copy what these borrow from the user's repository, but for what the commit `beside` keeps there.

    git prunes the objects of a branch that is deleted.
    """
    store = Store(folder)
    if not (snapshots and store.exists):
        return
    wanted = "".join(f"{each}\n" for each in [*snapshots, f"^{beside}^{{tree}}"])
    with contextlib.suppress(GitError):  # Those that are lost already say so on their page.
        store.git.run("pack-objects", "-q", "--revs", "--non-empty", "objects/pack/pack", given=wanted.encode())


def drop_old(before: datetime, folders_in_use: set[str]) -> None:
    """A store goes whole when no turn needs it. One that is in use loses what only expired turns needed."""
    in_use = {Store(each).path for each in folders_in_use}
    for path in stores_folder().glob("*/"):
        with FileLock(path.with_suffix(".lock")):
            if path not in in_use and path.stat().st_mtime < before.timestamp():
                shutil.rmtree(path)
    for store in map(Store, folders_in_use):
        with contextlib.suppress(GitError), FileLock(store.path.with_suffix(".lock")):
            if store.exists:
                store.git.run("prune", f"--expire={before:%Y-%m-%d %H:%M:%S %z}")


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
    tree = store.git_on_files.run("write-tree", "--missing-ok").decode().strip()
    latest.write_text(tree, encoding="utf-8")
    return tree


def _changed_files(store: Store) -> tuple[set[bytes], set[bytes]]:
    """Those that may have changed, and those that are gone. Looking into a submodule would use its configuration."""
    fields = store.git_on_files.run("diff-files", "-z", "--name-status", "--ignore-submodules=all").split(b"\0")
    statuses = list(zip(fields[::2], fields[1::2], strict=False))
    removed = {path for status, path in statuses if status == b"D"}
    return {path for _, path in statuses} - removed, removed


def _new_files(store: Store) -> list[bytes]:
    _own, shared = repositories.git_folders(store.folder)
    options = [f"--exclude-from={file}" for file in shared.glob("info/exclude")]
    if (data := Path(settings.DATA_DIR).resolve()).is_relative_to(store.folder.resolve()):
        options.append(f"--exclude=/{data.relative_to(store.folder.resolve()).as_posix()}/")
    listed = store.git_on_files.run("ls-files", "-z", "--others", "--exclude-standard", *options).split(b"\0")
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
            blob = store.git_on_files.run("hash-object", "-w", "--stdin", given=stand_in).strip()
            entries.append(b"100644 " + blob + b"\t" + path + b"\0")
    if size > _BYTES_LIMIT:
        raise NoChanges(Obstacle.TOO_MANY)
    if removed:
        store.git_on_files.run("update-index", "-z", "--force-remove", "--stdin", given=b"\0".join(removed) + b"\0")
    if entries:
        store.git_on_files.run("update-index", "-z", "--index-info", given=b"".join(entries))
    if small:
        store.git_on_files.run("update-index", "-z", "--add", "--remove", "--replace", "--stdin", given=b"".join(small))


def _can_be_copied(file: Path, status: os.stat_result) -> bool:
    if stat.S_ISLNK(status.st_mode):
        return True
    return stat.S_ISREG(status.st_mode) and status.st_size <= FILE_LIMIT and os.access(file, os.R_OK)
