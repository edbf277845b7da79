"""A checkout of exactly what a merge would land, for a check to run in.

In the task's own worktree a check would miss what the target has gained, and might pass on files that do not land.
"""

import contextlib
from pathlib import Path

from rabisite.machine import folders, submodules, trees
from rabisite.machine.git import Git, GitError
from rabisite.machine.work import Workplace


def make(place: Workplace, tree: str, onto: str, folder: Path) -> None:
    git = place.repository
    commit = trees.stand_in_commit(git, tree, [onto], "The result of the merge")
    folder.parent.mkdir(parents=True, exist_ok=True)
    git.run("worktree", "add", "-q", "--detach", str(folder), commit)
    submodules.fill(Git(folder), [git.folder, place.worktree])


def clear_up(checkout: Path, folder: Path) -> None:
    folders.delete(folder)
    with contextlib.suppress(GitError):  # There may have been none.
        Git(checkout).run("worktree", "remove", "--force", "--force", str(folder))
