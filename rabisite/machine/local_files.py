"""The ignored files of a checkout that its worktrees need too, such as `.env`."""

import shutil
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from rabisite.machine.git import Git, joined, split

LIST = ".worktreeinclude"

_OFFERED = 20


def has_list(top: Path) -> bool:
    return (top / LIST).is_file()


def env_files(top: Path) -> list[str]:
    """Those to offer where there is no list. A folder that is ignored whole is not searched."""
    ignored = Git(top).fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return [each for each in ignored if _is_env(each) and (top / each).is_file()][:_OFFERED]


def wanted(top: Path, chosen: Collection[str]) -> list[str]:
    """What the list names, or without one what was chosen. Only ignored files count, as in Claude Code."""
    git = Git(top)
    named = list(chosen)
    if has_list(top):
        named = git.fields("ls-files", "-z", "--others", "--ignored", f"--exclude-from={top / LIST}")
    return _ignored_among(git, [each for each in named if (top / each).is_file()])


def copy(top: Path, worktree: Path, names: Collection[str]) -> list[str]:
    """Returns those that were copied. One that the worktree's commit does not ignore would land, so it is left out."""
    copied = []
    for name in _ignored_among(Git(worktree), names):
        place = worktree / name
        if place.exists() or not place.resolve().is_relative_to(worktree.resolve()):
            continue
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(top / name, place)
        copied.append(name)
    return copied


def _ignored_among(git: Git, names: Collection[str]) -> list[str]:
    return split(git.attempt("check-ignore", "-z", "--stdin", given=joined(names)).stdout)


def _is_env(path: str) -> bool:
    name = PurePosixPath(path).name
    return name == ".env" or name.startswith(".env.")
