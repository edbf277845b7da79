"""Where a branch is checked out, and what a merge would destroy there.

git overwrites ignored files without a word, so this looks at the disk itself.
"""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from rabisite.machine import filters, folders, repositories, work
from rabisite.machine.git import Git, joined, split
from rabisite.machine.obstacles import Blocked, Cause, Obstacle
from rabisite.machine.trees import Change

# The end of the name of a folder in which hooks are run. It stands on the target, but is nobody's checkout.
REHEARSAL = ".rabisite-hooks"

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
# While a branch is rebased or bisected, HEAD is detached and one of these files names it.
_SET_ASIDE = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")


def holder_of(git: Git, branch: str) -> Path | None:
    """The checkout that has this branch, if any."""
    holders = []
    for record in os.fsdecode(git.run("worktree", "list", "--porcelain", "-z")).split("\0\0")[:-1]:
        first, *facts = record.split("\0")
        folder = _top_of_checkout(git, Path(first.removeprefix("worktree ")))
        if folder.name.endswith(REHEARSAL):
            continue
        if f"branch refs/heads/{branch}" in facts:
            holders.append(folder)
        elif "detached" in facts and _is_set_aside(folder, branch):
            raise Blocked(Cause.UNDER_WAY, folder)
    if len(holders) > 1:
        raise Blocked(Cause.CHECKED_OUT_TWICE, branch, tuple(map(str, holders)))
    if holders and not (holders[0] / ".git").exists():
        raise Blocked(Cause.CHECKOUT_MISSING, holders[0])
    return holders[0] if holders else None


def obstacles_in(folder: Path, changes: Mapping[str, Change]) -> list[Obstacle]:
    """What keeps this checkout from taking these changes."""
    git, own = Git(folder), repositories.git_folders(folder)[0]
    if any((own / each).exists() for each in _UNFINISHED) or git.run("ls-files", "--unmerged"):
        return [Obstacle(Cause.UNDER_WAY, str(folder))]
    changed_folders = {parent for path in changes for parent in _parents(path)}
    edited = [
        path
        for path in work.uncommitted_paths(git)
        if path in changes or path in changed_folders or any(each in changes for each in _parents(path))
    ]
    replaced = {path: each.old for path, each in changes.items() if each.old and path not in edited}
    found = {
        Cause.EDITED: sorted(edited),
        Cause.FILTERED: filters.hiding_something(git, replaced),
        Cause.IN_THE_WAY: sorted(in_the_way(folder, changes)),
    }
    return [Obstacle(cause, str(folder), tuple(paths)) for cause, paths in found.items() if paths]


def in_the_way(folder: Path, changes: Mapping[str, Change]) -> set[str]:
    """The paths at which these changes would replace something that the checkout's commit does not hold."""
    going = _Going(folder, [path for path, each in changes.items() if each.old and not each.old.is_submodule])
    found = set()
    for path, change in changes.items():
        if change.new is None or (change.old and change.old.is_submodule == change.new.is_submodule):
            continue
        standing = _first_that_is_no_folder(folder, path) or path
        if not os.path.lexists(folder / standing):
            continue
        is_empty_submodule = change.old and change.old.is_submodule and not any(folders.files_in(folder, standing))
        if not (is_empty_submodule or going.has_all_of(standing)):
            found.add(standing)
    return found


def ignored_in_the_way(folder: Path, changes: Mapping[str, Change]) -> set[str]:
    """For a checkout that is on another branch. git would overwrite these when the user switches to the target."""
    found = set()
    for path in in_the_way(folder, changes):
        checked = Git(folder).attempt("check-ignore", "-z", "--stdin", given=joined(folders.files_in(folder, path)))
        if split(checked.stdout):
            found.add(path)
    return found


def locks_for(git: Git, branch: str) -> list[Path]:
    """The files that git holds while it moves a checkout and its branch."""
    own = git.folder / git.text("rev-parse", "--git-dir")
    shared = git.shared_folder()
    tables = {each / "reftable/tables.list.lock" for each in (own, shared)}
    return [own / "index.lock", own / "HEAD.lock", shared / f"refs/heads/{branch}.lock", *tables]


class _Going:
    """The tracked files that a merge removes or replaces."""

    def __init__(self, folder: Path, paths: Collection[str]) -> None:
        self._folder, self._paths = folder, set(paths)
        self._by_lower_case = {path.lower(): path for path in paths}

    def has_all_of(self, path: str) -> bool:
        """An empty folder is the user's too."""
        is_empty = True
        for file in folders.files_in(self._folder, path):
            if not self._has(file):
                return False
            is_empty = False
        return not is_empty

    def _has(self, path: str) -> bool:
        if path in self._paths:
            return True
        # Where letter case does not count, a file that is renamed to another case seems to be in its own way.
        tracked = self._folder / self._by_lower_case.get(path.lower(), "")
        return os.path.lexists(tracked) and os.path.samestat(tracked.lstat(), (self._folder / path).lstat())


def _first_that_is_no_folder(folder: Path, path: str) -> str:
    return next((each for each in _parents(path) if not folders.is_real(folder / each)), "")


def _parents(path: str) -> list[str]:
    """From the top down."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(1, len(parts))]


def _top_of_checkout(git: Git, listed: Path) -> Path:
    """For a submodule, and a checkout whose .git is elsewhere, git lists its own folder in place of the files."""
    if (listed / ".git").exists() or not (git.folder / ".git").exists():
        return listed
    return git.folder if repositories.git_folders(git.folder)[0].resolve() == listed.resolve() else listed


def _is_set_aside(folder: Path, branch: str) -> bool:
    own = repositories.git_folders(folder)[0]
    named = [os.fsdecode((own / each).read_bytes()).strip() for each in _SET_ASIDE if (own / each).is_file()]
    return branch in named or f"refs/heads/{branch}" in named
