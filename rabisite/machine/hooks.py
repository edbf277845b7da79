"""Running the repository's commit hooks for a merge.

The hooks that can refuse a commit run in a rehearsal: a worktree of its own, which stands on the target and has the
result staged. So they see what they would by hand, and a refusal leaves the user's checkout as it was.
"""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rabisite.machine import checkouts, folders, lending, repositories, submodules
from rabisite.machine.git import Git, GitError
from rabisite.machine.review import Review


@dataclass(frozen=True)
class Verdict:
    refused_by: str  # a hook's name, or empty
    tree: str  # as the hooks left it
    message: str


class Hooks:
    """Those of the user's checkout, not those of the result: the agent may have changed these."""

    def __init__(self, home: Git, shown: Review, scratch: Path) -> None:
        self._home = home
        self._shown, self._scratch = shown, scratch
        self._folder = self._home.with_hooks().path_of("hooks").absolute()
        self.output = ""

    def before_commit(self, checks: Sequence[str], message: str, merged: str, *, is_verified: bool) -> Verdict:
        """`merged` is the second parent of a merge commit. Without `is_verified` it is as with `--no-verify`."""
        names = [*checks, "prepare-commit-msg", "commit-msg"] if is_verified else ["prepare-commit-msg"]
        names = list(filter(self._exists, names))
        if not names:
            return Verdict("", self._shown.tree, message)
        git = self._rehearsal
        file = git.path_of("COMMIT_EDITMSG")
        file.write_bytes(message.encode())
        if merged:
            git.path_of("MERGE_HEAD").write_bytes(f"{merged}\n".encode())
        arguments = {"prepare-commit-msg": [str(file), "merge" if merged else "message"], "commit-msg": [str(file)]}
        for name in names:
            if not self._run(git, name, *arguments.get(name, ())):
                git.run("add", "--update")  # Many formatters mend the files and then fail, for the user to add them.
                return Verdict(name, git.text("write-tree"), message)
        written = git.run("stripspace", given=file.read_bytes()).decode(errors="replace")
        return Verdict("", git.text("write-tree"), written or message)

    def after_commit(self, *, is_squash: bool) -> None:
        """They cannot refuse any more."""
        calls = [("post-merge", "1"), ("post-commit",)] if is_squash else [("post-merge", "0")]
        for name, *arguments in calls:
            if self._exists(name):
                git = self._home if self._shown.holder else self._rehearsal
                git.attempt("update-ref", "ORIG_HEAD", self._shown.onto)  # post-merge finds what has changed by it.
                self._run(git, name, *arguments)

    def _exists(self, name: str) -> bool:
        is_configured = self._home.succeeds("config", "--get-regexp", r"^hook\..*\.event$", f"^{name}$")
        return is_configured or any(os.access(self._folder / each, os.X_OK) for each in (name, f"{name}.exe"))

    def _run(self, git: Git, name: str, *arguments: str) -> bool:
        git = git.with_hooks().with_settings(f"core.hooksPath={self._folder}")
        has_passed, output = git.record("hook", "run", "--ignore-missing", name, "--", *arguments)
        self.output += f"$ {name}\n{output.rstrip()}".rstrip() + "\n"
        return has_passed

    @cached_property
    def _rehearsal(self) -> Git:
        folder = _rehearsal_in(self._scratch)
        self._home.run("worktree", "add", "-q", "--no-checkout", "--detach", str(folder), self._shown.onto)
        git = Git(folder)
        git.run("read-tree", "--reset", "-u", self._shown.tree)
        git.run("symbolic-ref", "HEAD", f"refs/heads/{self._shown.target}")  # Hooks often ask for the branch.
        submodules.fill(git, [self._home.folder])
        if (self._home.folder / ".git").exists():
            lending.lend_ignored(self._home, folder)
        _offer_hooks_in_dot_git(git, self._folder)
        return git


def end_rehearsal(repository: Git, scratch: Path) -> None:
    folder = _rehearsal_in(scratch)
    folders.delete(folder)
    with contextlib.suppress(GitError):  # There may have been none.
        repository.run("worktree", "remove", "--force", "--force", str(folder))


def _rehearsal_in(scratch: Path) -> Path:
    return scratch / f"{scratch.name}{checkouts.REHEARSAL}"


def _offer_hooks_in_dot_git(git: Git, hooks: Path) -> None:
    """Hooks call one another as .git/hooks/NAME, but in a worktree .git is a file."""
    own = repositories.git_folders(git.folder)[0]
    with contextlib.suppress(OSError):  # Windows allows links only in developer mode.
        (own / "hooks").symlink_to(hooks, target_is_directory=True)
        (git.folder / ".git").unlink()
        (git.folder / ".git").symlink_to(own, target_is_directory=True)
