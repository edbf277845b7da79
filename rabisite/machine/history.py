"""Merging two commits in memory, as if every squash had been a real merge."""

import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from rabisite.machine import trees
from rabisite.machine.git import Git, GitError, complaint, split
from rabisite.machine.trees import Entry

# By a commit of some task's work, the commits with which it has landed. After a squash, git does not know.
Landings = Mapping[str, Sequence[str]]

BASE, OURS, THEIRS = 1, 2, 3  # git's numbers for the versions of a file in conflict

_STAND_IN = "Record work that was squashed"


@dataclass(frozen=True)
class Merged:
    tree: str  # Files in conflict have markers, or one side's version.
    is_clean: bool
    stages: dict[str, dict[int, Entry]]  # of each path in conflict


def merge(git: Git, ours: str, theirs: str) -> Merged:
    done = git.attempt("merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs)
    if done.returncode not in (0, 1) or not done.stdout:
        raise GitError(complaint(done))
    tree, *lines = split(done.stdout)
    return Merged(tree, done.returncode == 0, by_path(map(trees.staged, filter(None, lines))))


def favouring(git: Git, stages: Mapping[int, Entry], winner: int) -> Entry | None:
    """A file's three versions merged, with one side's lines where they conflict. None unless they are text."""
    with tempfile.TemporaryDirectory() as scratch:
        files = {stage: Path(scratch, str(stage)) for stage in (OURS, BASE, THEIRS)}
        for stage, file in files.items():
            file.write_bytes(trees.content(git, stages[stage]))
        done = git.attempt("merge-file", "-p", "--ours" if winner == OURS else "--theirs", *map(str, files.values()))
    if done.returncode:
        return None
    mode = stages[THEIRS].mode if stages[OURS].mode == stages[BASE].mode else stages[OURS].mode
    return Entry(mode, git.text("hash-object", "-w", "--stdin", given=done.stdout))


def by_path(staged: Iterable[tuple[str, int, Entry]]) -> dict[str, dict[int, Entry]]:
    found: dict[str, dict[int, Entry]] = defaultdict(dict)
    for path, stage, entry in staged:
        found[path][stage] = entry
    return dict(found)


def holds(git: Git, target: str, commit: str, landings: Landings) -> bool:
    """Whether the target has this commit's work, merged or squashed."""
    if any(_has_landing(git, target, each) for each in landings.get(commit, ())):
        return True
    return bool(commit and git.commit_id(commit)) and not lacking(git, target, commit)


def lacking(git: Git, target: str, commit: str) -> list[str]:
    """Those of its commits that the target has neither as they are, nor reworded or rebased."""
    return git.text("rev-list", "--cherry-pick", "--right-only", f"{target}...{commit}").split()


def _has_landing(git: Git, target: str, commit: str) -> bool:
    return bool(git.commit_id(commit)) and commit not in lacking(git, target, commit)


def left_behind(git: Git) -> set[str]:
    """The commits that HEAD was on whenever it was switched. Those made on a detached HEAD are known only here."""
    log = git.attempt("reflog", "show", "--format=%H %gs", "HEAD", "--").stdout.splitlines()
    return {earlier.split()[0].decode() for later, earlier in pairwise(log) if b" checkout: moving from " in later}


def only_in_commits(git: Git, head: str, known: str, result: Collection[str]) -> list[str]:
    """The files that its commits add, other than those of the result."""
    commits = git.run("rev-list", head, f"^{known}")
    options = ("-r", "-z", "--root", "--name-only", "--no-commit-id", "--no-renames", "--diff-filter=A")
    return sorted(set(git.fields("diff-tree", "--stdin", *options, given=commits)) - set(result))


def with_landed(git: Git, target: str, work: str, landings: Landings) -> str:
    """The target, or a stand-in for it that also descends from the parts of `work` that were squashed into it.

    Without that, work that builds on squashed work would conflict with it, or bring it in a second time.
    """
    own = git.text("rev-list", work, f"^{target}").split()
    landed = [each for each in own if each in landings and holds(git, target, each, landings)]
    if not landed:
        return target
    return trees.stand_in_commit(git, git.tree_id(target), [target, *landed], _STAND_IN)


def stood_for(git: Git, commit: str) -> str:
    """The target that `with_landed` was given."""
    return f"{commit}^" if subjects(git, "--max-count=1", commit) == [_STAND_IN] else commit


def fork_point(git: Git, one: str, other: str) -> str:
    """Empty if they share no history."""
    return git.attempt("merge-base", one, other).stdout.decode().strip()


def subjects(git: Git, *selection: str) -> list[str]:
    listed = git.run("rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%s", *selection, "--")
    return listed.decode(errors="replace").splitlines()


def combined(git: Git, start: str, commit: str, message: str, landings: Landings) -> str:
    """A commit that holds both. Empty if they conflict."""
    if git.is_ancestor(start, commit):
        return commit
    known = with_landed(git, start, commit, landings)
    if git.is_ancestor(commit, known):
        return start
    merged = merge(git, known, commit)
    return trees.commit(git, merged.tree, [start, commit], message) if merged.is_clean else ""
