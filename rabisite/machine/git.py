"""The one place that runs git.

It runs none of the repository's hooks unless it is told to, because an agent may have written them.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from rabisite.machine import processes

OLDEST_VERSION = (2, 38)  # the first with `merge-tree --write-tree`

_SECONDS = 600
_OUTPUT_LIMIT = 20_000
# A site that was started from inside a git command inherits these. They would send git to another repository.
PLACES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE")
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_REPLACE_OBJECTS": "1", "GIT_EDITOR": ":"}
_SETTINGS = ("core.fsmonitor=false", "core.quotePath=false", "submodule.recurse=false", "i18n.commitEncoding=UTF-8")
# A newer git also takes hooks from its configuration, whatever `core.hooksPath` says.
_EVENTS = ("post-checkout", "post-index-change", "post-merge", "pre-auto-gc", "reference-transaction")
_NO_HOOKS = (f"core.hooksPath={os.devnull}", *(f"hook.{each}.enabled=false" for each in _EVENTS))
_NAMELESS = ("user.name=rabisite", "user.email=rabisite@localhost")


class GitError(Exception):
    """git failed. The text is what it said."""


class NoGit(GitError):
    """git is not installed, or too old."""


@dataclass(frozen=True)
class Git:
    """git in one folder, which is the top of a checkout or a bare repository."""

    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict, hash=False)
    settings: tuple[str, ...] = ()
    runs_hooks: bool = False
    is_isolated: bool = False  # It reads none of the user's configuration.
    seconds: float = _SECONDS

    def with_variables(self, **variables: str) -> Self:
        return replace(self, variables={**self.variables, **variables})

    def with_settings(self, *settings: str) -> Self:
        return replace(self, settings=(*self.settings, *settings))

    def with_hooks(self) -> Self:
        return replace(self, runs_hooks=True)

    def with_a_name(self) -> Self:
        """Able to commit, also for a user who has never told git their name."""
        if self.succeeds("var", "GIT_COMMITTER_IDENT"):
            return self
        return self.with_settings(*_NAMELESS)

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        done = self.attempt(*arguments, given=given)
        if done.returncode:
            raise GitError(complaint(done))
        return done.stdout

    def text(self, *arguments: str, given: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, given=given)).removesuffix("\n")

    def fields(self, *arguments: str, given: bytes = b"") -> list[str]:
        """The output of a command that was given `-z`."""
        return split(self.run(*arguments, given=given))

    def succeeds(self, *arguments: str) -> bool:
        return self.attempt(*arguments).returncode == 0

    def attempt(self, *arguments: str, given: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        """An exit status other than 0 is no error here."""
        pipe = subprocess.PIPE
        with self.start(*arguments, stdin=pipe, stdout=pipe, stderr=pipe) as process:
            try:
                output, errors = process.communicate(given, self.seconds)
            except subprocess.TimeoutExpired:
                processes.kill(process.pid)
                raise GitError(self._too_slow(arguments)) from None
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def record(self, *arguments: str) -> tuple[bool, str]:
        """Whether it succeeded, and the end of all that it printed."""
        # A pipe would stay open for as long as anything that a hook has left running.
        with tempfile.TemporaryFile() as log:
            process = self.start(*arguments, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            ending = ""
            try:
                process.wait(self.seconds)
            except subprocess.TimeoutExpired:
                processes.kill(process.pid)
                process.wait()
                ending = self._too_slow(arguments)
            log.seek(max(0, log.seek(0, os.SEEK_END) - _OUTPUT_LIMIT))
            return process.returncode == 0, _readable(log.read()) + ending

    def start(self, *arguments: str, **streams: Any) -> "subprocess.Popen[bytes]":
        program = shutil.which("git")
        if not program:
            raise NoGit
        settings = [*_SETTINGS, *self.settings]
        if not self.runs_hooks:
            settings += _NO_HOOKS
        options = [word for each in settings for word in ("-c", each)]
        try:
            return processes.start([program, *options, *arguments], self._environment(), cwd=self.folder, **streams)
        except OSError as error:
            raise GitError(str(error)) from None

    def object_id(self, name: str) -> str:
        """Empty if nothing has that name."""
        return self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", name).stdout.decode().strip()

    def commit_id(self, name: str = "HEAD") -> str:
        return self.object_id(f"{name}^{{commit}}")

    def tree_id(self, name: str) -> str:
        return self.object_id(f"{name}^{{tree}}")

    def branch(self) -> str:
        """Empty on a detached HEAD."""
        return self.text("branch", "--show-current")

    def branches(self) -> dict[str, str]:
        """The tip of each, by name. A name that only stands for another branch, or is not valid text, is left out."""
        listed = self.run("for-each-ref", "--format=%(refname:lstrip=2) %(objectname) %(symref)", "refs/heads")
        rows = [line.split(" ") for line in _readable(listed).split("\n") if line]
        return {name: tip for name, tip, stands_for in rows if not stands_for and "\ufffd" not in name}

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.succeeds("merge-base", "--is-ancestor", commit, of)

    def path_of(self, name: str) -> Path:
        """Where git keeps one of its own files, such as the index."""
        return self.folder / self.text("rev-parse", "--git-path", name)

    def shared_folder(self) -> Path:
        """The folder of git's that all worktrees of the repository share."""
        return self.folder / self.text("rev-parse", "--git-common-dir")

    def require_recent(self) -> None:
        version = tuple(map(int, re.findall(r"\d+", self.text("version"))[:2]))
        if version < OLDEST_VERSION:
            raise NoGit

    def _environment(self) -> dict[str, str]:
        dropped = ["RABISITE_", *PLACES]  # The site's own variables hold secrets, which are not for hooks.
        own = dict(_VARIABLES)
        if self.is_isolated:
            dropped.append("GIT_")
            own |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
        # In a folder that has lost its .git, git would act on a repository further up.
        own["GIT_CEILING_DIRECTORIES"] = str(self.folder.resolve().parent)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(tuple(dropped))}
        return {**inherited, **own, **self.variables}

    def _too_slow(self, arguments: tuple[str, ...]) -> str:
        return f"git {arguments[0]} was stopped after {self.seconds:g} s."


def complaint(done: "subprocess.CompletedProcess[bytes]") -> str:
    return _readable((done.stderr or done.stdout)[-_OUTPUT_LIMIT:]).strip()


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def joined(fields: Iterable[str]) -> bytes:
    """The input of a command that was given `-z`."""
    return b"".join(os.fsencode(each) + b"\0" for each in fields)


def _readable(output: bytes) -> str:
    return output.decode(errors="replace").replace("\0", "")
