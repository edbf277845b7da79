"""Reading all that a worktree holds, committed or not, without changing it."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rabisite.machine import repositories, submodules, trees
from rabisite.machine.git import Git, joined
from rabisite.machine.obstacles import Blocked, Cause
from rabisite.machine.trees import Entry

NEW_FILES_LIMIT = 20_000


@dataclass(frozen=True)
class Workplace:
    """A worktree, its branch, and the checkout that it was made from."""

    checkout: Path
    worktree: Path
    branch: str

    @property
    def repository(self) -> Git:
        if (self.checkout / ".git").exists():
            return Git(self.checkout)
        # That checkout may have been a worktree itself, which has gone since.
        found = repositories.of(str(self.worktree))
        if not found.is_worktree:
            raise Blocked(Cause.NO_REPOSITORY, self.checkout)
        return Git(Path(found.repository))

    @property
    def git(self) -> Git:
        return Git(self.worktree)


@dataclass(frozen=True)
class Work:
    head: str
    tree: str  # of every file that git does not ignore
    commit: str  # It has that tree. With uncommitted work it is a stand-in, which no branch holds.
    merging: tuple[str, ...] = ()  # what an unfinished merge brings in
    unmerged: list[tuple[str, int, Entry]] = field(default_factory=list)

    @property
    def is_committed(self) -> bool:
        return self.commit == self.head


def read(place: Workplace) -> Work:
    """Of a worktree that was deleted by hand, its branch is left."""
    repository = place.repository
    if not place.worktree.exists():
        tip = repository.commit_id(f"refs/heads/{place.branch}")
        if not tip:
            raise Blocked(Cause.NO_WORK, place.worktree)
        return Work(tip, repository.tree_id(tip), tip)
    require_whole(place)
    git, own_folder = place.git, repositories.git_folders(place.worktree)[0]
    if any((own_folder / each).exists() for each in ("rebase-merge", "rebase-apply")):
        raise Blocked(Cause.UNDER_WAY, place.worktree)  # Some of its commits are in neither HEAD nor the files.
    head = git.commit_id()
    if not head:
        raise Blocked(Cause.FOREIGN, place.worktree)
    merging = tuple(each.read_text("ascii").split()[0] for each in own_folder.glob("MERGE_HEAD"))
    tree = tree_of_files(git, beside=repository.commit_id())
    if tree == git.tree_id(head) and not merging:
        return Work(head, tree, head)
    commit = trees.stand_in_commit(git, tree, [head, *merging], "Uncommitted work")
    return Work(head, tree, commit, merging, list(trees.index_entries(git, "--unmerged")))


def require_whole(place: Workplace) -> None:
    if not (place.worktree / ".git").exists():
        raise Blocked(Cause.FOREIGN, place.worktree)
    own, shared = repositories.git_folders(place.worktree)
    if own == shared or shared.resolve() != place.repository.shared_folder().resolve():
        raise Blocked(Cause.FOREIGN, place.worktree)
    # git writes the index after the last file. Without it, every file that is missing would count as deleted.
    # A later `git add` writes one too, so git's own lock on a worktree that it is filling also counts.
    if not (own / "index").is_file() or any(each.read_bytes() == b"initializing\n" for each in own.glob("locked")):
        raise Blocked(Cause.HALF_MADE, place.worktree)


def tree_of_files(git: Git, beside: str) -> str:
    """The submodules of the commit `beside` stay submodules, even if .gitmodules does not name them."""
    with wary_index(git) as spare:
        _open_inner_repositories(spare, beside)
        untouched = _untouched_submodules(spare)
        spare.run("add", "--all", "--sparse")
        trees.put(spare, untouched)
        return spare.text("write-tree")


def uncommitted_paths(git: Git) -> set[str]:
    """The tracked files that are edited or staged. A submodule counts only when another commit of it is staged."""
    with wary_index(git) as spare:
        spare.attempt("update-index", "-q", "--refresh")
        edited = spare.fields("diff-files", "-z", "--name-only", "--ignore-submodules=all")
        staged = spare.fields("diff-index", "--cached", "-z", "--name-only", "--ignore-submodules=none", "HEAD", "--")
    return {*edited, *staged}


def only_staged(git: Git) -> dict[str, Entry]:
    """What was staged and then deleted from the disk."""
    staged = git.fields("diff-index", "--cached", "-z", "--name-only", "--diff-filter=AM", "HEAD", "--")
    absent = {path for path in staged if not os.path.lexists(git.folder / path)}
    if not absent:
        return {}
    return {path: entry for path, stage, entry in trees.index_entries(git) if path in absent and not stage}


def has_uncommitted(git: Git) -> bool:
    return bool(git.run("status", "--porcelain", "--untracked-files=all"))


@contextlib.contextmanager
def wary_index(git: Git) -> Iterator[Git]:
    """A copy of the index without the two flags that make git overlook an edit."""
    with trees.spare_index(git.with_settings("core.ignoreStat=false"), is_a_copy=True) as spare:
        tagged = [(line[0], line[2:]) for line in spare.fields("ls-files", "-z", "-v")]
        assumed = [path for tag, path in tagged if tag.islower()]
        # A skipped file that is absent belongs to a sparse checkout, and is not deleted.
        skipped = [path for tag, path in tagged if tag in "Ss" and os.path.lexists(git.folder / path)]
        for flag, paths in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if paths:
                spare.run("update-index", "-z", flag, "--stdin", given=joined(paths))
        yield spare


def _open_inner_repositories(spare: Git, beside: str) -> None:
    """Have git take the files of a repository that is no submodule. It would otherwise record a mere pointer."""
    declared = submodules.declared(spare)
    pointers = {path for path, _stage, entry in trees.index_entries(spare) if entry.is_submodule} - declared
    if pointers and beside:
        pointers -= {path for path, entry in trees.entries(spare, beside).items() if entry.is_submodule}
    opened: set[str] = set()
    while inner := (pointers | _untracked_repositories(spare)) - declared - opened:
        # git looks into any folder in which the index has a file. `add --all` drops this one again, as it is absent.
        marker = Entry("100644", spare.text("hash-object", "-w", "--stdin"))
        trees.put(spare, {f"{path}/.rabisite-marker": marker for path in inner})
        opened |= inner


def _untouched_submodules(git: Git) -> dict[str, Entry]:
    """A rebase leaves a submodule on its old commit, which `add` would take for a change back to that."""
    paths = [each for each in submodules.declared(git) if submodules.is_as_filled(git.folder / each)]
    if not paths:
        return {}
    return {path: entry for path, stage, entry in trees.index_entries(git) if path in paths and not stage}


def _untracked_repositories(spare: Git) -> set[str]:
    new = spare.fields("ls-files", "-z", "--others", "--exclude-standard")
    if len(new) > NEW_FILES_LIMIT:
        raise Blocked(Cause.TOO_MANY, spare.folder)
    return {path.removesuffix("/") for path in new if path.endswith("/")}
