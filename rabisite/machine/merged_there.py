"""Work that was merged on a remote. The user's own branch lacks it until they pull."""

from collections.abc import Collection

from rabisite.machine import history
from rabisite.machine.git import Git
from rabisite.machine.review import Review
from rabisite.machine.work import Work


def hold_all(git: Git, commits: Collection[str], own: Work) -> bool:
    """Whether one of these commits has all of the work."""
    return any(git.tree_id(each) == own.tree or git.is_ancestor(own.commit, each) for each in commits if each)


def applied_to(git: Git, found: Review, landed: Collection[str]) -> Review:
    """With all of the work in these commits, there is nothing left to merge."""
    if not hold_all(git, landed, found.work):
        return found
    return Review(found.target, found.onto, found.onto_tree, found.known, found.work, found.onto_tree, found.onto_tree)


def own_part(git: Git, head: str, own: Work, pushed: str) -> str:
    """The newest commit of the task's whose work is in a pull request's `head`. Others may have rebased that."""
    if git.is_ancestor(own.commit, head):
        return own.commit
    if git.commit_id(pushed) and history.fork_point(git, head, pushed):
        merged = history.merge(git, head, pushed)
        if merged.is_clean and merged.tree == git.tree_id(head):
            return pushed
    return head


def tip_before(git: Git, merge_commit: str, head: str) -> str:
    """Where the target stood. A rebase has added each commit of `head`, and the other ways one."""
    own = history.subjects(git, "--no-merges", head, f"^{merge_commit}")
    if own and history.subjects(git, f"--max-count={len(own)}", merge_commit) == own:
        return git.commit_id(f"{merge_commit}~{len(own)}")
    return git.commit_id(f"{merge_commit}^")
