"""The repositories in which snapshots are kept.

Each is a bare repository of rabisite's, which borrows a checkout's objects. So git never writes the user's index or
refs there, and never reads the configuration that names their hooks, filters and diff programs.
"""

import contextlib
import logging
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings

from rabisite.machine import repositories
from rabisite.machine.git import Git, GitError, NoGit
from rabisite.manager import key_of
from rabisite.sessions.models import Span

Obstacle = Span.Obstacle

logger = logging.getLogger(__name__)

_SECONDS = 60
# This overrides the checkout's .gitattributes, so that a file is kept as the bytes that it has.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !eol !diff\n"
_SETTINGS = ("core.splitIndex=false", "core.untrackedCache=false", "index.skipHash=true")


class NoChanges(Exception):
    """Why changes cannot be recorded or shown."""

    def __init__(self, obstacle: Span.Obstacle) -> None:
        super().__init__(obstacle.label)
        self.obstacle = obstacle


@contextlib.contextmanager
def as_an_obstacle() -> Iterator[None]:
    """Turns a failure of git, or of the disk, into `NoChanges`."""
    try:
        yield
    except NoGit:
        raise NoChanges(Obstacle.NO_GIT) from None
    except (GitError, OSError) as error:
        logger.warning("Changes could not be recorded or read: %s", error)
        raise NoChanges(Obstacle.FAILED) from None


def stores_folder() -> Path:
    return Path(settings.DATA_DIR) / "snapshots"


class Store:
    """The repository that holds the snapshots of one checkout."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.path = stores_folder() / key_of(folder)[:24]

    @property
    def exists(self) -> bool:
        return (self.path / "info/attributes").is_file()

    @property
    def git(self) -> Git:
        """For reading snapshots, which outlive their checkout."""
        return self._git_in(self.path)

    @property
    def git_on_files(self) -> Git:
        return self._git_in(self.folder)

    def create(self) -> None:
        """It starts with a copy of the checkout's index, so that only what is not committed needs to be read."""
        own, shared = repositories.git_folders(self.folder)
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.mkdir()
        hashing = self._setting("--file", str(shared / "config"), "extensions.objectFormat") or "sha1"
        Git(self.path, is_isolated=True).run("init", "-q", "--bare", "--template=", f"--object-format={hashing}")
        (self.path / "objects/info/alternates").write_bytes(os.fsencode(shared / "objects") + b"\n")
        for file in (*own.glob("index"), *own.glob("sharedindex.*")):
            shutil.copy2(file, self.path)  # With its time, by which git knows the entries that it cannot trust.
        if ignored := self._setting("--global", "--includes", "--path", "core.excludesFile"):
            self.git.run("config", "core.excludesFile", ignored)
        (self.path / "info").mkdir(exist_ok=True)
        (self.path / "info/attributes").write_text(_ATTRIBUTES, encoding="utf-8")

    def _git_in(self, folder: Path) -> Git:
        variables = {"GIT_DIR": str(self.path), "GIT_WORK_TREE": str(folder)}
        return Git(folder, variables, _SETTINGS, is_isolated=True, seconds=_SECONDS)

    def _setting(self, *arguments: str) -> str:
        """One value of the user's own configuration. Reading it runs nothing."""
        *options, name = arguments
        return Git(self.path).text("config", *options, "--default=", "--get", name)
