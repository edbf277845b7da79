"""Making a task's worktree, and the few changes that the site makes in it."""

from collections.abc import Sequence
from pathlib import Path

from rabisite.machine import checkouts, conflicts, filters, history, submodules, trees, work
from rabisite.machine.git import Git, GitError, complaint, joined
from rabisite.machine.obstacles import Blocked, Cause
from rabisite.machine.review import Review
from rabisite.machine.work import Work, Workplace

# It marks the commits that no hook has seen.
TRAILER = "Committed-by: rabisite"

# Whatever the user has set for their own merges.
_PLAIN_MERGE = ("--no-commit", "--no-ff", "--no-squash", "--no-autostash", "--no-verify-signatures", "--strategy=ort")


def make(place: Workplace, start: str, submodule_sources: Sequence[Path] = ()) -> None:
    git = place.repository
    place.worktree.parent.mkdir(parents=True, exist_ok=True)
    git.run("worktree", "add", "-q", "--no-track", "-b", place.branch, str(place.worktree), start)
    submodules.fill(place.git, [git.folder, *submodule_sources])


def is_whole(place: Workplace) -> bool:
    try:
        work.require_whole(place)
    except Blocked:
        return False
    return True


def is_untouched(place: Workplace) -> bool:
    """It is as it was made, but for ignored files."""
    visited = set(place.git.text("reflog", "show", "--format=%H", "HEAD", "--").split())
    return len(visited) == 1 and not work.has_uncommitted(place.git)


def own_branch(place: Workplace) -> str:
    """Its name now. The agent may have renamed it."""
    git = place.repository
    if git.commit_id(f"refs/heads/{place.branch}") or not is_whole(place):
        return place.branch
    current = place.git.branch()
    log = git.attempt("reflog", "show", "--format=%gs", f"refs/heads/{current}", "--").stdout
    return current if f"renamed refs/heads/{place.branch} to ".encode() in log else place.branch


def commit_of(git: Git, own: Work, title: str, *, may_sign: bool = False) -> str:
    """A commit of the user's that holds the work. No branch has it yet."""
    if own.is_committed:
        return own.head
    return trees.commit(git, own.tree, [own.head, *own.merging], f"{title}\n\n{TRAILER}\n", may_sign=may_sign)


def stand_on(place: Workplace, commit: str, *, keeps_staged: bool = True) -> None:
    """Make a commit from `commit_of` the worktree's own, unless that has gone on since. No file changes."""
    if not is_whole(place) or place.git.commit_id() != place.git.commit_id(f"{commit}^"):
        return
    if place.git.branch() != own_branch(place):
        leave_branch(place)
    staged = work.only_staged(place.git) if keeps_staged else {}
    place.git.run("reset", "-q", "--mixed", commit, "--")
    trees.put(place.git, staged)


def leave_branch(place: Workplace) -> None:
    """The agent may have switched to one of the user's branches, which must not move with the worktree."""
    place.git.run("update-ref", "--no-deref", "HEAD", place.git.commit_id())


def commit_all(place: Workplace, title: str) -> str:
    own = work.read(place)
    commit = commit_of(place.repository, own, title)
    if not own.is_committed:
        stand_on(place, commit)
    return commit


def begin_merge(place: Workplace, shown: Review, title: str) -> None:
    """Leave the conflicts in the worktree's files, as `git merge` does, with the choices that are made already."""
    if any(each.is_in_worktree for each in shown.open_conflicts):
        return  # Those come first, or there would be markers inside markers.
    git = place.git.with_a_name().with_settings("rerere.enabled=false")
    work.require_whole(place)
    commit = commit_of(git, shown.work, title)
    merged = history.merge(git, commit, shown.known)
    changes = trees.changes(git, commit, merged.tree)
    if in_the_way := checkouts.in_the_way(place.worktree, changes):
        raise Blocked(Cause.IN_THE_WAY, place.worktree, tuple(sorted(in_the_way)))
    if filtered := filters.hiding_something(git, {path: each.old for path, each in changes.items() if each.old}):
        raise Blocked(Cause.FILTERED, place.worktree, tuple(filtered))
    if not shown.work.is_committed:
        stand_on(place, commit, keeps_staged=False)  # git begins no merge while something is staged.
    if git.branch() != own_branch(place):
        leave_branch(place)
    _merge(git, shown.known, [place.repository.folder])
    _write(git, conflicts.edits_of(each for each in shown.conflicts if each.kind != conflicts.Kind.IN_THE_WAY))


def _merge(git: Git, commit: str, submodule_sources: Sequence[Path]) -> None:
    before = submodules.pointers(git)
    done = git.attempt("merge", *_PLAIN_MERGE, commit)
    if done.returncode and not git.commit_id("MERGE_HEAD"):
        raise GitError(complaint(done))
    submodules.follow(git, before, submodule_sources)


def _write(git: Git, edits: conflicts.Edits) -> None:
    """Every version that this replaces is in a commit. What is not simple to write stays a choice of the review."""
    tracked = {path for path, _stage, entry in trees.index_entries(git) if not entry.is_submodule}
    edits = {path: entry for path, entry in edits.items() if path in tracked and not (entry and entry.is_submodule)}
    trees.put(git, edits)
    for path in edits:
        (git.folder / path).unlink(missing_ok=True)
    if written := [path for path, entry in edits.items() if entry]:
        git.run("checkout-index", "-z", "--index", "--stdin", given=joined(written))
