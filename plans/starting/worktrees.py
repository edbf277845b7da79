"""A task's worktree and branch. Each refusal is a `ValidationError` in plain words.

git runs without hooks, because an agent may have written them, and nobody has allowed it to run those.
"""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from rabisite.machine import repositories

_SECONDS = 300
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.quotePath=false")
_NAMELESS = ("user.name=rabisite", "user.email=rabisite@localhost")
_PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_MARKER = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)
_STATUSES = {"A": "new", "D": "deleted"}
_COMPLAINT_LIMIT = 600


@dataclass(frozen=True)
class FileChange:
    path: str
    status: str  # new, deleted or changed


class WorkingCopy:
    """A checkout, or a worktree."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)

    @property
    def exists(self) -> bool:
        return (self.folder / ".git").exists()

    def tip(self, name: str = "HEAD") -> str:
        """Empty if there is no such commit."""
        return self._try("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").stdout.decode().strip()

    def branch(self) -> str:
        """Empty on a detached HEAD."""
        return os.fsdecode(self._run("branch", "--show-current")).strip()

    def uncommitted(self) -> bytes:
        return self._run("status", "--porcelain", "-z", "--untracked-files=all")

    def contains(self, commit: str, within: str = "HEAD") -> bool:
        return self._try("merge-base", "--is-ancestor", commit, within).returncode == 0

    def add_worktree(self, path: Path, branch: str) -> None:
        """Repeating it changes nothing."""
        if WorkingCopy(path).exists:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.tip(f"refs/heads/{branch}"):
            self._run("worktree", "add", "--force", str(path), branch)
        else:
            self._run("worktree", "add", "--no-track", "-b", branch, str(path), "HEAD")

    def remove_worktree(self, path: Path, branch: str) -> None:
        """With all its work."""
        if path.exists():
            self._run("worktree", "remove", "--force", str(path))
        else:  # Its folder was deleted by hand, and git may still list it.
            self._try("worktree", "remove", "--force", str(path))
        if self.tip(f"refs/heads/{branch}"):
            self._run("branch", "-D", branch)

    def commit_all(self, message: str) -> None:
        """It also concludes a merge whose conflicts have been edited away."""
        if marked := [each for each in self._unmerged() if _has_markers(self.folder / each)]:
            raise ValidationError(_("These files still have conflict markers: %(files)s") % {"files": _listed(marked)})
        if self.uncommitted() or self.tip("MERGE_HEAD"):
            self._run("add", "--all")
            self._run("commit", "--allow-empty", f"--message={message}", is_committing=True)

    def merge(self, commit: str, message: str) -> list[str]:
        """Returns the files in conflict. Then nothing has changed."""
        conflicts = self._merge(commit, f"--message={message}")
        if conflicts:
            self._run("merge", "--abort")
        return conflicts

    def conflicts_with(self, commit: str) -> list[str]:
        """It merges and takes that back, so everything must be committed."""
        conflicts = self.begin_merge(commit)
        if self.tip("MERGE_HEAD"):
            self._run("merge", "--abort")
        return conflicts

    def begin_merge(self, commit: str) -> list[str]:
        """Returns the files in conflict, and leaves the markers in them."""
        return self._merge(commit, "--no-commit", "--no-ff")

    def changes_since(self, other: str) -> list[FileChange]:
        """All that it has and `other` lacks, committed or not."""
        base = self._run("merge-base", "HEAD", other).decode().strip()
        fields = _names(self._run("diff", "--name-status", "--no-renames", "-z", base, "--"))
        found = dict(zip(fields[1::2], fields[::2], strict=True))
        found |= dict.fromkeys(_names(self._run("ls-files", "--others", "--exclude-standard", "-z")), "A")
        return [FileChange(path, _STATUSES.get(status, "changed")) for path, status in sorted(found.items())]

    def _merge(self, commit: str, *options: str) -> list[str]:
        if self.tip("MERGE_HEAD") or self._unmerged():
            raise ValidationError(_("Another merge is under way in %(folder)s.") % {"folder": self.folder})
        done = self._try("merge", "--no-autostash", "--no-squash", *options, commit, is_committing=True)
        if done.returncode and not (conflicts := self._unmerged()):
            raise _refusal(done)
        return conflicts if done.returncode else []

    def _unmerged(self) -> list[str]:
        return _names(self._run("diff", "--name-only", "--diff-filter=U", "-z"))

    def _run(self, *arguments: str, is_committing: bool = False) -> bytes:
        done = self._try(*arguments, is_committing=is_committing)
        if done.returncode:
            raise _refusal(done)
        return done.stdout

    def _try(self, *arguments: str, is_committing: bool = False) -> "subprocess.CompletedProcess[bytes]":
        if not (program := shutil.which("git")):
            raise ValidationError(_("git is not installed, so there can be no worktree."))
        if not self.exists:  # git would act on a repository further up.
            raise ValidationError(_("%(folder)s is no longer a git checkout.") % {"folder": self.folder})
        settings = list(_SETTINGS)
        if is_committing and self._try("var", "GIT_COMMITTER_IDENT").returncode:
            settings += _NAMELESS
        command = [program, "--no-optional-locks", *(word for each in settings for word in ("-c", each)), *arguments]
        env = {name: value for name, value in os.environ.items() if name not in _PLACES}
        try:
            return subprocess.run(
                command, cwd=self.folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise ValidationError(_("git refused: %(reason)s") % {"reason": type(error).__name__}) from None


def around(folder: str) -> WorkingCopy:
    """The checkout that this folder is in."""
    return WorkingCopy(repositories.top_of(folder) or folder)


def _refusal(done: "subprocess.CompletedProcess[bytes]") -> ValidationError:
    said = " ".join((done.stderr or done.stdout).decode(errors="replace").split())
    return ValidationError(_("git refused: %(reason)s") % {"reason": said[:_COMPLAINT_LIMIT]})


def _names(output: bytes) -> list[str]:
    return output.decode(errors="replace").split("\0")[:-1]


def _listed(paths: list[str]) -> str:
    return ", ".join(paths[:10])


def _has_markers(file: Path) -> bool:
    return file.is_file() and bool(_MARKER.search(file.read_bytes()))
