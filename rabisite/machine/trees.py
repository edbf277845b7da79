"""Reading and making git's trees and commits, without touching anyone's index."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rabisite.machine.git import Git, joined

# The same content then always makes the same commit, so looking at a page twice adds nothing to the repository.
_FIXED_STAMP = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "rabisite"), ("EMAIL", "rabisite@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}


class Entry(NamedTuple):
    """What a tree has at one path."""

    mode: str
    object_id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"

    @property
    def is_submodule(self) -> bool:
        return self.mode == "160000"


@dataclass(frozen=True)
class Change:
    old: Entry | None
    new: Entry | None


def entries(git: Git, tree: str) -> dict[str, Entry]:
    found = {}
    for line in git.fields("ls-tree", "-r", "-z", "--full-tree", tree):
        about, _tab, path = line.partition("\t")
        mode, _kind, object_id = about.split()
        found[path] = Entry(mode, object_id)
    return found


def index_entries(git: Git, *options: str) -> Iterator[tuple[str, int, Entry]]:
    """Each with its path and its stage."""
    return map(staged, git.fields("ls-files", "-z", "--stage", *options))


def staged(line: str) -> tuple[str, int, Entry]:
    about, _tab, path = line.partition("\t")
    mode, object_id, stage = about.split()
    return path, int(stage), Entry(mode, object_id)


def changes(git: Git, old: str, new: str, *options: str) -> dict[str, Change]:
    """By path. A renamed file is one that went and one that came."""
    fields = git.fields("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", *options, old, new)
    found = {}
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _status = about.removeprefix(":").split()
        found[path] = Change(entry_or_none(old_mode, old_id), entry_or_none(new_mode, new_id))
    return found


def entry_or_none(mode: str, object_id: str) -> Entry | None:
    """git writes zeros for the side of a change on which the file does not exist."""
    return Entry(mode, object_id) if mode.strip("0") else None


@contextlib.contextmanager
def spare_index(git: Git, *, is_a_copy: bool = False) -> Iterator[Git]:
    """The same git on an index of its own, which starts empty or as a copy of the real one."""
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        if is_a_copy:
            shutil.copy2(git.path_of("index"), index)  # With its time, by which git knows the entries it cannot trust.
        yield git.with_variables(GIT_INDEX_FILE=str(index)).with_settings("core.splitIndex=false")


def put(git: Git, wanted: Mapping[str, Entry | None]) -> None:
    """Write these into the index. `None` removes a path, and a file replaces a folder of its name."""
    removed = [path for path, entry in wanted.items() if entry is None]
    lines = [f"{entry.mode} {entry.object_id}\t{path}" for path, entry in wanted.items() if entry]
    if removed:
        git.run("update-index", "-z", "--force-remove", "--stdin", given=joined(removed))
    if lines:
        git.run("update-index", "-z", "--index-info", given=joined(lines))


def edited(git: Git, tree: str, wanted: Mapping[str, Entry | None]) -> str:
    if not wanted:
        return tree
    with spare_index(git) as spare:
        spare.run("read-tree", tree)
        put(spare, wanted)
        return spare.text("write-tree")


def commit(git: Git, tree: str, parents: Sequence[str], message: str, *, may_sign: bool = False) -> str:
    """A commit in the user's name. No branch moves."""
    options = [word for each in parents for word in ("-p", each)]
    # Unlike `git commit`, this command does not read that setting.
    if may_sign and git.text("config", "--type=bool", "--default=false", "commit.gpgSign") == "true":
        options.append("-S")
    return git.with_a_name().text("commit-tree", *options, tree, given=message.encode())


def stand_in_commit(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    """A commit that is only made to be merged, or kept."""
    return commit(git.with_variables(**_FIXED_STAMP), tree, parents, message)


def content(git: Git, entry: Entry | None) -> bytes:
    """Empty for all but a plain file."""
    if entry is None or not entry.is_file:
        return b""
    return git.run("cat-file", "blob", entry.object_id)
