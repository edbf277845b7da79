"""Writing files that other programs read."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from rabisite.runtime.datadir import StartError


def replace_file(file: Path, content: bytes, mode: int = 0o644) -> None:
    """Replace a file atomically, because a running agent may watch it."""
    draft = file.with_name(f".{file.name}.new")
    draft.unlink(missing_ok=True)
    draft.touch(mode=mode)
    draft.write_bytes(content)
    draft.replace(file)


def share(file: Path, secret: str) -> None:
    """A file that is right is left alone, because writing it again would fail on a full disk."""
    if not (file.exists() and file.read_bytes() == secret.encode()):
        replace_file(file, secret.encode(), 0o600)


def replace_keeping_a_copy(file: Path, content: bytes) -> Path | None:
    """Write another program's file. Returns where the old one is kept, if there was one."""
    file = file.resolve()  # It may be a link into the user's dotfiles.
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(file, content, 0o600)
        return None
    # In the data folder, and for the owner only, because such a file may hold keys.
    copy = Path(settings.DATA_DIR, "replaced", f"{timezone.now():%Y%m%d-%H%M%S-%f}-{file.name.lstrip('.')}")
    copy.parent.mkdir(exist_ok=True)
    replace_file(copy, file.read_bytes(), 0o600)
    replace_file(file, content, file.stat().st_mode & 0o777)
    return copy


@contextlib.contextmanager
def plain_errors(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StartError(f"Cannot change {error.filename or home} ({error.strerror or error}).") from None
