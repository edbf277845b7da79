"""Giving a rehearsal the ignored files that hooks need, such as node_modules, .venv and .env.

A hook could write through a link into the user's checkout, so only installed packages are linked. The rest is copied.
"""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from rabisite.machine import folders
from rabisite.machine.git import Git

_PACKAGES = {"node_modules", "vendor", ".yarn", ".pixi", "Pods"}
_FILES_LIMIT, _BYTES_LIMIT = 1000, 10 * 1024 * 1024


def lend_packages(home: Git, folder: Path) -> None:
    for path in _ignored_that_it_lacks(home, folder):
        source, place = home.folder / path, folder / path
        if _holds_packages(source):
            with contextlib.suppress(OSError):  # Windows allows links only in developer mode.
                place.parent.mkdir(parents=True, exist_ok=True)
                _link_packages(source, place, home.folder)


def lend_ignored(home: Git, folder: Path) -> None:
    lend_packages(home, folder)
    for path in _ignored_that_it_lacks(home, folder):
        source, place = home.folder / path, folder / path
        with contextlib.suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            if not folders.is_real(source):
                if source.lstat().st_size <= _BYTES_LIMIT:
                    shutil.copy2(source, place, follow_symlinks=False)
            elif _is_small(home.folder, path):
                shutil.copytree(source, place, symlinks=True)


def _ignored_that_it_lacks(home: Git, folder: Path) -> Iterator[str]:
    for listed in home.fields("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"):
        path = listed.removesuffix("/")
        if not os.path.lexists(folder / path) and folders.is_reachable(folder, path):
            yield path


def _holds_packages(source: Path) -> bool:
    return source.is_dir() and (source.name in _PACKAGES or (source / "pyvenv.cfg").is_file())


def _link_packages(source: Path, place: Path, top: Path) -> None:
    place.mkdir()  # A link in its place would not match a pattern that ends in a slash.
    for child in source.iterdir():
        own = place / child.name
        if child.name.startswith("@") and folders.is_real(child):  # npm's scopes
            _link_packages(child, own, top)
        elif child.is_symlink() and child.resolve().is_relative_to(top.resolve()):
            own.symlink_to(child.readlink(), child.is_dir())  # A package of the workspace is then the result's.
        else:
            own.symlink_to(child, child.is_dir())


def _is_small(top: Path, path: str) -> bool:
    files = list(itertools.islice(folders.files_in(top, path), _FILES_LIMIT + 1))
    return len(files) <= _FILES_LIMIT and sum((top / each).lstat().st_size for each in files) <= _BYTES_LIMIT
