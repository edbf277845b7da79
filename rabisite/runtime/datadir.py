"""The folder that holds everything rabisite stores. Usable before Django is set up."""

import os
import secrets
import tempfile
from pathlib import Path

import platformdirs
from filelock import FileLock

from rabisite.runtime import cleaning


class StartError(Exception):
    """The site cannot start. The message is complete, and meant for the person who started it."""


def locate() -> Path:
    chosen = cleaning.path(os.environ.get("RABISITE_DATA_DIR", ""))
    return Path(chosen).expanduser().resolve() if chosen else usual()


def usual() -> Path:
    return platformdirs.user_data_path("rabisite", appauthor=False)


def prepare() -> Path:
    folder = locate()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise unwritable(folder, error.strerror or str(error)) from None
    return folder


def unwritable(folder: Path, cause: str) -> StartError:
    return StartError(f"Cannot write to the data folder {folder} ({cause}). Choose another with --data-dir.")


def secret_key(folder: Path) -> str:
    if given := os.environ.get("RABISITE_SECRET_KEY", "").strip():  # Processes on several machines need the same.
        return given
    file = folder / "secret-key"
    try:
        with FileLock(folder / "secret-key.lock"):
            file.touch(mode=0o600)
            key = file.read_text(encoding="utf-8-sig").strip()
            if not key:
                key = secrets.token_urlsafe(50)
                file.write_text(key, encoding="utf-8")
    except OSError as error:
        raise unwritable(folder, error.strerror or str(error)) from None
    return key
