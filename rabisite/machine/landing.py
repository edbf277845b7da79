"""Landing a reviewed result: making its commit, and moving the target to it."""

from dataclasses import dataclass
from pathlib import Path

from rabisite.machine import checkouts, folders, hooks, moving, submodules, trees, worktrees
from rabisite.machine.git import Git
from rabisite.machine.hooks import Hooks
from rabisite.machine.review import Review
from rabisite.machine.work import Workplace


@dataclass(frozen=True)
class Wish:
    """How the owner wants it merged."""

    title: str  # for the commit of what the agent left uncommitted
    message: str
    is_squash: bool = True
    is_verified: bool = True


@dataclass(frozen=True)
class Prepared:
    tree: str  # as the hooks left it
    refused_by: str = ""
    commit: str = ""  # Empty if a hook has refused, or changed the tree.
    work_commit: str = ""


class Landing:
    """Until `move`, nothing of the user's changes. `scratch` is its own folder, which `clear_up` deletes."""

    def __init__(self, place: Workplace, shown: Review, wish: Wish, scratch: Path) -> None:
        self._place, self._shown, self._wish, self._scratch = place, shown, wish, scratch
        self._git = place.repository
        # The user's hooks, name and key may depend on the branch and the folder that they commit in.
        self._users = Git(shown.holder) if shown.holder else self._git
        scratch.mkdir(parents=True, exist_ok=True)
        self._hooks = Hooks(self._users, shown, scratch)

    @property
    def output(self) -> str:
        return self._hooks.output

    def prepare(self) -> Prepared:
        shown, wish = self._shown, self._wish
        work_commit = worktrees.commit_of(self._git, shown.work, wish.title, may_sign=not wish.is_squash)
        merged = "" if wish.is_squash else work_commit
        message = f"{wish.message}\n"
        verdict = self._hooks.before_commit(self._checks(work_commit), message, merged, is_verified=wish.is_verified)
        if verdict.refused_by or verdict.tree != shown.tree:
            return Prepared(verdict.tree, verdict.refused_by)
        parents = [shown.onto, merged] if merged else [shown.onto]
        commit = trees.commit(self._users, shown.tree, parents, verdict.message, may_sign=True)
        return Prepared(shown.tree, commit=commit, work_commit=work_commit)

    def move(self, commit: str) -> str:
        """Returns what git said against it. `has_landed` says whether it is done."""
        place, shown = self._place, self._shown
        for path, lone in shown.lone_commits.items():
            submodules.copy_commit(lone, place.worktree / path, self._users.folder / path, place.branch)
        holder = checkouts.holder_of(self._git, shown.target)
        if holder and holder.resolve() == place.worktree.resolve():
            worktrees.leave_branch(place)
        order = moving.Move(str(self._git.folder), shown.target, shown.onto, commit, f"rabisite: merge {place.branch}")
        return moving.make(order, self._scratch)

    def run_last_hooks(self) -> None:
        self._hooks.after_commit(is_squash=self._wish.is_squash)

    def _checks(self, work_commit: str) -> list[str]:
        if self._wish.is_squash:
            return ["pre-commit"]
        # By hand, pre-commit would have seen what the agent left uncommitted, and every resolved conflict.
        unseen = self._git.run("rev-list", "-1", f"--grep=^{worktrees.TRAILER}$", work_commit, f"^{self._shown.known}")
        return ["pre-commit", "pre-merge-commit"] if unseen or self._shown.conflicts else ["pre-merge-commit"]


def has_landed(git: Git, commit: str, target: str) -> bool:
    """If the user has renamed the target since, any branch counts."""
    if not (commit and git.commit_id(commit)):
        return False
    if tip := git.branches().get(target):
        return git.is_ancestor(commit, tip)
    return bool(git.run("for-each-ref", "--contains", commit, "refs/heads"))


def clear_up(place: Workplace, scratch: Path) -> None:
    """It is also all that a landing needs after a crash."""
    moving.settle(scratch)
    hooks.end_rehearsal(place.repository, scratch)
    folders.delete(scratch)
