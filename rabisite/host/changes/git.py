"""Running git on a checkout's files without using the checkout's own repository.

git runs in a bare repository of rabisite's, which borrows the checkout's objects. So it never writes the user's index
or refs, and never reads the configuration that names their hooks, filters and diff programs.
"""

import logging
import os
import shutil
import subprocess
from pathlib import Path

from django.conf import settings

from rabisite.host import repositories
from rabisite.host.models import Span
from rabisite.manager import key_of

Obstacle = Span.Obstacle

logger = logging.getLogger(__name__)

_SECONDS = 60
# This overrides the checkout's .gitattributes, so that a file is kept as the bytes that it has.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !eol !diff\n"
_SETTINGS = ("core.fsmonitor=false", "core.splitIndex=false", "core.untrackedCache=false", "index.skipHash=true")


class NoChanges(Exception):
    """Why changes cannot be recorded or shown."""

    def __init__(self, obstacle: Span.Obstacle) -> None:
        super().__init__(obstacle.label)
        self.obstacle = obstacle


def stores_folder() -> Path:
    return Path(settings.DATA_DIR) / "snapshots"


class Store:
    """The repository that holds the snapshots of one checkout."""

    def __init__(self, folder: str) -> None:
        self.folder = Path(folder)
        self.path = stores_folder() / key_of(folder)[:24]

    def require_folder(self) -> None:
        if not self.folder.is_dir():
            raise NoChanges(Obstacle.GONE)

    def create(self) -> None:
        """It starts with a copy of the checkout's index, so that only what is not committed needs to be read."""
        own, shared = repositories.git_folders(self.folder)
        shutil.rmtree(self.path, ignore_errors=True)
        hashing = _setting("--file", str(shared / "config"), "extensions.objectFormat") or "sha1"
        _run(["init", "-q", "--bare", "--template=", f"--object-format={hashing}", str(self.path)], _environment())
        (self.path / "objects/info/alternates").write_bytes(os.fsencode(shared / "objects") + b"\n")
        for file in (*own.glob("index"), *own.glob("sharedindex.*")):
            shutil.copy2(file, self.path)  # With its time, by which git knows the entries that it cannot trust.
        if ignored := _setting("--global", "--includes", "--path", "core.excludesFile"):
            self.run("config", "core.excludesFile", ignored)
        (self.path / "info").mkdir(exist_ok=True)
        (self.path / "info/attributes").write_text(_ATTRIBUTES, encoding="utf-8")

    @property
    def exists(self) -> bool:
        return (self.path / "info/attributes").is_file()

    def run(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> bytes:
        self.require_folder()
        variables = _environment() | {"GIT_DIR": str(self.path), "GIT_WORK_TREE": str(self.folder)}
        if index:
            variables["GIT_INDEX_FILE"] = str(index)
        options = [word for each in _SETTINGS for word in ("-c", each)]
        return _run(["-C", str(self.folder), *options, *arguments], variables, given)


def _environment() -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    return kept | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}


def _setting(*arguments: str) -> str:
    """One value of the user's own configuration. Reading it runs nothing."""
    *options, name = arguments
    return os.fsdecode(_run(["config", *options, "--default=", "--get", name], dict(os.environ))).strip()


def _run(arguments: list[str], variables: dict[str, str], given: bytes = b"") -> bytes:
    if not (program := shutil.which("git")):
        raise NoChanges(Obstacle.NO_GIT)
    try:
        command = [program, *arguments]
        return subprocess.run(
            command, input=given, env=variables, capture_output=True, timeout=_SECONDS, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError) as error:
        logger.warning("git failed: %r", getattr(error, "stderr", None) or error)
        raise NoChanges(Obstacle.FAILED) from None
