"""What several spans changed together, without what others changed between them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from rabisite.machine import diffs, trees
from rabisite.machine.diffs import ChangedFile
from rabisite.machine.git import split
from rabisite.machine.trees import Change, Entry
from rabisite.sessions.changes.stores import NoChanges, Obstacle, Store, as_an_obstacle

_FILES_LIMIT = 20_000
# A checkout may store LF and hold CRLF, and the first snapshot has what it stores.
_IGNORING_LINE_ENDS = "--ignore-cr-at-eol"


def between(folder: str, snapshots: Sequence[tuple[str, str]]) -> list[ChangedFile]:
    """`snapshots` has each span's two, oldest first."""
    pairs = "".join(f"{before} {after}\n" for before, after in snapshots if before != after)
    if not pairs:
        return []
    if not Store(folder).exists:
        raise NoChanges(Obstacle.LOST)
    with as_an_obstacle():
        return list(_files_of(folder, pairs))


@lru_cache(maxsize=32)  # The home page asks again each time that it is drawn.
def _files_of(folder: str, pairs: str) -> list[ChangedFile]:
    store = Store(folder)
    output = store.git.run("diff-tree", "--stdin", "-r", "-z", "--no-renames", given=pairs.encode())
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


def joined(edits: Iterator[tuple[str, Change]]) -> dict[str, list[Change]]:
    """By path. An edit that goes on from where the last one ended is one with it."""
    found: dict[str, list[Change]] = {}
    for path, edit in edits:
        earlier = found.setdefault(path, [])
        if earlier and earlier[-1].new == edit.old:
            edit = Change(earlier.pop().old, edit.new)
        if edit.old != edit.new:
            earlier.append(edit)
    return {path: each for path, each in found.items() if each}


def _edits(output: bytes) -> Iterator[tuple[str, Change]]:
    fields = split(output)
    for about, path in zip(fields[::2], fields[1::2], strict=False):
        # The names of a pair's trees stand ahead of its first line.
        old_mode, new_mode, old_id, new_id, _status = about.rpartition(":")[2].split()
        yield path, Change(trees.entry_or_none(old_mode, old_id), trees.entry_or_none(new_mode, new_id))


def _compared(store: Store, edits: dict[str, Change]) -> list[ChangedFile]:
    """git finds renames and counts lines between two trees, so these edits are made into two."""
    old = _tree_of(store, {path: each.old for path, each in edits.items() if each.old})
    new = _tree_of(store, {path: each.new for path, each in edits.items() if each.new})
    return diffs.between(store.git, old, new, _IGNORING_LINE_ENDS, folder=str(store.folder))


def _tree_of(store: Store, entries: dict[str, Entry]) -> str:
    with trees.spare_index(store.git) as spare:
        trees.put(spare, entries)
        return spare.text("write-tree", "--missing-ok")
