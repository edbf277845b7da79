"""Looking into folders and deleting them, without ever following a link."""

import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path


def is_real(folder: Path) -> bool:
    return not folder.is_symlink() and folder.is_dir()


def is_reachable(top: Path, path: str) -> bool:
    """Whether the way to this path leads through no link."""
    return not any((top / each).is_symlink() for each in Path(path).parents[:-1])


def files_in(top: Path, path: str) -> Iterator[str]:
    """All at or below this path that is no folder, in git's spelling."""
    if not is_real(top / path):
        yield path
        return
    for child in sorted((top / path).iterdir()):
        yield from files_in(top, f"{path}/{child.name}")


def delete(folder: Path) -> None:
    if not folder.exists():
        return
    # git's objects are read-only, which stops Windows. Some tools make read-only folders, which stop every system.
    for parent, inner_folders, files in os.walk(folder):
        for name in [*inner_folders, *files] if os.name == "nt" else inner_folders:
            inner = Path(parent, name)
            if not (inner.is_symlink() or os.access(inner, os.W_OK)):
                inner.chmod(stat.S_IRWXU)
    shutil.rmtree(folder)
