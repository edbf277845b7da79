"""What a merge would land, worked out without changing a branch or a file."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rabisite.machine import checkouts, conflicts, history, submodules, trees, work
from rabisite.machine.conflicts import Choices, Conflict, Kind, Side
from rabisite.machine.git import Git
from rabisite.machine.history import Landings
from rabisite.machine.obstacles import Blocked, Cause, Obstacle
from rabisite.machine.trees import Change
from rabisite.machine.work import Work, Workplace


@dataclass(frozen=True)
class Proposal:
    """What is to be merged where, with all that has been decided about it."""

    place: Workplace
    target: str
    base: str = ""  # the user's commit that the work began from
    choices: Choices = field(default_factory=dict)
    landings: Landings = field(default_factory=dict)
    amendments: dict[str, str] = field(default_factory=dict)  # by a result, the tree that the hooks made of it


@dataclass(frozen=True)
class Review:
    target: str
    onto: str  # the target's commit
    onto_tree: str
    known: str  # It stands for `onto` in a merge, and descends from the work that was squashed into that.
    work: Work
    tree: str  # the result
    unamended_tree: str
    conflicts: list[Conflict] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    holder: Path | None = None  # the checkout that has the target
    lone_commits: dict[str, str] = field(default_factory=dict)  # by submodule, one that only the worktree has

    @property
    def version(self) -> str:
        """Ties a click to what was shown. The commits count too, because a merge commit lands them."""
        shown = (self.target, self.onto, self.tree, self.work.head)
        return hashlib.sha256(ascii(shown).encode()).hexdigest()[:32]

    @property
    def open_conflicts(self) -> list[Conflict]:
        return [each for each in self.conflicts if not each.chosen]

    @property
    def conflicts_for_the_agent(self) -> list[Conflict]:
        return [each for each in self.open_conflicts if each.kind != Kind.IN_THE_WAY]

    @property
    def left_out(self) -> list[str]:
        """The paths whose version in the task was not chosen."""
        return [each.path for each in self.conflicts if each.chosen == Side.OTHER]

    @property
    def has_target(self) -> bool:
        return not any(each.cause == Cause.NO_TARGET for each in self.obstacles)

    @property
    def is_empty(self) -> bool:
        """The target has all of the work."""
        return self.tree == self.onto_tree and not self.open_conflicts and self.has_target

    @property
    def can_land(self) -> bool:
        return not (self.is_empty or self.open_conflicts or self.obstacles)


def of(proposal: Proposal) -> Review:
    place, git = proposal.place, proposal.place.repository
    git.require_recent()
    own = work.read(place)
    onto = git.branches().get(proposal.target)
    if not onto:
        return _without_a_target(git, proposal, own)
    known = history.with_landed(git, onto, own.commit, proposal.landings)
    tree, found = _merged(git, proposal, own, onto, known)
    holder, obstacles = None, []
    try:
        holder = checkouts.holder_of(git, proposal.target)
    except Blocked as error:
        obstacles.append(error.obstacle)
    if holder and holder.resolve() == place.worktree.resolve():  # A merge takes the worktree off that branch first.
        holder = None

    in_the_way = _in_the_way(git, holder, trees.changes(git, onto, tree), proposal.choices)
    unamended = trees.edited(git, tree, conflicts.edits_of(in_the_way))
    amended = proposal.amendments.get(unamended)
    tree = amended if amended and git.tree_id(amended) else unamended

    changes = trees.changes(git, onto, tree)
    if holder and changes:
        obstacles += _without(checkouts.obstacles_in(holder, changes), in_the_way)
    lone = dict(_lone_commits(place, holder or git.folder, changes))
    if homeless := tuple(path for path in lone if not submodules.is_filled((holder or git.folder) / path)):
        obstacles.append(Obstacle(Cause.SUBMODULE_COMMIT, paths=homeless))
    onto_tree, found = git.tree_id(onto), found + in_the_way
    return Review(proposal.target, onto, onto_tree, known, own, tree, unamended, found, obstacles, holder, lone)


def _merged(git: Git, proposal: Proposal, own: Work, onto: str, known: str) -> tuple[str, list[Conflict]]:
    """The result with the choices applied, and every conflict on the way to it."""
    found: list[Conflict] = []

    def settled(tree: str, new: list[Conflict]) -> str:
        """A file's second conflict waits until its first is settled."""
        waiting = {each.path for each in found if not each.chosen}
        new = [each.settled_by(proposal.choices) for each in new if each.path not in waiting]
        found.extend(new)
        return trees.edited(git, tree, conflicts.edits_of(new))

    not_its_own = [each for each in (known, proposal.base) if each and git.commit_id(each)]
    work_tree = settled(own.tree, conflicts.left_open(git, own, not_its_own))
    ours = own.commit
    if work_tree != own.tree:
        ours = trees.stand_in_commit(git, work_tree, [own.commit], "Choices")
    merged = history.merge(git, ours, known)
    tree = settled(merged.tree, conflicts.of_merge(git, merged, [ours, known], work_tree))
    accepted = {each.path for each in found if each.chosen == Side.AS_IT_IS}
    tree = settled(tree, [each for each in conflicts.stray_markers(git, onto, tree) if each.path not in accepted])
    return tree, found


def _without_a_target(git: Git, proposal: Proposal, own: Work) -> Review:
    """It shows the work alone."""
    start = history.fork_point(git, own.commit, proposal.base or "HEAD") or own.head
    missing = [Obstacle(Cause.NO_TARGET, proposal.target)]
    return Review(proposal.target, start, git.tree_id(start), start, own, own.tree, own.tree, obstacles=missing)


def _in_the_way(git: Git, holder: Path | None, changes: dict[str, Change], choices: Choices) -> list[Conflict]:
    paths = checkouts.in_the_way(holder, changes) if holder else checkouts.ignored_in_the_way(git.folder, changes)
    return [conflicts.in_the_way(each, changes).settled_by(choices) for each in sorted(paths)]


def _without(obstacles: list[Obstacle], in_the_way: list[Conflict]) -> list[Obstacle]:
    """What is offered as a choice is not said twice."""
    offered = {each.path for each in in_the_way if not each.chosen}
    return [each for each in obstacles if each.cause != Cause.IN_THE_WAY or not offered.issuperset(each.paths)]


def _lone_commits(place: Workplace, checkout: Path, changes: dict[str, Change]) -> Iterator[tuple[str, str]]:
    for path, change in changes.items():
        own = place.worktree / path
        if change.new and change.new.is_submodule and submodules.is_filled(own):
            commit = change.new.object_id
            if Git(own).commit_id(commit) and not submodules.is_safe(commit, own, checkout / path):
                yield path, commit
