"""Mending a checkout whose move to a new commit was cut off. Whatever the user has edited since stays."""

import contextlib
import os
import time
from collections.abc import Mapping
from pathlib import Path

from rabisite.machine import checkouts, folders, processes, trees
from rabisite.machine.git import Git, joined
from rabisite.machine.obstacles import Blocked, Cause
from rabisite.machine.trees import Entry

_STALE_SECONDS = 1  # An editor that has git built in holds a lock for less.
_CLOCK_SLACK = 2  # The start of a process is known only roughly.


def clear_locks(git: Git, branch: str, since: float) -> None:
    """Remove the locks that a killed git has left since then."""
    for lock in checkouts.locks_for(git, branch):
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):  # With reftable, refs/heads is a file.
            made = lock.stat().st_mtime
            if made < since:
                continue
            time.sleep(min(_STALE_SECONDS, max(0, made + _STALE_SECONDS - time.time())))
            if lock.stat().st_mtime != made or _may_be_held(git.folder, since, made):
                raise Blocked(Cause.LOCKED, paths=(str(lock),))
            lock.unlink()


def finish_or_undo(git: Git, branch: str, old: str, new: str) -> None:
    if git.branch() != branch or git.commit_id() != old:  # It has moved, or the user has gone on.
        return
    changes = trees.changes(git, old, new)
    lacking = git.fields("diff-index", "--cached", "-z", "--name-only", "--ignore-submodules=none", new, "--")
    if changes.keys().isdisjoint(lacking):  # git writes the index after the last file, so only the branch is behind.
        git.with_a_name().run("update-ref", "-m", "rabisite: finish a merge", f"refs/heads/{branch}", new, old)
        return
    olds = {path: each.old for path, each in changes.items() if each.old}
    news = {path: each.new for path, each in changes.items() if each.new}
    untouched = _matching(git, olds)
    written = _matching(git, news)
    for path, entry in news.items():
        if entry.is_submodule:
            if path not in olds:
                _remove_if_empty(git.folder, Path(path))
        elif path not in untouched and (path in written or _is_cut_off(git, path, entry)):
            (git.folder / path).unlink()
        if path not in olds:
            _remove_if_empty(git.folder, Path(path).parent)
    _bring_back(git, olds)


def _may_be_held(folder: Path, since: float, made: float) -> bool:
    gits = [each.info for each in processes.working_in(folder) if each.info["name"] in ("git", "git.exe")]
    return any(since - _CLOCK_SLACK <= each["create_time"] <= made + _CLOCK_SLACK for each in gits)


def _matching(git: Git, entries: Mapping[str, Entry]) -> set[str]:
    """The paths whose files are exactly these."""
    with trees.spare_index(git.with_settings("core.sparseCheckout=false", "core.ignoreStat=false")) as spare:
        trees.put(spare, entries)
        spare.attempt("update-index", "-q", "--refresh")
        return entries.keys() - set(spare.fields("diff-files", "-z", "--name-only", "--ignore-submodules=all"))


def _is_cut_off(git: Git, path: str, entry: Entry) -> bool:
    """Whether the file is the start of this version. Then it holds nothing of the user's."""
    file = git.folder / path
    if not (entry.is_file and folders.is_reachable(git.folder, path)) or file.is_symlink() or not file.is_file():
        return False
    whole = git.attempt("cat-file", "--filters", f"--path={path}", entry.object_id).stdout
    return whole.startswith(file.read_bytes())


def _remove_if_empty(top: Path, folder: Path) -> None:
    if not folders.is_reachable(top, str(folder)):
        return
    for each in [folder, *folder.parents][:-1]:
        with contextlib.suppress(OSError):
            (top / each).rmdir()


def _bring_back(git: Git, olds: Mapping[str, Entry]) -> None:
    """Only where nothing is, and only what a sparse checkout had."""
    skipped = {line[2:] for line in git.fields("ls-files", "-z", "-t") if line.startswith("S")}
    missing = [path for path in olds if path not in skipped and not os.path.lexists(git.folder / path)]
    with trees.spare_index(git) as spare:
        trees.put(spare, olds)
        spare.attempt("checkout-index", "-z", "--stdin", given=joined(missing))
    git.attempt("update-index", "-q", "--refresh")
