"""Taking a worktree out of its repository, keeping it for a while, and bringing it back.

Its folder is renamed in one step, so a crash never leaves it half deleted. Every function here can be repeated.
"""

import contextlib
import shutil
from datetime import datetime
from pathlib import Path

import msgspec

from rabisite.machine import folders, repositories, work, worktrees
from rabisite.machine.git import Git, GitError
from rabisite.machine.obstacles import Blocked, Cause
from rabisite.machine.work import Workplace

_LABEL, _FILES, _GIT = "label.json", "files", "git"


class _Label(msgspec.Struct, frozen=True):
    repository: str = ""
    branch: str = ""
    git_folder: str = ""  # where git kept the worktree's index and submodules


def put_away(place: Workplace, box: Path) -> None:
    if not is_put_away(place, box):
        box.mkdir(parents=True, exist_ok=True)
        draft = box / "draft"
        draft.write_bytes(msgspec.json.encode(_keep_what_git_has(place, box)))
        draft.replace(box / _LABEL)
        if place.worktree.exists():
            place.worktree.rename(box / _FILES)
    label = _label_of(box)
    if label.repository and Path(label.repository).is_dir():
        git = Git(Path(label.repository))
        # Twice, because git locks a worktree while it fills it.
        git.attempt("worktree", "remove", "--force", "--force", str(place.worktree))
        if git.commit_id(f"refs/heads/{label.branch}") == git.commit_id(_ref(box, "branch")):
            git.attempt("branch", "-D", label.branch)  # git refuses if the user has it checked out, and it stays.


def is_put_away(place: Workplace, box: Path) -> bool:
    """Whether `put_away` is past the point from which it can only go on."""
    return (box / _LABEL).is_file() and not place.worktree.exists()


def work_in(git: Git, box: Path) -> str:
    """The commit that holds its work, or nothing."""
    return git.commit_id(_ref(box, "work")) or git.commit_id(_ref(box, "branch"))


def delete_files(box: Path) -> None:
    """Its commits stay until the box goes."""
    folders.delete(box / _FILES)
    folders.delete(box / _GIT)


def bring_back(place: Workplace, box: Path) -> None:
    label = _label_of(box)
    if label.repository:
        git = Git(Path(label.repository))
        if not git.folder.is_dir():
            raise Blocked(Cause.NO_REPOSITORY, git.folder)
        tip = git.commit_id(_ref(box, "branch"))
        if tip and not git.commit_id(f"refs/heads/{label.branch}"):
            git.run("branch", "--no-track", label.branch, tip)
    if (box / _FILES).exists():
        if label.git_folder:
            folders.delete(Path(label.git_folder))  # An earlier try may have copied a part.
            shutil.copytree(box / _GIT, label.git_folder, symlinks=True)
        (box / _FILES).rename(place.worktree)


def throw_away(box: Path) -> None:
    if (box / _LABEL).is_file() and (repository := _label_of(box).repository):
        with contextlib.suppress(GitError):  # The repository may be gone.
            for name in ("branch", "work", "index"):
                Git(Path(repository)).run("update-ref", "-d", _ref(box, name))
    folders.delete(box)


def older_than(shelf: Path, moment: datetime) -> list[Path]:
    labels = shelf.glob(f"*/{_LABEL}")
    return [each.parent for each in labels if each.stat().st_mtime < moment.timestamp()]


def _keep_what_git_has(place: Workplace, box: Path) -> _Label:
    """Refs keep git from pruning what the worktree will need."""
    try:
        git = place.repository
    except Blocked:  # Without its repository it is a plain folder.
        return _Label()
    branch = worktrees.own_branch(place)
    kept = {"branch": git.commit_id(f"refs/heads/{branch}")}
    if worktrees.is_whole(place):
        kept["work"] = place.git.commit_id()
        with contextlib.suppress(Blocked, GitError):  # The files themselves are kept in any case.
            kept["work"] = work.read(place).commit
            with work.wary_index(place.git) as spare:
                kept["index"] = spare.text("write-tree")
    for name, object_id in kept.items():
        if object_id:
            git.run("update-ref", _ref(box, name), object_id)
    git_folder = repositories.folder_for_worktree(git.path_of("worktrees"), place.worktree)
    folders.delete(box / _GIT)
    if git_folder:
        shutil.copytree(git_folder, box / _GIT, symlinks=True)
    return _Label(str(git.folder), branch, str(git_folder or ""))


def _label_of(box: Path) -> _Label:
    return msgspec.json.decode((box / _LABEL).read_bytes(), type=_Label)


def _ref(box: Path, name: str) -> str:
    # A box is named after a folder, whose name may not be allowed in a ref. It ends in a random part.
    return f"refs/rabisite/{box.name.rpartition('-')[2]}/{name}"
