"""What several spans changed together, without what others changed between them."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from rabisite.host.changes.git import NoChanges, Obstacle, Store
from rabisite.manager import key_of

_FILES_LIMIT = 20_000
_RAW = re.compile(rb":(\d+) (\d+) (\w+) (\w+) (\w)\d*")
_STATUSES = {b"A": "new", b"D": "deleted", b"R": "renamed"}
# A checkout may store LF and hold CRLF, and the first snapshot has what it stores.
_COMPARING = ("--ignore-cr-at-eol", "--no-ext-diff", "--no-textconv", "--no-color")


@dataclass(frozen=True)
class Version:
    mode: bytes
    blob: bytes

    @property
    def exists(self) -> bool:
        return bool(self.mode.strip(b"0"))


Edit = tuple[Version, Version]


@dataclass(frozen=True)
class ChangedFile:
    folder: str
    path: str
    status: str  # new, deleted, renamed or changed
    old: Version
    new: Version
    old_path: str = ""
    added: int = 0
    removed: int = 0
    is_binary: bool = False
    is_again: bool = False  # It is listed once more, because someone else edited it in between.

    @property
    def key(self) -> str:
        """Names this change of this file, however the rest of the list changes."""
        return key_of(self.folder, self.path, self.old.blob.decode(), self.new.blob.decode())[:16]

    @property
    def has_new_mode(self) -> bool:
        return self.old.exists and self.new.exists and self.old.mode != self.new.mode


def between(folder: str, trees: Sequence[tuple[str, str]]) -> list[ChangedFile]:
    """`trees` has each span's two snapshots, oldest first."""
    Store(folder).require_folder()
    pairs = "".join(f"{before} {after}\n" for before, after in trees if before != after)
    return list(_files_of(folder, pairs)) if pairs else []


@lru_cache(maxsize=32)  # The home page asks again each time that it is drawn.
def _files_of(folder: str, pairs: str) -> list[ChangedFile]:
    store = Store(folder)
    output = store.run("diff-tree", "--stdin", "-r", "-z", "--no-renames", given=pairs.encode())
    if any(each not in output for each in pairs.encode().splitlines()):  # git skips a tree that it lacks, silently.
        raise NoChanges(Obstacle.LOST)
    edits = joined(_edits(output))
    if len(edits) > _FILES_LIMIT:
        raise NoChanges(Obstacle.TOO_MANY)
    found: list[ChangedFile] = []
    for place in range(max(map(len, edits.values()), default=0)):
        layer = {path: each[place] for path, each in edits.items() if len(each) > place}
        found += [replace(each, is_again=place > 0) for each in _compared(store, layer)]
    return sorted(found, key=lambda each: each.path)


def joined(edits: Iterator[tuple[bytes, Edit]]) -> dict[bytes, list[Edit]]:
    """By path. An edit that goes on from where the last one ended is one with it."""
    found: dict[bytes, list[Edit]] = {}
    for path, (old, new) in edits:
        earlier = found.setdefault(path, [])
        if earlier and earlier[-1][1] == old:
            old = earlier.pop()[0]
        if old != new:
            earlier.append((old, new))
    return {path: each for path, each in found.items() if each}


def patch_of(file: ChangedFile) -> str:
    """In unified form."""
    store = Store(file.folder)
    blobs = [each.blob if each.exists else _empty_blob(store) for each in (file.old, file.new)]
    return store.run("diff", *_COMPARING, *map(os.fsdecode, blobs)).decode(errors="replace")


def _empty_blob(store: Store) -> bytes:
    return store.run("hash-object", "-w", "--stdin").strip()


def _edits(output: bytes) -> Iterator[tuple[bytes, Edit]]:
    fields = output.split(b"\0")
    for head, path in zip(fields[::2], fields[1::2], strict=False):
        if raw := _RAW.search(head):  # The names of a pair's trees stand ahead of its first line.
            yield path, (Version(raw[1], raw[3]), Version(raw[2], raw[4]))


def _compared(store: Store, edits: dict[bytes, Edit]) -> list[ChangedFile]:
    """git finds renames and counts lines between two trees, so these edits are made into two."""
    trees = [_tree_of(store, {path: each[side] for path, each in edits.items()}) for side in (0, 1)]
    output = store.run("diff-tree", "-r", "-z", "-M", "--raw", "--numstat", *_COMPARING, *trees)
    fields = iter(output.split(b"\0"))
    found: dict[bytes, ChangedFile] = {}
    for field in filter(None, fields):
        if raw := _RAW.fullmatch(field):
            old_path, path = next(fields) if raw[5] == b"R" else b"", next(fields)
            versions = Version(raw[1], raw[3]), Version(raw[2], raw[4])
            status = _STATUSES.get(raw[5], "changed")
            found[path] = ChangedFile(str(store.folder), _text(path), status, *versions, _text(old_path))
            continue
        added, removed, path = field.split(b"\t", 2)
        if not path:  # Both names of a renamed file follow.
            _old_path, path = next(fields), next(fields)
        if added == b"-":
            found[path] = replace(found[path], is_binary=True)
        else:
            found[path] = replace(found[path], added=int(added), removed=int(removed))
    return list(found.values())


def _tree_of(store: Store, versions: dict[bytes, Version]) -> str:
    entries = (b"%s %s\t%s\0" % (each.mode, each.blob, path) for path, each in versions.items() if each.exists)
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch) / "index"
        store.run("update-index", "-z", "--index-info", given=b"".join(entries), index=index)
        return store.run("write-tree", "--missing-ok", index=index).decode().strip()


def _text(path: bytes) -> str:
    return path.decode(errors="replace")
