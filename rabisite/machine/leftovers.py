"""What a worktree has that no merge takes, and that goes with it."""

import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path

from rabisite.machine import filters, folders, history, processes, repositories, submodules, trees, work, worktrees
from rabisite.machine.git import Git
from rabisite.machine.trees import Entry
from rabisite.machine.work import Work, Workplace


class Kind(StrEnum):
    EDIT = auto()  # in a submodule
    COMMITS = auto()  # of a submodule
    REPOSITORY = auto()  # the history of one that is no submodule
    BRANCH = auto()  # The task's branch has commits that the worktree has left behind.
    DETACHED = auto()  # a commit that no branch has
    STAGED = auto()
    IGNORED = auto()
    FILTERED = auto()
    PROGRAM = auto()  # It runs there.


@dataclass(frozen=True, order=True)
class Leftover:
    kind: Kind
    name: str


def of(place: Workplace, own: Work, own_pids: Collection[int] = ()) -> list[Leftover]:
    git = place.repository
    found = programs_in(place.worktree, own_pids)
    branch = worktrees.own_branch(place)
    tip = git.commit_id(f"refs/heads/{branch}")
    if tip and not git.is_ancestor(tip, own.commit):
        found.append(Leftover(Kind.BRANCH, branch))
    if place.worktree.exists():
        found += _beside(place.worktree, git.folder, trees.entries(git, own.tree), "")
        found += [Leftover(Kind.STAGED, path) for path in work.only_staged(place.git)]
        for commit in history.left_behind(place.git):
            if git.run("rev-list", "-1", commit, "--not", own.commit, "--branches", "--tags", "--remotes"):
                found.append(Leftover(Kind.DETACHED, commit[:12]))
    if own_folder := repositories.folder_for_worktree(git.path_of("worktrees"), place.worktree):
        found += _unused_submodules(own_folder / "modules")
    return sorted(set(found))


def programs_in(folder: Path, own_pids: Collection[int] = ()) -> list[Leftover]:
    """A terminal shows as its shell. The site's own git commands come and go, and it ends `own_pids` itself."""
    names = {each.info["name"] for each in processes.working_in(folder) if each.pid not in own_pids}
    return [Leftover(Kind.PROGRAM, each) for each in sorted(names - {"git", "git.exe", None})]


def _beside(top: Path, users: Path, entries: Mapping[str, Entry], prefix: str) -> Iterator[Leftover]:
    """All on the disk that these entries lack. git's own list would miss what lies in a folder that it skips."""
    yield from (Leftover(Kind.FILTERED, f"{prefix}{path}") for path in filters.hiding_something(Git(top), entries))
    with_files = {path.rpartition("/")[0] for path in entries}
    known_folders = with_files | {parent.as_posix() for each in with_files for parent in Path(each).parents}
    waiting = [""]
    for parent in waiting:
        for name in os.listdir(top / parent):  # noqa: PTH208 - Making a Path for each file is slow.
            path = f"{parent}{name}"
            entry = entries.get(path)
            if (entry and not entry.is_submodule) or path == ".git":
                continue
            child = top / path
            if entry and submodules.is_filled(child):
                yield from _in_submodule(child, users / path, f"{prefix}{path}/")
            elif child.name == ".git":
                yield Leftover(Kind.REPOSITORY, f"{prefix}{path}")
            elif not folders.is_real(child):
                yield Leftover(Kind.IGNORED, f"{prefix}{path}")
            elif entry or path in known_folders or (child / ".git").exists():
                waiting.append(f"{path}/")
            elif any(folders.files_in(top, path)):
                yield Leftover(Kind.IGNORED, f"{prefix}{path}/")


def _in_submodule(own: Path, users: Path, prefix: str) -> Iterator[Leftover]:
    git = Git(own)
    head = git.commit_id()
    if not (head and git.path_of("index").is_file()):
        yield Leftover(Kind.IGNORED, prefix)
        return
    tips = {head, *git.text("rev-parse", "--branches", "--tags", "--glob=refs/stas[h]").split()}
    tips |= history.left_behind(git)
    unpushed = tips & set(git.text("rev-list", *tips, "--not", "--remotes").split())
    if not all(submodules.is_safe(each, own, users) for each in unpushed):
        yield Leftover(Kind.COMMITS, prefix)
    tree = work.tree_of_files(git, beside=head)
    yield from (Leftover(Kind.EDIT, f"{prefix}{path}") for path in trees.changes(git, head, tree))
    yield from _beside(own, users, trees.entries(git, tree), prefix)


def _unused_submodules(modules: Path) -> Iterator[Leftover]:
    """git keeps a submodule's repository after its files are gone."""
    for parent, inner, files in os.walk(modules):
        if "HEAD" not in files:
            continue
        inner.clear()
        setting = Git(modules).text("config", "--file", str(Path(parent, "config")), "--default=", "core.worktree")
        if not (setting and submodules.is_filled(Path(parent, setting))):
            yield Leftover(Kind.REPOSITORY, Path(parent).relative_to(modules).as_posix())
