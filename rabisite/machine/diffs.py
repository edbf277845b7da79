"""What differs between two trees, file by file."""

import hashlib
import os
from dataclasses import dataclass, replace

from rabisite.machine import trees
from rabisite.machine.git import Git
from rabisite.machine.trees import Entry

_STATUSES = {"A": "new", "D": "deleted", "R": "renamed"}
# The user's settings must neither run a program nor hide a change.
_PLAIN = ("--no-ext-diff", "--no-textconv", "--no-color", "--ignore-submodules=none")


@dataclass(frozen=True)
class ChangedFile:
    git: Git  # It can read both versions.
    options: tuple[str, ...]  # how they are compared
    folder: str
    path: str
    status: str  # new, deleted, renamed or changed
    old: Entry | None
    new: Entry | None
    old_path: str = ""
    added: int = 0
    removed: int = 0
    is_binary: bool = False
    is_again: bool = False  # It is listed once more, because someone else edited it in between.

    @property
    def key(self) -> str:
        """Names this change of this file, however the rest of the list changes."""
        return hashlib.sha256(ascii((self.folder, self.path, self.old, self.new)).encode()).hexdigest()[:16]

    @property
    def has_new_mode(self) -> bool:
        return bool(self.old and self.new and self.old.mode != self.new.mode)

    @property
    def is_submodule(self) -> bool:
        return any(each and each.is_submodule for each in (self.old, self.new))


def between(git: Git, old_tree: str, new_tree: str, *options: str, folder: str = "") -> list[ChangedFile]:
    command = ("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", *_PLAIN, *options, old_tree, new_tree)
    fields = iter(git.fields(*command))
    found: dict[str, ChangedFile] = {}
    for field in fields:
        if field.startswith(":"):
            old_mode, new_mode, old_id, new_id, letter = field[1:].split()
            status = _STATUSES.get(letter[0], "changed")
            old_path = next(fields) if status == "renamed" else ""
            path = next(fields)
            old, new = trees.entry_or_none(old_mode, old_id), trees.entry_or_none(new_mode, new_id)
            found[path] = ChangedFile(git, options, folder, shown(path), status, old, new, shown(old_path))
            continue
        added, removed, path = field.split("\t", 2)
        if not path:  # Both names of a renamed file follow.
            _old_path, path = next(fields), next(fields)
        if added == "-":
            found[path] = replace(found[path], is_binary=True)
        else:
            found[path] = replace(found[path], added=int(added), removed=int(removed))
    return list(found.values())


def patch_of(file: ChangedFile) -> str:
    """In unified form. A submodule's side of it is empty."""
    blobs = [_blob_of(file.git, each) for each in (file.old, file.new)]
    return file.git.run("diff", *_PLAIN, *file.options, *blobs).decode(errors="replace")


def shown(path: str) -> str:
    """A file's name need not be valid text."""
    return os.fsencode(path).decode(errors="replace")


def _blob_of(git: Git, entry: Entry | None) -> str:
    if entry and not entry.is_submodule:
        return entry.object_id
    return git.text("hash-object", "-w", "--stdin")
