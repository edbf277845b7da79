"""The conflicts of a merge, and the choices that settle them.

Whether one is open is read from commits and files, never from the index: `git add -A` clears every conflict there.
"""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto

from rabisite.machine import history, trees
from rabisite.machine.git import Git
from rabisite.machine.history import BASE, OURS, THEIRS, Merged
from rabisite.machine.trees import Change, Entry
from rabisite.machine.work import Work

# The attribute `conflict-marker-size` can make markers longer.
_MARKER = re.compile(rb"^(?:(?:<{7,}|>{7,}|\|{7,}) .*|[<=>]{7}\r?)$", re.MULTILINE)
_OUTER_MARKER = "^(<<<<<<<|>>>>>>>) "

Edits = dict[str, Entry | None]


class Side(StrEnum):
    TASK = auto()
    OTHER = auto()  # what it is merged with
    AS_IT_IS = auto()


class Kind(StrEnum):
    LINES = auto()
    MARKERS = auto()  # They stand in the task's own file.
    WHOLE_FILE = auto()  # It is binary, a link or a submodule, or its mode differs.
    ABSENT_IN_TASK = auto()
    ABSENT_IN_OTHER = auto()
    FOLDERS = auto()  # git names no file.
    IN_THE_WAY = auto()  # of something that only the user's checkout has


Choices = Mapping[str, str]  # a side, by the key of a conflict


@dataclass(frozen=True)
class Conflict:
    path: str
    kind: Kind
    options: dict[Side, Edits]
    sides: tuple[object, ...]
    present: Entry | None = None  # what the worktree has there
    is_in_worktree: bool = False  # Otherwise it only arises from the merge that is still to be made.
    merged_with: str = ""  # the other side's commit, if that merge was made in the worktree
    chosen: Side | None = None

    @property
    def key(self) -> str:
        """A choice lapses when either side, or the worktree's file, changes."""
        return self._key_with(self.present)

    def keys_for(self, side: Side) -> list[str]:
        """The choice also holds once its version has been written into the worktree."""
        return [self.key, self._key_with(self.options[side].get(self.path, self.present))]

    def settled_by(self, choices: Choices) -> "Conflict":
        side = next((each for each in self.options if each == choices.get(self.key)), None)
        return replace(self, chosen=side)

    def _key_with(self, present: Entry | None) -> str:
        return hashlib.sha256(ascii((self.path, self.sides, present)).encode()).hexdigest()[:20]


def edits_of(conflicts: Iterable[Conflict]) -> Edits:
    """What the chosen sides make of a tree."""
    return {path: entry for each in conflicts if each.chosen for path, entry in each.options[each.chosen].items()}


def of_merge(git: Git, merged: Merged, parents: Sequence[str], work_tree: str) -> list[Conflict]:
    """Those of a merge that has not been made yet."""
    if merged.is_clean:
        return []
    present, left = trees.entries(git, work_tree), trees.entries(git, merged.tree)
    found = []
    for path, (sides, places) in _gathered(merged.stages, parents).items():
        has_markers = bool(_new_markers(git, left.get(path), sides))
        kind = Kind.LINES if has_markers else _kind_of(sides)
        options = _options(path, sides, places) | _by_lines(git, path, merged, has_markers=has_markers)
        found.append(Conflict(path, kind, options, sides, present.get(path)))
    return found or [Conflict(".", Kind.FOLDERS, {Side.AS_IT_IS: {}}, (merged.tree,))]


def left_open(git: Git, work: Work, known: Sequence[str]) -> list[Conflict]:
    """Those of the merges in the worktree that nobody has resolved. The `known` commits are not the task's."""
    listed = git.text("rev-list", "--min-parents=2", "--max-parents=2", "--parents", work.commit, "--not", *known)
    merges = [line.split()[1:] for line in listed.splitlines()]
    if not (merges or work.unmerged):
        return []
    present = trees.entries(git, work.tree)
    found: dict[str, Conflict] = {}
    for parents in merges:  # the newest first
        if not history.fork_point(git, *parents):  # Unrelated histories cannot be merged again.
            continue
        merged = history.merge(git, *parents)
        left = trees.entries(git, merged.tree) if merged.stages else {}
        for path, (sides, places) in _gathered(merged.stages, parents).items():
            if conflict := _if_open(git, path, sides, left.get(path), present, was_moved=places != [path]):
                options = conflict.options | _by_lines(git, path, merged, has_markers=conflict.kind == Kind.MARKERS)
                found.setdefault(path, replace(conflict, options=options, merged_with=parents[1]))
    # A cherry-pick or a stash leaves no merge behind to make again.
    for path, (sides, _places) in _gathered(history.by_path(work.unmerged), ()).items():
        if not work.merging and (conflict := _if_open(git, path, sides, sides[0] or sides[1], present)):
            found.setdefault(path, conflict)
    return list(found.values())


def stray_markers(git: Git, onto: str, tree: str) -> list[Conflict]:
    """Files that would bring conflict markers into the target, wherever those came from."""
    suspects = trees.changes(git, onto, tree, "--text", f"-G{_OUTER_MARKER}")
    moved = {each.old for each in suspects.values() if each.new is None}
    found = []
    for path, change in suspects.items():
        if change.new not in moved and _has_outer(_new_markers(git, change.new, [change.old])):
            options: dict[Side, Edits] = {Side.OTHER: {path: change.old}, Side.AS_IT_IS: {}}
            found.append(Conflict(path, Kind.MARKERS, options, (change.old,), change.new, is_in_worktree=True))
    return found


def in_the_way(path: str, changes: Mapping[str, Change]) -> Conflict:
    """Something of the user's stands at this path. The task's change of it can only be left out."""
    own = {name: each for name, each in changes.items() if name == path or name.startswith(f"{path}/")}
    return Conflict(path, Kind.IN_THE_WAY, {Side.OTHER: {name: each.old for name, each in own.items()}}, ("yours",))


Sides = tuple[Entry | None, Entry | None]


def _gathered(stages: Mapping[str, dict[int, Entry]], parents: Sequence[str]) -> dict[str, tuple[Sides, list[str]]]:
    """By path, both sides and where git left them. It moves a file that meets a folder or a link to `path~commit`."""
    found: dict[str, tuple[Sides, list[str]]] = {}
    for place, own in stages.items():
        name, _tilde, label = place.rpartition("~")
        path = name if label in parents else place
        (task, other), places = found.get(path, ((None, None), []))
        found[path] = (own.get(OURS, task), own.get(THEIRS, other)), [*places, place]
    # A file that both sides renamed is also listed under its old name.
    return {path: each for path, each in found.items() if any(each[0])}


def _if_open(
    git: Git, path: str, sides: Sides, left: Entry | None, present: Mapping[str, Entry], *, was_moved: bool = False
) -> Conflict | None:
    """`left` is what git's merge left at the path."""
    now = present.get(path)
    copies = [name for name in present if name.startswith(f"{path}~")] if was_moved else []
    options = _options(path, sides, copies)
    if markers := _new_markers(git, now, sides):
        if not _has_outer(markers):  # Seven equals signs may also underline a heading.
            options[Side.AS_IT_IS] = {}
        return Conflict(path, Kind.MARKERS, options, sides, now, is_in_worktree=True)
    is_untouched = bool(copies) if was_moved else now == left
    return Conflict(path, _kind_of(sides), options, sides, now, is_in_worktree=True) if is_untouched else None


def _options(path: str, sides: Sides, places: Sequence[str]) -> dict[Side, Edits]:
    cleared: Edits = dict.fromkeys(places)
    return {Side.TASK: cleared | {path: sides[0]}, Side.OTHER: cleared | {path: sides[1]}}


def _by_lines(git: Git, path: str, merged: Merged, *, has_markers: bool) -> dict[Side, Edits]:
    """A side wins only the lines in conflict. Its whole file would undo the other side's other changes."""
    stages = merged.stages.get(path, {})
    if not (has_markers and len(stages) == len((BASE, OURS, THEIRS))):
        return {}
    favoured = {Side.TASK: history.favouring(git, stages, OURS), Side.OTHER: history.favouring(git, stages, THEIRS)}
    return {side: {path: entry} for side, entry in favoured.items() if entry}


def _kind_of(sides: Sides) -> Kind:
    if sides[0] is None:
        return Kind.ABSENT_IN_TASK
    return Kind.ABSENT_IN_OTHER if sides[1] is None else Kind.WHOLE_FILE


def _new_markers(git: Git, entry: Entry | None, sides: Iterable[Entry | None]) -> Counter[bytes]:
    """The lines that look like markers, and that no side had."""
    markers = Counter(_MARKER.findall(trees.content(git, entry)))
    for side in sides if markers else ():
        markers -= Counter(_MARKER.findall(trees.content(git, side)))
    return markers


def _has_outer(markers: Counter[bytes]) -> bool:
    return any(each.startswith((b"<", b">")) for each in markers)
