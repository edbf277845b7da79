"""The repository and branch that a folder belongs to.

This reads git's own pointer files. It runs in every hook, where starting git twice would take longer than the rest.
"""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from rabisite.runtime import paths

_POINTER_LIMIT = 4096
_UNNAMED = ".invalid"  # What HEAD says when branches are kept in a reftable.


@dataclass(frozen=True)
class Checkout:
    repository: str  # The main checkout. Outside git, the folder itself.
    branch: str = ""
    is_worktree: bool = False

    @property
    def columns(self) -> dict[str, str | bool]:
        return {
            "repository": self.repository,
            "repository_key": paths.workspace_identity(self.repository),
            "branch": self.branch,
            "is_worktree": self.is_worktree,
        }


def of(folder: str) -> Checkout:
    with contextlib.suppress(OSError, ValueError):
        if root := top_of(folder):
            return _checkout_at(root)
    return Checkout(folder)


def top_of(folder: str) -> Path | None:
    """The top of the checkout that the folder is in."""
    with contextlib.suppress(OSError, ValueError):
        start = Path(folder)
        if start.is_absolute() and start.is_dir():
            return next((each for each in (start, *start.parents) if (each / ".git").exists()), None)
    return None


def git_folders(root: Path) -> tuple[Path, Path]:
    """The checkout's own folder of git's, and the one that it shares with other worktrees."""
    own = root / ".git"
    if own.is_file():  # A worktree or a submodule.
        own = root / _pointer(own).removeprefix("gitdir:").strip()
    if not (own / "commondir").is_file():
        return own, own
    return own, Path(os.path.normpath(own / _pointer(own / "commondir")))


def folder_for_worktree(register: Path, worktree: Path) -> Path | None:
    """Its own folder of git's, found among those in `register`. So the worktree itself may be gone."""
    for file in register.glob("*/gitdir"):
        if (file.parent / _pointer(file)).parent.resolve() == worktree.resolve():
            return file.parent
    return None


def _checkout_at(root: Path) -> Checkout:
    own, shared = git_folders(root)
    branch = _branch(_pointer(own / "HEAD"))
    if own == shared:
        return Checkout(str(root), branch)
    main = shared.parent if shared.name == ".git" else shared  # A bare repository has no checkout.
    return Checkout(str(main), branch, is_worktree=True)


def _branch(head: str) -> str:
    if not head.startswith("ref: "):
        return head[:7]  # A detached HEAD is a commit.
    name = head.removeprefix("ref: refs/heads/")
    return "" if name == _UNNAMED else name


def _pointer(file: Path) -> str:
    if not file.is_file():
        return ""
    with file.open(encoding="utf-8") as opened:
        return opened.readline(_POINTER_LIMIT).strip().replace("\0", "")
